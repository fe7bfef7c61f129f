"""The simulated learner is right half of the time exactly at its skill."""

import json
from pathlib import Path

import pytest

from mock_endpoint import completion, serving, sorts
from run_folders import events, rehearse


def probe(cli, skill, *more):
    result = cli(
        "probe",
        *more,
        "--set",
        "trainer.kind=simulated",
        "--set",
        f"trainer.skill={skill}",
        "--json",
    )
    return result.lines[0]["environments"]


@pytest.mark.slow
def test_intervals_cover_the_true_frontier_and_are_narrow(cli):
    cases = [(skill, seed) for skill in (1.5, 4, 9.3, 20, 41) for seed in range(8)]
    found = [
        probe(cli, skill, "multiplication", "--seed", seed)["multiplication"]
        for skill, seed in cases
    ]
    pairs = [(skill, each) for (skill, _), each in zip(cases, found, strict=True)]
    assert sum(each["interval"][0] <= skill <= each["interval"][1] for skill, each in pairs) >= 35
    assert sum(skill - 4 <= each["start"] <= skill for skill, each in pairs) >= 37
    assert {each["rollouts"] for each in found} == {64}


def test_a_frontier_past_either_end_of_the_ladder_is_said_to_be(cli):
    weak = probe(cli, -20, "multiplication")["multiplication"]
    assert (weak["start"], weak["outside"], list(weak["levels"])) == (0, "below", ["0"])
    room = ("--max-tokens", 10**6, "--set", "trainer.max_prompt_tokens=100000")
    strong = probe(cli, 99, "sudoku", "-n", 24, *room)["sudoku"]
    assert (strong["start"], strong["outside"]) == (8, "above")


def test_the_window_starts_at_the_probed_levels_and_resumes_without_the_file(cli):
    found = probe(cli, 15, "sorting", "multiplication")
    window = {"kind": "sliding_window", "start": "levels.json"}
    rehearse(environments=["sorting", "multiplication"], curriculum=window)
    tops = {id: each["high"] for id, each in events("run", "step")[0]["envs"].items()}
    assert tops == {id: each["start"] for id, each in found.items()}
    assert min(tops.values()) > 10
    Path("levels.json").unlink()
    assert cli("train", "run/config.yaml", "--out", "run", "--set", "trainer.steps=13").code == 0


@pytest.mark.parametrize(("start", "tops"), [(9, [9, 8]), ({"sudoku": 2}, [0, 2])])
def test_start_may_be_written_by_hand(start, tops):
    trainer = {"kind": "simulated", "steps": 1, "prompts": 1, "max_refills": 0}
    rehearse(
        environments=["sorting", "sudoku"],
        curriculum={"kind": "sliding_window", "start": start},
        trainer=trainer,
    )
    assert [each["high"] for each in events("run", "step")[0]["envs"].values()] == tops


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("absent.json", "cannot read"),
        ("other.json", "not a file that"),
        ("{x: 1}", "for none of"),
        ("-1", "0"),
    ],
)
def test_a_bad_start_is_named(cli, start, message):
    Path("other.json").write_text("[]")
    result = cli("train", "sliding_window", "--set", f"curriculum.start={start}")
    assert (result.code, "start" in result.err, message in result.err) == (2, True, True)


def test_failed_requests_do_not_lower_the_frontier(cli):
    def respond(body, number):
        count = len(body["messages"][-1]["content"].partition("\n")[0].split()) - 4
        return (500, {}, {}) if number % 3 == 0 else sorts(body) if count <= 8 else completion("?")

    with serving(respond) as server:
        result = cli("probe", "sorting", "--model", "m", "--endpoint", server.url, "--retries", 0)
    found = json.loads(Path("levels.json").read_text())["environments"]["sorting"]
    assert (result.code, found["failed_requests"], found["rollouts"]) == (1, 21, 43)
    assert 5 <= found["frontier"] <= 6  # level 5 has 8 numbers


def test_a_file_of_the_users_is_not_overwritten(cli):
    Path("levels.json").write_text("mine")
    assert cli("probe", "sorting", "--set", "trainer.kind=simulated").code == 2
    assert Path("levels.json").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(
    "error",
    [
        {"message": "This model's maximum context length is 9 tokens."},
        {"message": "request (70 tokens) exceeds the available context size (9 tokens)"},
        {"message": "Too long.", "code": "context_length_exceeded"},
    ],
)
def test_a_level_that_is_too_long_for_the_server_does_not_fit_and_is_no_failure(cli, error):
    def respond(body, number):
        count = len(body["messages"][-1]["content"].partition("\n")[0].split()) - 4
        return sorts(body) if count <= 8 else (400, {"error": error}, {})

    with serving(respond) as server:
        result = cli("probe", "sorting", "--model", "m", "--endpoint", server.url)
    found = json.loads(Path("levels.json").read_text())["environments"]["sorting"]
    assert (result.code, found["failed_requests"], found["outside"]) == (0, 0, "above")
    assert found["highest_usable"] == 5  # level 5 has 8 numbers


def test_environments_that_never_fit_do_not_stop_the_probe_of_the_others(cli):
    def respond(body, number):
        fits = body["messages"][-1]["content"].startswith("Sort in")
        return sorts(body) if fits else (400, {"error": "maximum context length is 9"}, {})

    with serving(respond) as server:
        names = ("sudoku", "multiplication", "sorting", "-n", 8, "--json")
        found = cli("probe", *names, "--model", "m", "--endpoint", server.url).lines[0]
    starts = {id: each["start"] is None for id, each in found["environments"].items()}
    assert starts == {"sudoku": True, "multiplication": True, "sorting": False}
