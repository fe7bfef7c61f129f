import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from gym_core import Endpoint, EndpointSettings, InputError, Request, RunError
from gym_core.endpoint import client, wire
from mock_endpoint import CUT, completion, serving

HELLO = Request(({"role": "user", "content": "hello"},))


def ask(server, request=HELLO, **settings):
    policy = Endpoint(EndpointSettings(url=server.url, model="m", **settings))
    return policy.generate([request])[0][0]


FAULTS = {
    "429": (429, {}, {}),
    "500": (500, {}, {}),
    "a cut connection": CUT,
    "no choices": {"choices": []},
    "another shape": [1, 2],
    "aborted": completion("<answer>1", "abort"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error_with_no_text(fault):
    with serving(lambda body, n: FAULTS[fault] if n < 3 else completion("hi")) as server:
        assert ask(server).text == "hi"
    with serving(lambda body, n: FAULTS[fault]) as server:
        reply = ask(server, retries=2)
    assert (reply.text, bool(reply.error), len(server.seen)) == ("", True, 3)


def test_a_request_that_the_server_refuses_is_not_sent_again():
    with serving(lambda body, n: (400, {"error": "no"}, {}) if n > 1 else completion("")) as server:
        replies, sent = sampling(server, times=3)
    assert [bool(reply.error) for reply in replies] == [False, True, True]
    assert sent == [NEUTRAL] * 3


def test_no_request_is_sent_before_retry_after_has_passed():
    def respond(body, number):
        return (429, {}, {"Retry-After": "0.4"}) if number == 1 else completion("hi")

    with serving(respond) as server:
        assert ask(server).text == "hi"
    assert server.seen[1]["at"] - server.seen[0]["at"] >= 0.4
    with serving(lambda body, n: (429, {}, {"Retry-After": "86400"})) as server:
        assert "429" in ask(server).error
    assert len(server.seen) == 1


def test_retry_after_may_be_a_date():
    assert 3000 < wire.retry_after(format_datetime(datetime.now(UTC) + timedelta(hours=1))) <= 3600
    assert [wire.retry_after(text) for text in (None, "soon", "-3", "nan")] == [None, None, 0, 0]


def test_a_server_that_stalls_or_floods_fails_the_request(monkeypatch):
    release = threading.Event()
    with serving(lambda body, n: release.wait(30) and completion("late")) as server:
        assert "no reply within 0.05 s" in ask(server, timeout=0.05, retries=0).error
        release.set()
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 1000)
    with serving(lambda body, n: completion("x" * 2000)) as server:
        assert "over 1,000 bytes" in ask(server, retries=0).error


def test_exactly_as_many_requests_as_allowed_are_in_flight_and_replies_keep_their_order():
    barrier, flying, peak = threading.Barrier(3), set(), []

    def respond(body, number):
        flying.add(number)
        barrier.wait(30)
        peak.append(len(flying))
        flying.remove(number)
        return completion(f"{body['messages'][0]['content']} {body['seed']}")

    requests = [Request(({"role": "user", "content": str(n)},), n) for n in range(6)]
    with serving(respond) as server:
        policy = Endpoint(EndpointSettings(url=server.url, model="m", concurrency=3))
        replies = policy.generate(requests, samples=2)
    assert max(peak) == 3
    assert [[r.text.split()[0] for r in each] for each in replies] == [
        [str(n)] * 2 for n in range(6)
    ]
    assert len({reply.text for each in replies for reply in each}) == 12


@pytest.mark.parametrize(
    ("sent", "text", "cut_off"),
    [
        (completion("a", reasoning_content="r"), "<think>r</think>a", False),
        (completion("a", reasoning="r"), "<think>r</think>a", False),
        (
            completion(None, "length", reasoning="<answer>1</answer>"),
            "<think><answer>1</answer></think>",
            True,
        ),
        (completion([{"type": "text", "text": "a"}, {"type": "thinking"}]), "a", False),
    ],
)
def test_reasoning_in_its_own_field_stays_reasoning(sent, text, cut_off):
    with serving(lambda body, n: sent) as server:
        reply = ask(server)
    assert (reply.text, reply.cut_off, reply.tokens, reply.error) == (text, cut_off, 7, None)


def test_a_schema_is_sent_and_dropped_only_if_the_server_refuses_it():
    request = Request(HELLO.messages, schema={"type": "object"})
    with serving(lambda body, n: completion("{}")) as server:
        ask(server, request)
    assert server.seen[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    with serving(
        lambda b, n: (400, {}, {}) if "response_format" in b else completion("{}")
    ) as server:
        assert ask(server, request).text == "{}"


NEUTRAL = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}


def sampling(server, request=HELLO, temperature=1.0, times=1, **settings):
    """The sampling fields of each request that the server saw."""
    policy = Endpoint(EndpointSettings(url=server.url, model="m", **settings))
    replies = [policy.generate([request], temperature=temperature)[0][0] for _ in range(times)]
    return replies, [{k: v for k, v in seen.items() if k in NEUTRAL} for seen in server.seen]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({}, NEUTRAL),
        ({"temperature": 0}, {"repetition_penalty": 1}),
        ({"request": replace(HELLO, top_p=0.9, top_k=5)}, NEUTRAL | {"top_p": 0.9, "top_k": 5}),
        (
            {"body": {"top_k": 20, "min_p": None}},
            {"top_p": 1, "top_k": 20, "repetition_penalty": 1},
        ),
    ],
)
def test_no_sampling_is_left_to_the_models_own_defaults(given, sent):
    with serving(lambda body, n: completion("hi")) as server:
        assert sampling(server, **given)[1] == [sent]


