import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from scipy.stats import binomtest

import gym_core
from gym_core.records.rates import pass_at
from mock_endpoint import CUT, completion, serving, sorts
from run_folders import ROOT, read_lines, rehearse

SIMULATED = ("--set", "trainer.kind=simulated")


def on(server, *more):
    return (
        "eval",
        "sorting",
        "-n",
        20,
        "--model",
        "m",
        "--endpoint",
        server.url,
        "--out",
        "out",
        "--json",
        *more,
    )


@pytest.mark.parametrize(("right", "total"), [(0, 4), (1, 5), (3, 6), (6, 6)])
def test_pass_at_k_is_the_share_of_subsets_that_hold_a_right_response(right, total):
    for k in range(1, total + 1):
        subsets = list(combinations(range(total), k))
        assert pass_at(k, right, total) == pytest.approx(
            sum(s[0] < right for s in subsets) / len(subsets)
        )


def test_the_figures_follow_from_the_responses(cli):
    def respond(body, number):
        count = len(body["messages"][-1]["content"].partition("\n")[0].split()) - 4
        return (
            sorts(body)
            if count < 5
            else completion("no idea" if count == 5 else "<answer>1</answer>")
        )

    with serving(respond) as server:
        (summary,) = cli(*on(server)).lines
    wilson = binomtest(8, 20).proportion_ci(method="wilson")
    assert summary["accuracy"] == 0.4
    assert summary["interval"] == pytest.approx([wilson.low, wilson.high])
    assert {name: each["count"] for name, each in summary["failures"].items()} == {
        "parse": 4,
        "length": 8,
    }
    rows = summary["environments"]["sorting"]["breakdown"]
    assert [(row["where"], row["accuracy"]) for row in rows] == [
        ({"level": n}, n < 2) for n in range(5)
    ]
    graded = cli("score", "out/responses.jsonl", "--json").lines
    assert Counter(line["status"] for line in graded) == summary["statuses"]


def test_several_samples_give_pass_at_k_over_problems(cli):
    (summary,) = cli("eval", "sorting", "-k", 6, "--out", "out", "--json", *SIMULATED).lines
    solved = {line["index"] for line in read_lines("out/responses.jsonl") if line["score"] == 1}
    assert list(summary["pass_at"]) == ["1", "2", "4", "6"]
    assert summary["pass_at"]["6"]["rate"] == len(solved) / 64 > summary["accuracy"]
    assert (summary["problems"], summary["responses"], summary["simulated"]) == (64, 384, True)


@pytest.mark.parametrize("fault", [(429, {}, {}), (500, {}, {}), CUT, {"choices": []}])
def test_a_failed_request_is_no_wrong_answer_and_only_it_is_asked_again(cli, fault):
    with serving(lambda body, number: fault if number % 4 == 0 else sorts(body)) as server:
        result = cli(*on(server, "--retries", 0))
        (summary,) = result.lines
        assert (result.code, summary["failed_requests"], summary["accuracy"]) == (1, 5, 1)
        assert len(read_lines("out/failed.jsonl")) == 5
        server.respond = lambda body, number: sorts(body)
        result = cli(*on(server))
    assert (result.code, result.lines[0]["problems"], len(server.seen)) == (0, 20, 25)
    assert not Path("out/failed.jsonl").exists()


def test_a_server_that_dies_stops_the_evaluation_and_a_torn_line_loses_only_itself(cli):
    with serving(lambda body, number: sorts(body) if number <= 6 else CUT) as server:
        result = cli(*on(server, "--concurrency", 1, "--retries", 0))
        assert result.code == 1
        assert "8 requests in a row" in result.err
        kept = Path("out/responses.jsonl").read_bytes()
        assert kept.count(b"\n") == 6
        Path("out/responses.jsonl").write_bytes(kept[:-9])
        server.respond, server.seen[:] = lambda body, number: sorts(body), []
        assert cli(*on(server)).lines[0]["responses"] == 20
    assert len(server.seen) == 15


def test_the_key_reaches_no_file_or_message_even_when_the_server_repeats_it(
    cli, monkeypatch, caplog
):
    key = "sk-live/0123456789abcdef"
    monkeypatch.setenv("GYM_CORE_API_KEY", f"{key}\n")
    caplog.set_level("DEBUG")
    answers = [completion(f"you sent {key}"), (500, {"error": key}, {}), {"odd": key}]
    with serving(lambda body, number: answers[number % 3]) as server:
        result = cli(*on(server, "--retries", 0))
    assert server.seen[0]["headers"]["Authorization"] == f"Bearer {key}"
    written = "".join(path.read_text() for path in Path("out").iterdir())
    assert "[key]" in written
    assert "0123456789abcdef" not in written + result.out + result.err + caplog.text


def test_another_evaluation_does_not_take_over_a_folder_but_more_samples_do(cli):
    command = ("eval", "sorting", "-n", 5, "--temperature", 1, "--json", *SIMULATED)
    folder = cli(*command).lines[0]["folder"]
    assert cli(*command, "-k", 3).lines[0]["folder"] == folder
    assert len(read_lines(f"{folder}/responses.jsonl")) == 15
    assert cli(*command, "--seed", 1).lines[0]["folder"] != folder
    result = cli(*command, "--max-tokens", 9, "--out", folder)
    assert (result.code, "max_tokens: 1024 -> 9" in result.err) == (2, True)


