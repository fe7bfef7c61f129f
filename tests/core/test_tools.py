"""Tools: their schemas, the calls that each model family writes, and the errors that it reads."""

import json

import pytest

import gym_core
from gym_core import Endpoint, EndpointSettings, tool_call
from gym_core.endpoint.wire import read_reply
from gym_core.plugins import loader
from run_folders import ROOT, after

ADD = '{"name": "add", "arguments": {"by": 2}}'


@pytest.fixture
def asked():
    loader.add_file(ROOT / "tests/simulators.py")
    config = {"environments": "adder", "curriculum": "static", "eval": {"problems": 1}}
    return gym_core.session(config).draw(1)[0]


def test_the_schema_comes_from_the_signature(asked):
    by = {"description": "How much.", "minimum": 1, "type": "integer"}
    properties = {"by": by, "json": {"default": "a", "enum": ["a", "b"], "type": "string"}}
    parameters = {"properties": properties, "required": ["by"], "type": "object"}
    function = {"name": "add", "description": "Add to the count.", "parameters": parameters}
    assert asked.tools == ({"type": "function", "function": function},)


@pytest.mark.parametrize(
    "reply",
    [
        f"<tool_call>\n{ADD}\n</tool_call>",
        f"<tool_call>[{ADD}]</tool_call>",
        f"<think><tool_call>{ADD}</tool_call></think>Now. <tool_call>{ADD}</tool_call>",
        '<tool_call>{"name": "add", "arguments": "{\\"by\\": \\"2\\"}"}</tool_call>',
        "<tool_call>\n<function=add>\n<parameter=by>\n2\n</parameter>\n</function>\n</tool_call>",
        f"[TOOL_CALLS][{ADD}]",
        '{"name": "add", "parameters": {"by": 2}}',
        '<|python_tag|>{"type": "function", "name": "add", "parameters": {"by": 2}}',
    ],
)
def test_each_familys_call_gives_openais_messages(asked, reply):
    *_, said, result = after(asked, reply).messages
    (call,) = said["tool_calls"]
    assert (call["type"], call["function"]["name"]) == ("function", "add")
    assert int(json.loads(call["function"]["arguments"])["by"]) == 2
    assert result == {"role": "tool", "tool_call_id": call["id"], "content": '{"count":2}'}


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (tool_call("close"), "no such tool; the tools are add"),
        (tool_call("add"), "by: field required"),
        (tool_call("add", by=0), "by: input should be greater than or equal to 1"),
        (tool_call("add", by="two"), "by: input should be a valid integer"),
        (tool_call("add", by=1, secret=1), "its arguments are: by, json"),
        (f"<tool_call>{ADD}", "must end with </tool_call>"),
        (f"<tool_call>{ADD}</tool_call>" * 33, "at most 32"),
        *(
            (f"<tool_call>{body}</tool_call>", "a tool call is JSON")
            for body in (
                *("add(by=2)", "[]", "7", "[" * 9000, '{"name": 1}', '{"name": "\\ud800"}'),
                *(ADD.replace("2", odd) for odd in ("NaN", "1e999", "9" * 5000)),
            )
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_call_costs_a_turn_and_says_what_to_mend(asked, reply, told):
    later = after(asked, reply)
    assert told in later.messages[-1]["content"]
    assert later.episode.illegal == 1
    assert after(later, tool_call("add", by=1)).messages[-1]["content"] == '{"count":1}'


def test_calls_that_follow_the_end_are_not_run(asked):
    winning = tool_call("add", by=asked.problem.number)
    assert asked.episode.after(winning + tool_call("add", by=1)).verdict().status == "correct"


def test_an_endpoint_is_sent_the_tools_and_its_calls_are_played(asked):
    function = {"name": "add", "arguments": '{"by": 2, "json": "</tool_call>"}'}
    calls = [{"function": function | {"arguments": '{"by": 2}'}}, {"function": function}]
    body = {"choices": [{"message": {"content": None, "tool_calls": calls}}]}
    later = after(asked, read_reply(json.dumps(body)).text)
    endpoint = Endpoint(EndpointSettings(url="http://127.0.0.1:1/v1", model="m"))
    sent = json.loads(json.dumps(endpoint._body(later, 0)))
    assert sent["tools"] == list(asked.tools)
    assert [each["role"] for each in sent["messages"]] == ["user", "assistant", "tool", "tool"]
    assert sent["messages"][2]["content"] == '{"count":2}'
    assert "json: input should be 'a' or 'b'" in sent["messages"][3]["content"]
