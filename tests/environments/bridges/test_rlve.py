import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import gym_core
from gym_core import InputError, RunError
from gym_core_bridges.rlve import environments


def direct(name):
    """In this process, with no worker."""
    return getattr(environments, f"Bridged_{name}")(id=f"rlve/{name}")


def tagged(answer):
    return f"<answer>{answer}</answer>"


def numbers_of(sample):
    return [int(word) for word in sample.prompt.splitlines()[1].split()]


def test_levels_follow_the_controller():
    sorting = gym_core.make("rlve/sorting")
    sizes = [len(numbers_of(sorting.sample(level))) for level in (0, 1, 7, 8)]
    assert sizes == [3, 4, 10, 12]  # N becomes int(1.1 N + 1)


def test_a_controller_that_clamps_ends_the_ladder():
    assert gym_core.make("rlve/AdditionTable").highest_level == 26 - 3


def test_upstreams_rewards_become_statuses_and_partial_credit():
    sorting = gym_core.make("rlve/Sorting")
    sample = sorting.sample(1)
    right = sorted(numbers_of(sample))

    def graded(answer):
        verdict = sorting.score(sample.problem, tagged(" ".join(map(str, answer))))
        return verdict.status, verdict.score

    assert graded(right) == ("correct", 1)
    assert graded([*right[:3], 999]) == ("wrong", pytest.approx(0.75**10))
    assert graded(right[:3]) == ("invalid", 0)
    assert graded(["none"]) == ("malformed", 0)


def test_a_small_penalty_is_wrong_and_is_kept_in_the_metrics():
    maze = direct("Maze")
    verdicts = [maze.score(maze.sample(index=i).problem, tagged("RL")) for i in range(8)]
    assert ("wrong", 0, -0.2) in [(v.status, v.score, v.metrics["rlve_reward"]) for v in verdicts]


def test_a_reward_below_1_is_correct_where_upstream_says_so():
    minimum = direct("PolynomialMinimum")
    sample = minimum.sample()
    verdict = minimum.score(sample.problem, sample.reference)
    assert (verdict.status, verdict.score) == ("correct", 1)
    assert verdict.metrics["rlve_reward"] < 1


@pytest.mark.parametrize(
    "form",
    ["<answer>```\n{}\n```</answer>", "<answer>{}</answer> Assistant: done", r"\boxed{{{}}}"],
)
def test_the_answer_is_extracted_by_our_rules(form):
    sorting = direct("Sorting")
    problem = sorting.sample().problem
    assert sorting.score(problem, form.format(problem.reference)).status == "correct"


def test_upstream_does_not_look_for_tags_again():
    sorting = direct("Sorting")
    problem = sorting.sample().problem
    assert sorting.verify(problem, tagged(problem.reference)).status == "malformed"


@pytest.mark.parametrize("name", ["HitoriPuzzle", "Minesweeping"])
def test_a_grid_keeps_its_dots_and_stars(name):
    grid = gym_core.make(f"rlve/{name}")
    samples = [grid.sample(index=index) for index in range(24)]
    ending = [each.problem for each in samples if each.problem.reference.endswith("*.")]
    assert {grid.score(each.problem, each.reference).status for each in samples} == {"correct"}
    assert grid.score(ending[0], tagged(ending[0].reference[:-1])).status != "correct"


@pytest.mark.parametrize("name", ["Sorting", "BucketSorting", "Cinema", "QuadMagicItems", "Bridge"])
def test_problems_go_from_sample_to_score(cli, tmp_path, name):
    lines = cli("sample", f"rlve/{name}", "-n", 3, "-d", 1, "--json").lines
    file = tmp_path / "lines.jsonl"
    file.write_text("".join(json.dumps({**x, "response": x["reference"]}) + "\n" for x in lines))
    assert [each["status"] for each in cli("score", file, "--json").lines] == ["correct"] * 3


def test_problems_ignore_threads_and_leave_the_global_generators_alone():
    puzzle = direct("SAT")
    expected = [puzzle.sample(2, index=index).prompt for index in range(16)]
    random.seed(1)
    numpy.random.seed(1)
    with ThreadPoolExecutor(4) as pool:
        prompts = list(pool.map(lambda index: puzzle.sample(2, index=index).prompt, range(16)))
    assert prompts == expected
    assert len(set(prompts)) == 16
    assert random.random() == random.Random(1).random()
    assert numpy.random.rand() == numpy.random.RandomState(1).rand()
    assert gym_core.make("rlve/SAT").sample(2, index=5).prompt == expected[5]


def test_a_seed_that_fails_is_replaced_the_same_way_each_time(patch_sorting):
    patch_sorting(
        "usual = Sorting._generate\n"
        "def _generate(self):\n"
        "    usual(self)\n"
        "    assert self.seed % 3\n"
        "    if self.seed % 3 == 1: self.parameter = None\n"
        "Sorting._generate = _generate"
    )
    problems = [direct("Sorting").sample(index=index).problem for index in range(8)]
    assert {problem.seed % 3 for problem in problems} == {2}
    assert problems == [direct("Sorting").sample(index=index).problem for index in range(8)]


def test_a_generator_that_always_fails_gives_its_cause(patch_sorting):
    patch_sorting("Sorting._generate = lambda self: 1 / 0")
    with pytest.raises(RunError, match=r"32 seeds in a row.*ZeroDivisionError"):
        direct("Sorting").sample()


