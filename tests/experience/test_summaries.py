"""Summaries as a world model's target, and other actions where a simulator has tools."""

from pathlib import Path
from random import Random
from typing import Literal

import pytest

from gym_core import tool, tool_call
from gym_core.episodes.tools import schemas_of
from gym_core.experience.calls import recombined
from mock_endpoint import completion, serving
from run_folders import read_lines

LONE = """
import simulators

class Quiet(simulators._Copied):
    def actions(self):
        return ()

class Lone(simulators.Counter):
    simulator = Quiet
"""


class Desk:
    @tool
    def fetch(self, name: str): ...
    @tool
    def move(self, thing: str, side: Literal["left", "right"]): ...


def targets():
    chats = (line["messages"] for line in read_lines("data/iwm.jsonl"))
    return [(chat[1]["content"].rpartition("Action: ")[2], chat[2]["content"]) for chat in chats]


@pytest.mark.slow
def test_the_environments_summary_takes_the_place_of_the_page(cli):
    options = ("-n", 1, "-d", 1, "--admissible", "--summaries", "environment", "--out", "data")
    assert cli("experience", "webshop", *options).code == 0
    action, summary = targets()[0]
    assert summary.startswith(f"Page 1 of the results for {action[7:-1]}.")
    assert not any("[SEP]" in summary for _, summary in targets())


@pytest.mark.parametrize(
    ("who", "said"), [("environment", "writes no"), ("model", "needs a --model")]
)
def test_summaries_with_no_writer_are_refused(cli, who, said):
    result = cli("experience", "sql", "--summaries", who, "--out", "data")
    assert (result.code, said in result.err) == (2, True)


def test_a_model_sums_up_and_reflects_and_proposes_without_the_experts_tool(cli):
    def model(body, number):
        text = body["messages"][-1]["content"]
        if body.get("tools"):
            return completion(tool_call("query", sql="SELECT 1"))
        if "Sum that observation up" in text:
            return completion("<answer>x</answer>" if "Submitted" in text else "Some rows came.")
        return completion("I want the one value that the question names, so I go straight for it.")

    with serving(model) as server:
        options = ("--endpoint", server.url, "--model", "m", "--summaries", "model", "--hide-tool")
        result = cli("experience", "sql", "-n", 1, *options, "--out", "data", "--json")
    assert result.code == 0, result.err
    (counts,) = result.lines
    assert counts["summaries"]["unusable"] == 1
    assert counts["reflections"]["kept"] == 2
    assert {text for action, text in targets() if "SELECT" in action} == {"Some rows came."}
    offered = {
        (len(each["messages"]) > 1, tool["function"]["name"])
        for each in server.seen
        for tool in each.get("tools") or ()
    }
    assert offered == {(False, "submit"), (True, "query")}


def test_a_simulator_that_lists_no_action_gets_calls_made_from_the_experts():
    tools = schemas_of(Desk)
    calls = set(recombined(tools, [tool_call("fetch", name="pen")], Random(0), 50))
    moves = {tool_call("move", thing="pen", side=side) for side in ("left", "right")}
    assert calls == {tool_call("fetch", name="pen"), *moves}


def test_states_with_no_other_action_are_counted_and_told_of(cli, caplog):
    Path("lone.py").write_text(LONE)
    result = cli("--plugin", "lone.py", "experience", "lone", "-n", 1, "--out", "data", "--json")
    assert result.lines[0]["alternatives"]["states_with_none"] == result.lines[0]["lines"]["expert"]
    assert "no other action was found" in result.err + caplog.text