def refusing(unknown, status, message):
    def respond(body, number):
        names = [name for name in unknown if name in body]
        return (status, {"error": message.format(*names)}, {}) if names else completion("hi")

    return respond


@pytest.mark.parametrize(
    ("unknown", "status", "message", "tries", "kept"),
    [
        (["top_k", "min_p", "repetition_penalty"], 400, "Unknown parameter: {}", 4, ["top_p"]),
        (["top_k", "min_p"], 422, "Unexpected: {} {}", 2, ["top_p", "repetition_penalty"]),
        (["min_p"], 400, "bad request", 2, []),
    ],
)
def test_a_server_that_refuses_a_neutral_field_is_asked_without_it_from_then_on(
    unknown, status, message, tries, kept, caplog
):
    with serving(refusing(unknown, status, message)) as server:
        replies, sent = sampling(server, times=3)
    assert [reply.text for reply in replies] == ["hi"] * 3
    assert [list(each) for each in sent[tries - 1 :]] == [kept] * 3
    (warning,) = caplog.messages
    assert all(name in warning for name in unknown)


def test_sampling_that_was_asked_for_is_never_left_out():
    with serving(refusing(["top_k"], 400, "Unknown parameter: {}")) as server:
        replies, sent = sampling(server, replace(HELLO, top_k=5))
    assert "Unknown parameter: top_k" in replies[0].error
    assert {each["top_k"] for each in sent} == {5}


def test_the_body_setting_adds_and_removes_fields():
    with serving(lambda body, n: completion("hi")) as server:
        ask(server, body={"max_tokens": None, "max_completion_tokens": 5})
    assert ("max_tokens" in server.seen[0], server.seen[0]["max_completion_tokens"]) == (False, 5)


def test_only_the_named_key_is_sent_and_a_refusal_does_not_repeat_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")
    with serving(lambda body, n: completion("hi")) as server:
        ask(server)
    assert "Authorization" not in server.seen[0]["headers"]
    with (
        serving(lambda body, n: (401, {"error": "bad key sk-other"}, {})) as server,
        pytest.raises(RunError, match=r"\$OPENAI_API_KEY.*bad key \[key\]"),
    ):
        ask(server, api_key_env="OPENAI_API_KEY")
    assert server.seen[0]["headers"]["Authorization"] == "Bearer sk-other"
    with pytest.raises(InputError, match="ABSENT is not set"):
        ask(server, api_key_env="ABSENT")


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_url_as_people_type_it(path):
    assert EndpointSettings(url=f"http://host:1{path}", model="m").url == "http://host:1/v1"
