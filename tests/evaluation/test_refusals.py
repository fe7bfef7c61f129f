"""Which of a server's refusals and odd replies count against the model, and which end the job."""

import json
import threading
from pathlib import Path

import pytest

from mock_endpoint import completion, serving, sorts

FLAGGED = {
    "error": {
        "code": 403,
        "message": "m requires moderation. Your input was flagged",
        "metadata": {"reasons": ["violence"], "flagged_input": "Sort"},
    }
}


@pytest.fixture
def run(cli):
    def command(server, *more, name="eval"):
        out = ("--out", "out") if name == "eval" else ()
        where = ("--model", "m", "--endpoint", server.url, *out)
        return cli(name, "sorting", "-n", 40, *where, "--json", *more)

    return command


def answer(body):
    return sorts(body)["choices"][0]["message"]["content"]


@pytest.mark.parametrize("content", [None, "", " \n"])
def test_an_empty_reply_is_asked_for_once_and_is_malformed(run, content):
    with serving(lambda body, n: completion(content) if n % 2 else sorts(body)) as server:
        (summary,) = run(server).lines
    assert (summary["accuracy"], summary["statuses"]["malformed"]) == (0.5, 20)
    assert len(server.seen) == 40


def test_with_opens_think_reasoning_that_comes_as_content_is_not_graded(run):
    def respond(body, number):
        return [
            completion(f"Perhaps {answer(body)}, but", "length"),
            completion(f"Perhaps.</think>{answer(body)}"),
            completion(f"Perhaps.[/THINK]{answer(body)}"),
            completion(answer(body), reasoning_content="Perhaps."),
        ][number % 4]

    with serving(respond) as server:
        assert run(server, "--opens-think").lines[0]["statuses"] == {"correct": 30, "malformed": 10}
        assert "opens_think" in run(server).err  # it is another evaluation


def test_answers_that_come_only_as_reasoning_are_named_once_with_the_fix(run, caplog):
    with serving(lambda body, n: completion(None, reasoning_content=answer(body))) as server:
        assert run(server).lines[0]["accuracy"] == 0
    (warning,) = caplog.messages
    assert "only in its reasoning (reasoning_content)" in warning
    assert "reasoning parser" in warning


def test_reasoning_that_was_cut_off_draws_no_such_warning(run, caplog):
    with serving(lambda body, n: completion(None, "length", reasoning=answer(body))) as server:
        run(server)
    assert not any("reasoning_content" in message for message in caplog.messages)


@pytest.mark.parametrize("name", ["eval", "probe"])
@pytest.mark.parametrize(
    ("status", "message"),
    [(402, "add credit"), (400, "refused each of the first 8"), (403, "check the key")],
)
def test_a_refusal_of_every_request_stops_the_job(run, name, status, message):
    def respond(body, number):
        return (
            status,
            {"error": f"max_tokens is too large for {number} more", "id": f"a{number}"},
            {},
        )

    with serving(respond) as server:
        result = run(server, "--concurrency", 1, name=name)
    assert (result.code, result.out) == (1, "")
    assert message in result.err
    assert "max_tokens is too large" in result.err
    # After a 400, a request is tried once more without the neutral sampling fields.
    assert len(server.seen) == (16 if status == 400 else 1)


def test_quick_refusals_do_not_stop_a_job_whose_first_reply_is_slow_or_its_resume(run):
    all_asked = threading.Event()

    def respond(body, number):
        if number == 40:
            all_asked.set()
        slow = number == 1 and all_asked.wait(30)
        return sorts(body) if slow else (400, {"error": "too long"}, {})

    with serving(respond) as server:
        for _ in range(2):
            (summary,) = run(server).lines
            assert (summary["responses"], summary["failed_requests"]) == (1, 39)


def test_one_flagged_prompt_fails_alone(run):
    with serving(lambda body, n: (403, FLAGGED, {}) if n == 1 else sorts(body)) as server:
        (summary,) = run(server).lines
    assert (summary["responses"], summary["failed_requests"], len(server.seen)) == (39, 1, 40)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["eval", "probe"])
@pytest.mark.parametrize("sent", [0.7, None])
def test_the_temperature_that_is_recorded_is_the_one_that_was_sent(run, name, sent):
    with serving(lambda body, n: sorts(body)) as server:
        (result,) = run(server, "--body", f"temperature={json.dumps(sent)}", name=name).lines
    assert {request.get("temperature") for request in server.seen} == {sent}
    assert result["temperature"] == sent


def test_a_folder_that_recorded_the_overridden_values_is_corrected_and_kept(run):
    body = ("--body", "temperature=0.7", "--body", "max_completion_tokens=9")
    with serving(lambda body, n: sorts(body)) as server:
        run(server, *body)
        recorded = json.loads(Path("out/eval.json").read_text())
        assert (recorded["temperature"], recorded["max_tokens"]) == (0.7, 9)
        Path("out/eval.json").write_text(
            json.dumps({**recorded, "temperature": 0.0, "max_tokens": 1024})
        )
        assert run(server, *body).code == 0
    assert len(server.seen) == 40
    assert json.loads(Path("out/eval.json").read_text()) == recorded


def test_the_table_is_printed_with_no_temperature_and_a_bad_one_is_refused(cli, run):
    with serving(lambda body, n: sorts(body)) as server:
        where = ("--model", "m", "--endpoint", server.url, "--body", "temperature=null")
        assert "server's own temperature" in cli("eval", "sorting", "-n", 5, *where).out
        assert "is a number" in run(server, "--body", "temperature=hot").err
        assert "all the same" in run(server, "-k", 2, "--body", "temperature=0").err
