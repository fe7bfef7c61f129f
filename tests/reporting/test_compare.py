import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scipy import stats

from run_folders import ROOT, rehearse


@pytest.fixture
def compare(cli):
    def run(*args):
        result = cli("compare", "--json", "runs", *args)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def only(result):
    (panel,) = result["panels"]
    return panel


def names(panel):
    return [group["name"] for group in panel["groups"]]


def two_methods(made_run, ahead=(150, 190, 160, 180), behind=(100, 120, 130, 90)):
    for kind, counts in (("frontier", ahead), ("static", behind)):
        for seed, count in enumerate(counts):
            made_run(kind, seed, {0: 0, 1000: count}, kind, problems=200)


def test_a_difference_is_the_paired_t_test_over_seeds(made_run, compare):
    two_methods(made_run)
    (found,) = only(compare())["differences"]
    expected = stats.ttest_rel([0.75, 0.95, 0.8, 0.9], [0.5, 0.6, 0.65, 0.45])
    assert found["p"] == pytest.approx(expected.pvalue)
    assert found["interval"] == pytest.approx(list(expected.confidence_interval()))
    assert found["statement"] == "Resolved: frontier is ahead of static by 30.0 points."


def test_one_seed_resolves_nothing_however_many_problems_agree(made_run, compare):
    two_methods(made_run, [200], [0])
    (found,) = only(compare())["differences"]
    assert (found["resolved"], found["interval"]) == (False, None)
    assert found["problem_interval"][0] > 0.9
    assert "one seed" in found["statement"]


def test_seeds_that_each_gain_one_problem_resolve_nothing(made_run, compare):
    two_methods(made_run, [101, 101, 101], [100, 100, 100])
    (found,) = only(compare())["differences"]
    assert not found["resolved"]
    assert found["interval"][0] < 0


def test_more_groups_raise_the_bar_and_against_lowers_it(made_run, compare):
    two_methods(made_run)
    for kind in ("a", "b"):
        for seed, count in enumerate((100, 120, 130, 90)):
            made_run(kind, seed, {0: 0, 1000: count}, kind, problems=200)
    first, *others = only(compare())["differences"]
    assert len(others) == 5
    assert first["adjusted_p"] == pytest.approx(6 * first["p"])
    assert "may be chance among 6 comparisons" in first["statement"]
    few = only(compare("--against", "front"))["differences"]
    assert [each["adjusted_p"] for each in few] == pytest.approx([3 * first["p"]] * 3)


def test_unequal_budgets_are_compared_where_the_shorter_ends(made_run, compare):
    made_run("long", 0, {0: 0, 950: 8, 1150: 12, 3000: 20}, "long")
    made_run("short", 0, {0: 0, 1000: 12}, "short")
    panel = only(compare())
    assert panel["tokens"] == 1000
    assert [group["accuracy"] for group in panel["groups"]] == pytest.approx([0.6, 0.45])
    assert panel["differences"][0]["difference"] == pytest.approx(0.15)
    assert only(compare("--tokens", 500))["groups"][0]["accuracy"] == pytest.approx(0.3)


def test_a_lead_that_rests_on_interpolating_from_afar_is_not_resolved(made_run, compare):
    for seed in range(5):
        made_run("long", seed, {0: 0, 4000: 180 + seed}, "long", problems=200)
        made_run("short", seed, {0: 0, 1000: 150 - seed}, "short", problems=200)
    (found,) = only(compare())["differences"]
    assert found["interval"][0] > 0
    assert not found["resolved"]
    assert "too far from the budget" in found["statement"]


def test_tokens_to_reach_and_levels_are_as_worked_by_hand(made_run, compare):
    for seed in range(2):
        made_run("fast", seed, {0: 0, 500: 15, 1000: 18}, "fast")
        made_run("slow", seed, {0: 0, 800: 12, 1000: 12}, "slow")
    panel = only(compare())
    fast, slow = panel["reach"]
    assert (fast["tokens"], fast["share"], fast["target_tokens"]) == (400, 0.4, 800)
    assert slow["tokens"] is None
    levels = [[row["accuracy"] for row in group["levels"]] for group in panel["groups"]]
    assert levels == [[1.0, 0.8], [1.0, 0.2]]


def test_an_unfinished_run_is_left_out_and_a_torn_line_is_harmless(made_run, compare):
    two_methods(made_run)
    path = made_run("static", 9, {0: 0, 10: 1}, problems=200, finished=False)
    with (path / "metrics.jsonl").open("a") as file:
        file.write('{"event": "ev')
    panel = only(compare())
    assert panel["tokens"] == 1000
    assert [len(group["runs"]) for group in panel["groups"]] == [4, 4]
    assert any("Left out" in note and "static-9" in note for note in panel["notes"])


def test_groups_with_no_seed_in_common_get_welchs_test(made_run, compare):
    for seed, count in enumerate((150, 190, 160, 100, 120, 70, 90)):
        made_run("x", seed, {0: 0, 9: count}, "ab"[seed > 2], problems=200)
    panel = only(compare())
    expected = stats.ttest_ind([150, 190, 160], [100, 120, 70, 90], equal_var=False)
    assert panel["differences"][0]["p"] == pytest.approx(expected.pvalue)
    assert "unpaired" in panel["notes"][0]


