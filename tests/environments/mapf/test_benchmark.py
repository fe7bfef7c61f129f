import json
import subprocess
import sys
from collections import Counter
from hashlib import sha256
from itertools import islice
from pathlib import Path

import pytest

import gym_core
import manual
import mapf_reference as reference
from gym_core_mapf import benchmark
from gym_core_mapf.board import has_wait
from gym_core_mapf.generation.reserve import is_reserved
from gym_core_mapf.plans import read_plan
from run_folders import events, read_lines, rehearse

mapf = gym_core.make("mapf")


@pytest.fixture(scope="module")
def lines():
    command = [sys.executable, "-m", "gym_core", "benchmark", "mapf", "--json"]
    return list(map(json.loads, subprocess.check_output(command).splitlines()))


@pytest.fixture
def short(monkeypatch):
    """Every 63rd instance of the recipe: 50 in all."""
    whole = list(benchmark.recipe())
    monkeypatch.setattr(benchmark, "recipe", lambda: islice(whole, 0, None, 63))


def paths_of(line):
    return [path for _, path in read_plan(line["reference"][8:-9])]


@pytest.mark.slow
@pytest.mark.long
def test_each_cell_holds_50_boards_with_the_recipes_holes_and_waits(lines):
    cells = {}
    for line in lines:
        board = line["problem"]
        cell = cells.setdefault(
            (len(board["starts"]), board["size"], line["params"]["wait_ratio"]), []
        )
        cell.append((len(board["holes"]), has_wait(paths_of(line))))
    assert len(lines) == 3150
    assert set(cells) == {
        (a, s, w) for a in (3, 4, 5) for s in range(a, 11) for w in (0.25, 0.5, 0.75)
    }
    for (_, size, wait_ratio), cell in cells.items():
        assert sum(waits for _, waits in cell) == {0.25: 13, 0.5: 25, 0.75: 38}[wait_ratio]
        wanted = [(tenths * size**2 + 5) // 10 for tenths in range(1, 6) for _ in range(10)]
        for holes, (made, waits) in zip(wanted, cell, strict=True):
            assert made == (4 if (size, holes, waits) == (3, 5, True) else holes)


@pytest.mark.slow
@pytest.mark.long
def test_every_reference_is_legal_and_verifies_as_optimal(lines):
    for line in lines:
        assert not reference.failures(line["problem"], paths_of(line))
        assert mapf.score(line["problem"], line["reference"]).status == "correct"


@pytest.mark.slow
@pytest.mark.long
def test_brute_force_confirms_the_small_boards(lines):
    small = [line for line in lines if line["problem"]["size"] == 3][::2]
    for line in small:
        assert reference.optimum(line["problem"]) == line["problem"]["optimal_cost"]
        assert reference.needs_wait(line["problem"]) == line["params"]["needs_wait"]
    assert len(small) == 75


@pytest.mark.slow
@pytest.mark.long
def test_the_boards_are_distinct_and_out_of_trainings_reach(lines):
    boards = [mapf.load(line["problem"]) for line in lines]
    assert (
        len({(b.size, b.holes, frozenset(zip(b.starts, b.goals, strict=True))) for b in boards})
        == 3150
    )
    assert all(map(is_reserved, boards))


@pytest.mark.slow
@pytest.mark.long
def test_the_boards_are_the_published_ones(lines):
    # Any change to the generator, or to the order of the solver's work, changes the benchmark.
    boards = json.dumps([line["problem"] for line in lines], sort_keys=True)
    assert sha256(boards.encode()).hexdigest()[:16] == "e925d80c0887f58b"


@pytest.mark.slow
@pytest.mark.long
def test_results_break_down_by_agents_size_and_wait_ratio(lines, cli):
    def response(line):
        if line["params"]["agents"] == 3:
            return line["reference"]
        if line["params"]["agents"] == 4:  # everybody waits once at the start
            plan = (f"Agent {n}: {[path[0], *path]}" for n, path in enumerate(paths_of(line)))
            return f"<answer>{' '.join(plan)}</answer>"
        return ""

    Path("in.jsonl").write_text("\n".join(json.dumps(x | {"response": response(x)}) for x in lines))
    (rows,) = cli("benchmark", "mapf", "--score", "in.jsonl", "--json").lines
    got = {(r["param"], r["value"]): (r["problems"], r["valid_rate"], r["accuracy"]) for r in rows}
    assert Counter(param for param, _ in got) == {"agents": 3, "size": 8, "wait_ratio": 3, None: 1}
    assert [got["agents", n] for n in (3, 4, 5)] == [(1200, 1, 1), (1050, 1, 0), (900, 0, 0)]
    assert got["size", 4] == (300, 1, 1 / 2)
    assert got["wait_ratio", 0.5] == (1050, 15 / 21, 8 / 21)


@pytest.mark.slow
def test_the_command_writes_a_file_and_never_over_one(short, cli):
    assert cli("benchmark", "mapf").code == 0
    assert len(read_lines("mapf-benchmark.jsonl")) == 50
    assert "exists" in cli("benchmark", "mapf").err
    assert "sorting has no benchmark" in cli("benchmark", "sorting").err


def test_the_manuals_commands_write_it_and_score_responses(short, cli):
    (block,) = manual.left_to(__file__, "sh")
    write, score = (line.split()[1:] for line in block.splitlines())
    assert cli(*write).code == 0
    solved = (x | {"response": x["reference"]} for x in read_lines("mapf-benchmark.jsonl"))
    Path("responses.jsonl").write_text("\n".join(map(json.dumps, solved)))
    (rows,) = cli(*score, "--json").lines
    assert (rows[-1]["problems"], rows[-1]["accuracy"]) == (50, 1)


@pytest.mark.slow
def test_a_run_can_evaluate_on_the_benchmark_whatever_it_pins(short):
    trained = [{"name": "mapf", "settings": {"brief": True}, "params": {"agents": 2}}]
    rehearse(
        environments=trained, eval={"benchmark": "mapf"}, trainer={"kind": "simulated", "steps": 1}
    )
    rows = events(kind="eval")[0]["breakdown"]["mapf-benchmark"]
    assert [row["value"] for row in rows if row["param"] == "agents"] == [3, 4, 5]
    assert rows[-1]["problems"] == 50
    assert all(
        line["prompt"].startswith("Cross") for line in read_lines("run/evals/step-000000.jsonl")
    )


@pytest.mark.slow
def test_the_makespan_benchmark_has_its_own_name_and_brute_force_confirms_it(short, cli):
    lines = cli("benchmark", "mapf_makespan", "--json").lines
    assert {(line["env"], line["problem"]["objective"]) for line in lines} == {
        ("mapf_makespan", "makespan")
    }
    assert all(is_reserved(mapf.load(line["problem"])) for line in lines)
    small = [line["problem"] for line in lines if line["problem"]["size"] == 3]
    least = [reference.optimum(each, "makespan") for each in small]
    assert least == [each["optimal_cost"] for each in small]
    assert len(small) == 3
