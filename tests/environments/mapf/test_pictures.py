import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import gym_core

mapf = gym_core.make("mapf")
BOARD = {"size": 3, "holes": [[0, 1]], "starts": [[2, 0], [1, 0]], "goals": [[1, 2], [2, 2]]}
FAULTY = "Agent 0: (2,0) (2,1) (1,1) (1,2) Agent 1: (1,0) (0,0) (0,1) (0,2) (1,2) (2,2)"


def elements(svg, name):
    return [each for each in ElementTree.fromstring(svg).iter() if each.get("class") == name]


def test_the_terminal_board_marks_starts_goals_holes_paths_and_faults():
    picture = mapf.picture(mapf.load(BOARD), FAULTY)
    assert picture.plain.splitlines()[:4] == [
        "    0  1  2 ",
        " 0  • ##! • ",
        " 1 1•  •  a!",
        " 2 0•  •  b ",
    ]
    assert len({span.style for span in picture.spans}) > 5


def test_the_svg_moves_each_agent_along_its_path_and_marks_each_fault():
    svg = mapf.svg(mapf.load(BOARD), FAULTY)
    places = elements(svg, "agent")[0][0].get("values").split(";")
    assert list(dict.fromkeys(places)) == ["20 100", "60 100", "60 60", "100 60"]
    crosses = [
        (mark.get("d").split("l")[0], mark[0].get("keyTimes")) for mark in elements(svg, "fault")
    ]
    assert crosses == [("M44 4", "0;0.3750"), ("M84 44", "0;0.6250")]


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "<script>alert(1)</script>",
        f"Agent 0: ({'9' * 999},-5) Agent 99: (0,0)",
        "Agent 0: " + "(2,0)" * 50_000,
    ],
    ids=range(4),
)
def test_any_answer_gives_a_small_self_contained_svg(answer):
    svg = mapf.svg(mapf.load(BOARD), answer)
    assert len(elements(svg, "agent")) == 2
    assert len(svg) < 30_000
    assert not any(word in svg for word in ("script", "href", "url("))


def test_show_draws_a_response_or_else_the_reference(cli):
    lines = [{"problem": BOARD, "response": f"<answer>{FAULTY}</answer>"}, {"problem": BOARD}]
    Path("in.jsonl").write_text("\n".join(json.dumps({"env": "mapf", **line}) for line in lines))
    assert "which is a hole" in cli("show", "in.jsonl", "--svg", "out").out
    assert len(elements(Path("out/line-1.svg").read_text(), "fault")) == 2
    assert "valid plan: sum of costs 6, optimum 6" in Path("out/line-2.svg").read_text()


def test_an_episodes_picture_shows_the_moves_that_were_legal(cli):
    actions = ["right, wait", "left, up, up", "up, down", "right, right", "wait, right"]
    turns = [{"response": f"<answer>{action}</answer>"} for action in actions]
    line = {"env": "mapf", "problem": BOARD, **turns[-1], "turns": turns}
    Path("in.jsonl").write_text(json.dumps(line))
    assert "suboptimal" in cli("show", "in.jsonl", "--svg", "out").out
    svg = Path("out/line-1.svg").read_text()
    places = elements(svg, "agent")[0][0].get("values").split(";")
    assert list(dict.fromkeys(places)) == ["20 100", "60 100", "60 60", "100 60"]
    assert "valid plan: sum of costs 7" in svg
    assert "no readable plan" not in gym_core.make("mapf", mode="steps").svg(mapf.load(BOARD), "")