def test_a_seed_without_a_partner_stays_out_of_the_difference(made_run, compare):
    two_methods(made_run, [150, 190, 160, 0], [100, 120, 130])
    panel = only(compare())
    assert panel["differences"][0]["difference"] == pytest.approx(0.25)
    assert "only seeds 0, 1, 2 can be paired" in panel["notes"][0]


def test_different_held_out_sets_are_never_compared(made_run, compare):
    made_run("a", 0, {0: 0, 9: 5}, "a")
    made_run("b", 0, {0: 0, 9: 9}, "b", eval={"levels": [0, 8]})
    result = compare()
    titles = [panel["title"] for panel in result["panels"]]
    assert titles == ["sorting, levels=[0, 1]", "sorting, levels=[0, 8]"]
    assert not any(panel["differences"] for panel in result["panels"])


def test_other_problems_under_the_same_settings_are_noticed(made_run, compare):
    made_run("a", 0, {0: 0, 9: 5}, "a")
    made_run("b", 0, {0: 0, 9: 9}, "b", asks="reworded")
    panel = only(compare())
    assert "few or no held-out results in common" in panel["notes"][0]
    assert panel["differences"][0]["problem_interval"] is None


def test_groups_are_named_by_what_differs_and_affects_learning(made_run, compare):
    for seed in (1, 2):
        idle = {"save_every": seed, "steps": 10 * seed, "micro_batch": seed}
        same = {"model": f"runs2/warm-seed{seed}/model", "trainer": idle, "sample_groups": seed}
        made_run("a", seed, {0: 0, 9: 9}, "frontier", curriculum={"explore": 0.1}, **same)
        made_run("b", seed, {0: 0, 9: 8}, curriculum={"levels": [0, 1]}, **same)
        made_run("c", seed, {0: 0, 9: 7}, curriculum={"levels": [0, 9]}, **same)
        made_run("warm", seed, {0: 3}, "imitation")
    result = compare()
    assert names(only(result)) == ["frontier", "static levels=[0, 1]", "static levels=[0, 9]"]
    assert "runs2/warm-seed{seed}/model" in only(result)["notes"][0]
    assert "warm-1" in result["notes"][0]


def test_a_number_in_a_models_name_is_not_taken_for_the_seed(made_run, compare):
    for seed in (2, 3):
        for model in ("SmolLM2", "SmolLM3"):
            made_run(model, seed, {0: 0, 9: 9}, model=model)
    assert names(only(compare())) == ["model=SmolLM2", "model=SmolLM3"]


def test_by_groups_on_the_given_keys_alone(made_run, compare, cli):
    for seed, kind in enumerate("aabb"):
        made_run(kind, seed % 2, {0: 0, 9: 9}, kind, trainer={"learning_rate": seed})
    assert len(names(only(compare()))) == 4
    panel = only(compare("--by", "curriculum.kind"))
    assert names(panel) == ["a", "b"]
    assert "also differ in trainer.learning_rate" in panel["notes"][0]
    clash = cli("compare", "runs", "--by", "model")
    assert (clash.code, "would both be seed 0" in clash.err) == (2, True)


def test_real_simulated_runs_are_labelled_everywhere(cli):
    for seed in range(2):
        for kind in ("static", "sliding_window"):
            rehearse(f"runs/{kind}{seed}", seed=seed, curriculum=kind)
    result = cli("compare", "runs", "--plot", "out/plot.svg", "--html", "page.html")
    assert "resolved" in result.out.lower()
    drawn = " ".join(ElementTree.parse("out/plot.svg").getroot().itertext())
    for text in (result.out, drawn, Path("page.html").read_text()):
        assert "simulated" in text.lower()
        assert "sliding_window" in text


def test_a_run_of_the_first_format_is_read(cli):
    panel = only(cli("compare", ROOT / "tests/cases/run_format_1", "--json").lines[0])
    assert panel["simulated"]
    curve = [(point["tokens"], point["accuracy"]) for point in panel["groups"][0]["curve"]]
    assert curve == [(0, 1.0), (574, 1.0)]


@pytest.mark.full
def test_a_png_or_a_pdf_needs_an_extra_and_says_so(made_run, cli, monkeypatch):
    two_methods(made_run)
    assert cli("compare", "runs", "--plot", "plot.png").code == 0
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert cli("compare", "runs", "--plot", "plot.pdf").code == 0
    assert Path("plot.pdf").read_bytes().startswith(b"%PDF")
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert "[report]" in cli("compare", "runs", "--plot", "plot.png").err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent"], "there is no folder absent"),
        (["runs/static-0/evals"], "is not a run folder, and holds none"),
        (["runs", "--by", "sed"], "unknown setting 'sed'"),
        (["runs", "--against", "frontear"], "did you mean 'frontier'"),
        (["runs", "--against", "t"], "fits 'frontier' and 'static'"),
        (["runs", "--tokens", "5000"], "no run was evaluated beyond 1,000 generated tokens"),
        (["runs", "--plot", "plot.gif"], "writes .svg, .png or .pdf"),
        (["runs", "--html", "runs"], "cannot write runs"),
    ],
)
def test_bad_input_gets_a_message(made_run, cli, args, message):
    two_methods(made_run)
    result = cli("compare", *args)
    assert result.code == 2
    assert message in result.err
