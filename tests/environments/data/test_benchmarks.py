"""Named sets, scored whole beside the held-out problems."""

import json
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from statistics import fmean

import pytest
import yaml
from scipy.stats import binomtest

import gym_core
from gym_core import InputError
from gym_core.plugins import registry
from mock_endpoint import completion, serving
from run_folders import ROOT, events, interrupted_after, read_lines, rehearse

EVEN = {"trainer.skill": 0, "trainer.steps": 2}


@pytest.fixture
def block(sums):
    sets = [sums("first", range(30)), sums("second", range(50, 60)) | {"samples": 1}]
    return {"problems": 10, "samples": 4, "benchmarks": sets}


def by_problem(file, id):
    results = defaultdict(list)
    for line in read_lines(file):
        if line["id"] == id:
            results[line["prompt"]].append(line["status"] == "correct")
    return list(results.values())


def test_each_set_has_its_mean_its_pass_at_k_and_an_interval_over_problems(block):
    summary = rehearse(overrides=EVEN, eval=block)
    event = events(kind="eval")[-1]
    first, second = (by_problem("run/evals/sets/step-000002.jsonl", id) for id in event["sets"])
    assert ([*map(len, first)], [*map(len, second)]) == ([4] * 30, [1] * 10)
    ours = event["sets"]["first"]
    assert (ours["problems"], ours["accuracy"]) == (30, pytest.approx(fmean(map(fmean, first))))
    for k in (1, 2, 4):
        expected = fmean(fmean(map(any, combinations(each, k))) for each in first)
        assert ours["pass_at"][str(k)]["rate"] == pytest.approx(expected)
    assert ours["interval"][1] - ours["interval"][0] > 0.3  # over 120 responses it would be 0.18
    wilson = binomtest(sum(map(sum, second)), 10).proportion_ci(method="wilson")
    assert event["sets"]["second"]["interval"] == pytest.approx([wilson.low, wilson.high])
    own = by_problem("run/evals/step-000002.jsonl", "sorting")
    assert (event["problems"], event["accuracy"]) == (10, pytest.approx(fmean(map(fmean, own))))
    assert summary["evals"][-1]["sets"] == event["sets"]
    assert summary["evals"][-1]["change"] == pytest.approx(
        event["accuracy"] - events()[0]["accuracy"]
    )
    assert "<td>first</td><td>30</td><td>4</td>" in Path("run/report.html").read_text()


@pytest.mark.slow
def test_an_edited_test_file_does_not_reach_a_resumed_run_or_its_branch(block, sums):
    rehearse("whole", eval=block)
    with interrupted_after(10):
        rehearse(eval=block)
    sums("first", range(100, 140))
    rehearse("branch", parent="run", eval=block)
    rehearse(eval=block)
    assert events() == events("whole") == events("branch")


@pytest.mark.slow
def test_compare_has_a_panel_for_each_set(block, cli):
    for seed in range(2):
        for kind in ("static", "frontier"):
            rehearse(f"runs/{kind}{seed}", EVEN, seed=seed, curriculum=kind, eval=block)
    panels = cli("compare", "runs", "--tokens=0", "--html=page.html", "--json").lines[0]["panels"]
    assert [panel["title"] for panel in panels] == ["sorting", "first", "second"]
    starts = [events(f"runs/static{seed}")[0]["sets"]["first"]["accuracy"] for seed in range(2)]
    assert panels[1]["groups"][0]["accuracy"] == pytest.approx(fmean(starts))


def test_eval_scores_a_configs_sets_with_their_own_sampling(block, cli):
    block["benchmarks"][0] |= {"temperature": 0.6, "top_p": 0.95, "max_tokens": 77, "samples": 2}
    config = {"environments": "sorting", "trainer": "local", "eval": block}
    Path("config.yaml").write_text(yaml.safe_dump(config))
    with serving(lambda body, number: completion(r"\boxed{1}")) as server:
        command = ("eval", "--config=config.yaml", "--model=m", "--endpoint", server.url, "--json")
        (summary,) = cli(*command, "--out=out").lines
        assert cli(*command, "--out=out").lines == [summary]
    sent = [(each["temperature"], each.get("top_p"), each["max_tokens"]) for each in server.seen]
    assert sent == [(1, 1, 1024)] * 40 + [(0.6, 0.95, 77)] * 60 + [(0, None, 1024)] * 10
    assert {id: each["accuracy"] for id, each in summary["sets"].items()} == {
        "first": 1 / 30,
        "second": 0,
    }