@pytest.mark.parametrize(
    ("action", "status"),
    [("1 / 0", "malformed"), ("float('nan')", "malformed"), ("self.scorer(text)", "invalid")],
)
def test_an_exception_that_only_the_answer_causes_is_its_fault(patch_sorting, action, status):
    patch_sorting(f"Sorting.scorer = lambda self, text: {action} if text == 'odd' else 1.0")
    sorting = direct("Sorting")
    verdict = sorting.score(sorting.sample().problem, tagged("odd"))
    assert verdict.status == status
    assert "upstream's verifier raised" in verdict.message


def test_a_verifier_that_raises_on_the_reference_too_is_an_error(patch_sorting):
    patch_sorting("Sorting.scorer = lambda self, text: self.parameter['missing']")
    sorting = direct("Sorting")
    verdict = sorting.score(sorting.sample().problem, tagged("1 2 3"))
    assert (verdict.status, verdict.message) == ("error", "KeyError: 'missing'")


def test_an_answer_that_exhausts_memory_breaks_a_limit(patch_sorting):
    patch_sorting("Sorting.scorer = lambda self, text: float(len(bytes(2**40 * (text == 'big'))))")
    sorting = gym_core.make("rlve/Sorting")
    verdict = sorting.score(sorting.sample().problem, tagged("big"))
    assert (verdict.status, verdict.failures) == ("invalid", ("limit",))


@pytest.mark.parametrize("extra", ["[]", "{1, 2}"], ids=["kept", "made again"])
def test_verifying_changes_nothing_and_prints_nothing(patch_sorting, capsys, extra):
    patch_sorting(
        "usual = Sorting._generate\n"
        "def _generate(self):\n"
        "    print('made'); usual(self)\n"
        f"    self.parameter['extra'] = {extra}\n"
        "def scorer(self, text):\n"
        "    print('scored'); self.parameter['array'].pop()\n"
        "    return len(self.parameter['array']) / 4\n"
        "Sorting._generate, Sorting.scorer = _generate, scorer"
    )
    sorting = direct("Sorting")
    problem = sorting.sample().problem
    assert (problem.state is None) == (extra == "{1, 2}")
    assert [sorting.score(problem, tagged(1)).score for _ in range(3)] == [0.5] * 3
    assert capsys.readouterr().out == ""


def test_only_the_environment_in_use_is_imported_and_no_thread_is_started():
    code = (
        "import sys, threading\n"
        "from gym_core_bridges.rlve import environments\n"
        "threading.Thread.start = None\n"
        "def heavy(): return sorted({'torch', 'Gym', 'sympy', 'networkx'} & set(sys.modules))\n"
        "for name in 'Sorting', 'Integral':\n"
        "    made = getattr(environments, 'Bridged_' + name)()\n"
        "    sample = made.sample()\n"
        "    print(made.score(sample.problem, sample.reference).status, heavy())\n"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "correct []\ncorrect ['sympy']\n"


def test_a_missing_checkout_names_the_variable_and_the_setting(monkeypatch, tmp_path):
    with pytest.raises(InputError, match="not an RLVE checkout"):
        gym_core.make("rlve/Sorting", path=str(tmp_path))
    monkeypatch.delenv("GYM_CORE_RLVE_PATH")
    with pytest.raises(InputError, match=r"GYM_CORE_RLVE_PATH.*`path`"):
        gym_core.make("rlve/Sorting")


def test_a_relative_path_outlives_a_change_of_folder(own_checkout, monkeypatch):
    monkeypatch.delenv("GYM_CORE_RLVE_PATH")
    sorting = gym_core.make("rlve/Sorting", path="RLVE")
    monkeypatch.chdir(own_checkout)
    assert len(numbers_of(sorting.sample())) == 3


def test_code_that_differs_from_the_checked_commit_needs_the_opt_in(
    patch_sorting, caplog, monkeypatch
):
    patch_sorting("")
    gym_core.make("rlve/Sorting")
    assert "differs from RLVE's commit 73cccd9" in caplog.text
    monkeypatch.delenv("GYM_CORE_ALLOW")
    gym_core.make("rlve/SAT")
    with pytest.raises(InputError, match=r"Sorting in .* differs .*`allow: executing`"):
        gym_core.make("rlve/Sorting")


@pytest.mark.parametrize(("level", "digits"), [(8, 9), (14, 18)])
def test_a_count_that_is_only_close_is_not_correct(level, digits):
    """From 17 digits on, upstream's ratio of the two is exactly 1."""
    counting = gym_core.make("rlve/NoAdjacentGirlCounting")
    samples = (counting.sample(level, index=index) for index in range(20))
    problem = next(each.problem for each in samples if len(each.problem.reference) >= digits)
    right, close = (
        counting.score(problem, f"<answer>{int(problem.reference) + more}</answer>")
        for more in (0, 1)
    )
    assert (right.status, close.status) == ("correct", "wrong")
    assert close.metrics["rlve_reward"] > 1 - 1e-6


def test_an_environment_that_the_checkout_lacks_names_the_commit(own_checkout):
    (own_checkout / "Gym/environments/sorting/environment.py").unlink()
    with pytest.raises(InputError, match="check out RLVE's commit 73cccd9"):
        gym_core.make("rlve/Sorting")