def test_a_runs_config_gives_that_runs_held_out_results(cli):
    rehearse(environments=[{"name": "sorting", "params": {"max_value": 99}}])
    cli("eval", "--config", "run/config.yaml", "--out", "out")
    pick = lambda lines: [(line["prompt"], line["response"]) for line in lines]  # noqa: E731
    assert pick(read_lines("out/responses.jsonl")) == pick(
        read_lines("run/evals/step-000000.jsonl")
    )


def test_a_file_of_problems_as_an_editor_saves_it(cli):
    lines = [{"env": "sorting", "problem": {"numbers": numbers}} for numbers in ([3, 1], [9, 8, 7])]
    Path("own.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))
    with serving(lambda body, number: sorts(body)) as server:
        result = cli(
            "eval", "--file", "own.jsonl", "--model", "m", "--endpoint", server.url, "--json"
        )
    assert (result.lines[0]["problems"], result.lines[0]["accuracy"]) == (2, 1)


def test_mapf_gets_the_papers_table(cli):
    lines = []
    for agents, size in [(3, 4), (3, 5), (4, 5)]:
        knobs = (f"-pagents={agents}", f"-psize={size}", "-pwait_ratio=0")
        lines += cli("sample", "mapf", *knobs, "-n", 2, "--json").lines
    Path("boards.jsonl").write_text("\n".join(map(json.dumps, lines)))
    answers = {line["prompt"]: line["reference"] for line in lines[:3]}
    with serving(lambda b, n: completion(answers.get(b["messages"][-1]["content"], "?"))) as server:
        shown = cli("eval", "--file", "boards.jsonl", "--model", "m", "--endpoint", server.url).out
    table = [" ".join(row.split()) for row in shown.partition("valid / optimal, %")[2].splitlines()]
    assert table[0] == "agents 3 agents 4"
    assert table[2:5] == [
        "size 4 100.00 / 100.00",
        "size 5 50.00 / 50.00 0.00 / 0.00",
        "all 75.00 / 75.00 0.00 / 0.00",
    ]


def test_a_benchmark_is_evaluated_whole(cli, install):
    (summary,) = cli(
        "--plugin", ROOT / "tests/marked.py", "eval", "--benchmark", "marked", "--json", *SIMULATED
    ).lines
    assert {id: each["problems"] for id, each in summary["environments"].items()} == {
        "marked-benchmark": 3
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        pytest.param(["sorting"], "model: is required", marks=pytest.mark.full),
        (["--model", "m"], "name the environments"),
        (["sorting", "--benchmark", "mapf"], "give one of"),
        (["sorting", "-d", "easy", *SIMULATED], "a level or a range"),
        (["sorting", "-k", 2, "--temperature", 0], "all the same"),
        (["sorting", "--by", "cuont", *SIMULATED], "did you mean 'count'"),
        (["sorting", "--retries", 1], "goes with --endpoint"),
        (["sorting", "--endpoint", "http://127.0.0.1:1"], "with --model"),
        (["sorting", "--model", "m", "--endpoint", "localhost:8000"], "should be like"),
        (["sorting", "--model", "m", "--endpoint", "http://a:SECRET@127.0.0.1"], "no password"),
        (
            [
                "sorting",
                "--model",
                "m",
                "--endpoint",
                "http://127.0.0.1",
                "--api-key-env",
                "sk-SECRET",
            ],
            "not the key",
        ),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, arguments, message):
    result = cli("eval", *arguments)
    assert (result.code, message in result.err, "SECRET" in result.err) == (2, True, False), (
        result.err
    )


def test_a_mended_verifier_grades_the_stored_responses_again(cli, monkeypatch, caplog):
    sorting = type(gym_core.make("sorting"))
    with serving(lambda body, number: sorts(body)) as server:
        with monkeypatch.context() as patch:
            patch.setattr(sorting, "verify", lambda *args: gym_core.Verdict.exact(False))
            assert cli(*on(server)).lines[0]["accuracy"] == 0
        before = read_lines("out/responses.jsonl")
        assert (cli(*on(server)).lines[0]["accuracy"], len(server.seen)) == (1, 20)
    after = read_lines("out/responses.jsonl")
    assert [line["response"] for line in after] == [line["response"] for line in before]
    assert {line["status"] for line in after} == {"correct"}
    assert "20 stored responses get another verdict" in caplog.text


def test_mended_dynamics_grade_the_stored_episodes_again(cli, monkeypatch):
    command = ("eval", "blocksworld", "-n4", "-d0", "--json", *SIMULATED, "--set=trainer.skill=50")
    with monkeypatch.context() as patch:
        patch.setattr(gym_core.Dynamics, "outcome", lambda *args: 1 / 0)
        assert cli(*command).lines[0]["statuses"] == {"error": 4}
    assert cli(*command).lines[0]["statuses"] == {"correct": 4}


def test_an_edited_file_of_problems_does_not_get_the_old_ones_results(cli):
    command = ("eval", "--file", "test.jsonl", "--out", "out", *SIMULATED)
    for numbers, code in (([2, 1], 0), ([3, 1], 2)):
        line = {"env": "sorting", "problem": {"numbers": numbers}}
        Path("test.jsonl").write_text(json.dumps(line))
        assert (result := cli(*command)).code == code
    assert "holds another job" in result.err
