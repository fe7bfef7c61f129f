"""TextWorldExpress, ScienceWorld and BFCL through the product, beside each package's own runner."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from functools import reduce
from importlib import import_module
from random import Random

import psutil
import pytest

import gym_core
from gym_core import InputError, testing, tool_call
from gym_core.plugins import registry

pytestmark = pytest.mark.slow
needs_java = pytest.mark.skipif(
    not (shutil.which("java") or os.environ.get("CI_RUN")), reason="java is not on PATH"
)


def observations(environment, problem):
    episode, seen = environment.episode(problem), []
    while not episode.over:
        episode = episode.act(action := episode.expert())
        seen.append((action, episode.observation))
    assert episode.verdict().status == "correct"
    return seen


@needs_java
def test_each_games_expert_wins_and_sees_what_the_packages_own_runner_shows():
    with closing(import_module("textworld_express").TextWorldExpressEnv()) as theirs:
        names = registry.match("textworld_express/*")
        assert {name.partition("/")[2] for name in names} == set(theirs.getGameNames())
        for name in names:
            for distribution, fold in (("in", "train"), ("out", "test")):
                ours = gym_core.make(name, distribution=distribution)
                game = ours.problem(ours.task(ours.highest_level // 2))
                theirs.reset(game.seed, fold, game.name, game.options)
                for action, seen in observations(ours, game):
                    assert theirs.step(action)[0].strip() == seen
                assert theirs.runHistory[-1]["tasksuccess"]


@needs_java
@pytest.mark.long
def test_a_game_passes_the_check():
    testing.check("textworld_express/cookingworld", problems=16, levels=[1, 3])


@needs_java
def test_science_episodes_that_share_a_jvm_are_won_and_replay_alike(monkeypatch):
    monkeypatch.setenv("GYM_CORE_WORKERS", "1")
    tasks = [gym_core.make(f"scienceworld/{name}") for name in ("find-plant", "use-thermometer")]
    problems = [each.problem(each.task(1)) for each in tasks]
    episodes = [each.episode(problem) for each, problem in zip(tasks, problems, strict=True)]
    while not all(each.over for each in episodes):
        before = episodes[1]
        episodes = [e if e.over else e.act(e.expert()) for e in episodes]
    assert [each.verdict().status for each in episodes] == ["correct", "correct"]
    assert before.act(episodes[1].steps[-1][0]).solved
    assert "look around" in before.actions()


def science(task):
    """A variation with no gold path, which takes long to find."""
    environment = gym_core.make(f"scienceworld/{task}", max_turns=9)
    help = "teleportAction,openDoors"
    return environment.episode(
        environment.load({"task": task, "number": 0, "simplifications": help})
    )


@needs_java
def test_science_pays_for_work_and_not_for_naming_things_or_wandering():
    start = science("find-non-living-thing")
    idle = start.act("xyzzy").act("focus on air").act("teleport to kitchen").verdict()
    assert (idle.score, idle.metrics["scienceworld_score"] > 0.5) == (0, True)
    idle = science("mendelian-genetics-known-plant").act("teleport to kitchen")
    assert idle.act("teleport to greenhouse").act("wait").verdict().score == 0
    actions = ("teleport to kitchen", "focus on thermometer", "pick up thermometer")
    assert reduce(lambda episode, action: episode.act(action), actions, start).verdict().score > 0


@needs_java
def test_the_right_choice_wins_only_after_the_experiment():
    start = science("inclined-plane-determine-angle").act("teleport to workshop")
    planes = re.search(r"planes \((\w), (\w)\)", start.prompt).groups()
    guesses = {plane: start.act(f"focus on inclined plane {plane}").verdict() for plane in planes}
    assert {each.failures for each in guesses.values()} == {("guess",), ("failed",)}
    block = re.search(r"a (\w+ block|brick)", start.act("look around").observation)[1]
    for plane in planes:
        start = start.act(f"move {block} to inclined plane {plane}")
    steeper = next(plane for plane in planes if guesses[plane].failures == ("guess",))
    assert start.act(f"focus on inclined plane {steeper}").verdict().correct


@needs_java
def test_random_play_seldom_finds_the_coin():
    coin, rng, won = gym_core.make("textworld_express/coin"), Random(0), 0
    for index in range(16):
        episode = coin.episode(coin.problem(coin.task(0, index=index)))
        while not episode.over:
            episode = episode.act(rng.choice([*episode.actions()]))
        won += episode.verdict().correct
    assert won <= 4


@needs_java
def test_no_jvm_outlives_a_run_that_is_killed():
    program = (
        "import gym_core; e = gym_core.make('textworld_express/coin')\n"
        "episode = e.episode(e.problem(e.task(0))).act('look around'); print(flush=True); input()"
    )
    pipes = {"stdout": subprocess.PIPE, "stdin": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as run:
        run.stdout.readline()
        started = psutil.Process(run.pid).children(recursive=True)
        jvms = [each for each in started if each.name() == "java"]
        listening = {c.laddr.ip for jvm in jvms for c in jvm.net_connections() if not c.raddr}
        run.send_signal(signal.SIGKILL)
    assert jvms
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
    _, left = psutil.wait_procs(jvms, timeout=5)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)


def test_a_missing_java_is_named_with_its_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs Java: sudo apt-get install"):
        gym_core.make("scienceworld/boil")


@pytest.mark.parametrize("category", ["base", "long_context", "miss_func", "miss_param"])
def test_bfcls_own_checker_agrees_on_the_gold_calls_and_on_those_with_one_left_out(category):
    """It passes calls to `eval`, so it is given only its own gold text."""
    check = import_module("bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker")
    lines, file = (
        import_module("gym_core_agents.bfcl")._lines,
        f"BFCL_v4_multi_turn_{category}.json",
    )
    ours, rng, verdicts = gym_core.make(f"bfcl/{category}"), Random(0), set()
    tasks = zip(ours.benchmark(), lines(file), lines("possible_answer", file), strict=True)
    for (_, problem), entry, answer in list(tasks)[9::10]:
        gold = answer["ground_truth"]
        places = [(turn, n) for turn, calls in enumerate(gold) for n in range(len(calls))]
        for gone in (None, rng.choice(places)):
            replies, texts = [], []
            for turn, exchange in enumerate(problem.exchanges):
                kept = [n for n in range(len(gold[turn])) if (turn, n) != gone]
                replies += [tool_call(exchange.calls[n][0], **exchange.calls[n][1]) for n in kept]
                replies.append("Done.")
                texts.append([[gold[turn][n]] for n in kept])
            name = f"m{rng.getrandbits(40)}"
            valid = check.multi_turn_checker(texts, gold, entry, category, name)["valid"]
            assert ours.episode(problem).replay(replies).correct == valid
            verdicts.add((gone is None, valid))
    assert verdicts >= {(True, True), (False, False)}


def test_a_tool_that_is_held_back_comes_with_its_turn_and_no_text_is_run(tmp_path):
    ours = gym_core.make("bfcl/miss_func")
    episode = ours.episode(next(ours.benchmark())[1])
    assert "no such tool" in episode.branch().act(tool_call("sort", file_name="a")).observation
    code = f"' + str(open('{tmp_path}/ran', 'w')) + '"
    assert code in episode.branch().act(tool_call("echo", content=code)).observation
    assert not (tmp_path / "ran").exists()
    seen = [text for _, text in observations(ours, episode.game.problem)]
    assert any(text.startswith('Try again, with this tool too:\n{"name": "sort"') for text in seen)


def test_bfcls_held_out_tasks_are_never_drawn():
    session = gym_core.session({"environments": "bfcl/base", "curriculum": "static"})
    held_out = {each.problem.name for each in session.held_out}
    assert len(held_out) > 20
    assert held_out.isdisjoint(each.problem.name for each in session.draw(100))


@needs_java
def test_a_jvm_outlives_a_sigterm_to_the_whole_job():
    environment = gym_core.make("textworld_express/coin")
    game = environment.problem(environment.task(0))
    before = observations(environment, game)
    jvms = [each for each in psutil.Process().children(recursive=True) if each.name() == "java"]
    for jvm in jvms:
        jvm.terminate()
    assert len(psutil.wait_procs(jvms, timeout=0.5)[1]) == len(jvms) > 0
    assert observations(environment, game) == before


def test_no_variant_of_a_task_that_is_evaluated_on_is_trained_on():
    tested = {"name": "bfcl/miss_param", "settings": {"split": "test"}}
    config = {"environments": "bfcl/base", "curriculum": {"kind": "static", "levels": [0, 6]}}
    session = gym_core.session(config | {"eval": {"problems": 10, "benchmarks": [tested]}})
    drawn = {int(each.problem.name.rpartition("_")[2]) for each in session.draw(300)}
    assert len(drawn) > 90
    assert drawn.isdisjoint(range(0, 200, 4))


def test_a_turn_of_the_user_may_take_as_many_steps_as_in_bfcl():
    limit = import_module("bfcl_eval.constants.default_prompts").MAXIMUM_STEP_LIMIT
    ours = gym_core.make("bfcl/base")
    problem, replies = next(ours.benchmark())[1], []
    for exchange in problem.exchanges:
        replies += [tool_call("pwd")] * (limit - len(exchange.calls))
        replies += [*(tool_call(name, **arguments) for name, arguments in exchange.calls), "Done."]
    assert ours.episode(problem).replay(replies).correct