def test_eval_scores_a_named_file_whole_or_as_many_rows_as_asked(sums, cli):
    sums("a", range(100))
    command = ("eval", "dataset", "-p", "path=a.jsonl", "--set=trainer.kind=simulated", "--json")
    assert [cli(*command, *more).lines[0]["problems"] for more in ((), ["-n90"])] == [100, 90]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"samples": 4, "temperature": 0}, "eval.temperature: greedy responses are all the same"),
        ({"benchmarks": "sudoku"}, "sudoku has no benchmark"),
        ({"benchmarks": [{"name": "mapf", "id": "sorting"}]}, "the id 'sorting' is taken"),
        ({"benchmarks": "rlve/aime24"}, "needs data/BENCHMARKS/AIME/AIME24.json of a checkout"),
    ],
)
def test_a_bad_set_is_named_before_training(block, message, monkeypatch):
    monkeypatch.delenv("GYM_CORE_RLVE_PATH", raising=False)
    with pytest.raises(InputError, match=message):
        rehearse(eval=block)


@pytest.fixture
def checkout(monkeypatch):
    """Our own rows, in the layout of RLVE's."""
    files = ["AIME/AIME24", "AIME/AIME25", "OlympiadBench/olympiad_bench", "Omega-500/omega-500"]
    for name in [*files, "BIG-Bench_Extra_Hard/bbeh"]:
        (path := Path(f"RLVE/data/BENCHMARKS/{name}.json")).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(json.dumps([{"user_prompt": f"Of {name}?", "ground_truth": "1, 2"}]))
    monkeypatch.setenv("GYM_CORE_RLVE_PATH", "RLVE")


@pytest.mark.parametrize("name", ["rlve_8gpu", "rlve_multinode"])
def test_rlves_configs_evaluate_on_its_five_benchmarks_with_its_sampling(checkout, name):
    changes = {"trainer": {"kind": "simulated", "steps": 1}, "eval.problems": 1}
    gym_core.train(ROOT / f"configs/{name}.yaml", out="run", overrides=changes, quiet=True)
    entries = yaml.safe_load(Path("run/config.yaml").read_text())["eval"]["benchmarks"]
    assert {(e["temperature"], e["top_p"], e["max_tokens"]) for e in entries} == {
        (0.6, 0.95, 32768)
    }
    samples = {id[5:]: each["samples"] for id, each in events()[0]["sets"].items()}
    assert samples == {"aime24": 64, "aime25": 64, "bbeh": 4, "olympiad_bench": 4, "omega_500": 4}
    assert read_lines("run/evals/sets/step-000000.jsonl")[0]["prompt"] == "Of AIME/AIME24?"


def test_the_fixed_data_baseline_trains_on_a_file_of_deepmaths_columns(checkout, sums):
    sums("deepmath", range(50), lambda n: {"final_answer": n + 1, "answer": None})
    changes = {"trainer": {"kind": "simulated", "steps": 1}}
    changes["environments.0.settings.path"] = "deepmath.jsonl"
    assert (
        gym_core.train("rlve_deepmath", overrides=changes, quiet=True)["data"]["deepmath"]["rows"]
        == 50
    )


def test_bbeh_compares_text_and_no_glob_trains_on_a_benchmark(checkout):
    def right(gold, answer):
        return bbeh.score({"question": "?", "answer": gold}, rf"\boxed{{{answer}}}").correct

    bbeh = gym_core.make("rlve/bbeh")
    assert all(map(right, ("(F)", "1, 0", "404.0", "[a]"), ("f", "1,0", "404", "A")))
    assert not any(map(right, ("1, 0", "ab"), ("0, 1", "ba")))
    assert not {"dataset", "code", "movingai"} & set(registry.match("*"))
    assert "rlve/bbeh" not in registry.match("rlve/*", ["failing"])
