"""Plugins that loop, hoard, crash, exit, print and return NaN, in worker processes."""

import asyncio
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random

import psutil
import pytest

import unruly_environments as unruly
from gym_core import InputError, RunError
from gym_core.plugins import loader
from gym_core.workers import cores, hosts, memory, pool, reaper
from gym_core.workers.limits import Limits

WORD = {"text": "right"}
LIMITS = Limits(verify_seconds=60, generate_seconds=60, memory_mb=256, workers=2)
# Only for what never ends: a busy machine may take seconds to fill 256 MB. Both share one pool.
HASTY = Limits(verify_seconds=1.5, generate_seconds=1.5, memory_mb=256, workers=2)
OUTCOMES = [
    ("right", "correct", (), ""),
    ("loop", "invalid", ("limit",), "more than 1.5 s"),
    ("memory", "invalid", ("limit",), "more than 256 MB"),
    ("killed", "invalid", ("limit",), "memory runs out"),
    ("recurse", "invalid", ("limit",), "too deeply"),
    ("segfault", "error", (), "Segmentation fault"),
    ("exit", "error", (), "sys.exit(3)"),
    ("vanish", "error", (), "exit code 4"),
    ("input", "error", (), "EOFError"),
    ("nan", "error", (), "cannot have the score nan"),
    ("bare", "error", (), "returned float"),
    ("print", "wrong", ("value",), ""),
]


def isolated(plugin=unruly.Unruly, limits=LIMITS):
    return loader.Recipe(loader.spec_of(plugin, "environment"), {}, {}, "unruly", limits=limits)()


def score(answer):
    return isolated(limits=HASTY if answer == "loop" else LIMITS).score(WORD, say(answer))


def say(answer):
    return f"<answer>{answer}</answer>"


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True, scope="module")
def _close_pools():
    yield
    pool.close_pools()


@pytest.mark.slow
def test_each_misdeed_gets_its_verdict_and_the_rest_of_the_batch_is_unharmed():
    answers = [each for answer, *_ in OUTCOMES for each in (answer, "right")]
    with ThreadPoolExecutor(6) as threads:
        verdicts = list(threads.map(score, answers))
    assert {verdict.status for verdict in verdicts[1::2]} == {"correct"}
    for verdict, (answer, status, failures, words) in zip(verdicts[::2], OUTCOMES, strict=True):
        assert (answer, verdict.status, verdict.failures) == (answer, status, failures)
        assert words in verdict.message


@pytest.mark.slow
def test_it_works_from_asyncio():
    async def batch():
        jobs = (asyncio.to_thread(score, each) for each in ("loop", "right", "other"))
        return [verdict.status for verdict in await asyncio.gather(*jobs)]

    assert asyncio.run(batch()) == ["invalid", "correct", "wrong"]


def test_a_forked_daemon_gets_workers_of_its_own():
    environment = isolated()
    assert environment.score(WORD, say("right")).status == "correct"
    context = get_context("fork")
    ours, theirs = context.Pipe()

    def work():
        theirs.send([environment.score(WORD, say(each)).status for each in ("exit", "right")])

    (child := context.Process(target=work, daemon=True)).start()
    assert ours.poll(60)
    assert ours.recv() == ["error", "correct"]
    child.join()
    assert environment.score(WORD, say("other")).status == "wrong"


def test_two_workers_verify_at_once(tmp_path):
    environment = isolated(limits=Limits(verify_seconds=60, workers=2))
    answers = [f"meet {tmp_path}/a {tmp_path}/b", f"meet {tmp_path}/b {tmp_path}/a"]
    verdicts = pool.each(lambda answer: environment.score(WORD, say(answer)), answers, 2)
    assert [verdict.status for verdict in verdicts] == ["wrong", "wrong"]


@pytest.mark.slow
def test_a_stall_is_the_verifiers_error_where_the_reference_stalls_too():
    verdict = isolated(limits=HASTY).score({"text": "loop"}, say("loop"))
    assert verdict.status == "error"
    assert verdict.message.endswith("did not clear it: took more than 1.5 s")


@pytest.mark.slow
def test_a_stall_dodges_no_penalty_where_there_is_no_reference():
    assert isolated(limits=HASTY).score({"text": "unsolved"}, say("loop")).failures == ("limit",)


def test_an_answer_is_not_blamed_for_what_earlier_ones_leaked():
    environment = isolated()
    assert [environment.score(WORD, say("leak")).status for _ in range(3)] == ["wrong"] * 3


@pytest.mark.slow
def test_a_stuck_worker_dies_with_the_processes_that_it_started(tmp_path):
    isolated(limits=HASTY).score(WORD, say(f"mark {tmp_path}/pids"))
    pids = map(int, (tmp_path / "pids").read_text().split())
    for pid in pids:
        wait_until(lambda pid=pid: gone(pid))


@pytest.mark.parametrize(
    ("level", "cause"), [(1, "1.5 s"), (2, "256 MB"), (3, "Segmentation"), (4, "sys.exit")]
)
def test_a_generators_misdeed_names_the_task_and_the_next_problem_is_made(level, cause):
    environment = isolated(limits=HASTY if level == 1 else LIMITS)
    with pytest.raises(RunError, match=f"unruly .*{cause}.* level={level}"):
        environment.sample(level)
    assert environment.sample(0).problem == unruly.Unruly(id="unruly").sample(0).problem


@pytest.mark.slow
@pytest.mark.parametrize(
    ("actions", "status"),
    [
        (["1", "what", "1"], "correct"),
        (["1", "loop", "1"], "invalid"),
        (["1", "segfault"], "error"),
        (["99"], "error"),
    ],
)
def test_dynamics_run_in_workers_even_in_a_copy_of_the_episode(actions, status):
    game = isolated(unruly.UnrulyGame, HASTY if "loop" in actions else LIMITS)
    episode = pickle.loads(pickle.dumps(game.episode(unruly.Word(""))))
    assert episode.replay(map(say, actions)).status == status


def test_isolated_dynamics_give_what_the_plain_ones_give():
    plain = unruly.UnrulyGame.dynamics
    remote = isolated(unruly.UnrulyGame).episode(unruly.Word(""))
    assert remote.actions() == list(plain.actions(0))
    here, there = Random(1), Random(1)
    assert [remote.random_action(there) for _ in "abc"] == [
        plain.random_action(0, here) for _ in "abc"
    ]


def command(*arguments, **options):
    words = [sys.executable, "-m", "gym_core", "--plugin", unruly.__file__, *arguments]
    return subprocess.Popen(words, text=True, **options)


def lines_for(*answers):
    lines = ({"env": "unruly", "problem": WORD, "response": say(each)} for each in answers)
    Path("lines.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return "lines.jsonl"


@pytest.mark.slow
def test_what_a_plugin_prints_stays_out_of_the_json():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    out, err = command("score", lines_for("print", "right"), "--json", **pipes).communicate()
    assert [json.loads(line)["status"] for line in out.splitlines()] == ["wrong", "correct"]
    assert {"noise on import", "noise from Python", "noise from C"} <= set(err.splitlines())


@pytest.mark.parametrize("how", ["mark", "spawn"], ids=["stuck", "idle"])
def test_a_worker_and_all_that_it_started_end_when_its_parent_is_killed(tmp_path, how):
    file, variables = tmp_path / "pids", {**os.environ, "GYM_CORE_VERIFY_SECONDS": "600"}
    with command("score", "-", env=variables, stdin=subprocess.PIPE) as parent:
        print(Path(lines_for(f"{how} {file}")).read_text(), file=parent.stdin, flush=True)
        wait_until(lambda: file.exists() and file.read_text())
        parent.kill()
    wait_until(lambda: all(gone(int(pid)) for pid in file.read_text().split()))


def test_what_a_plugin_starts_in_the_runs_own_process_ends_when_that_is_killed():
    Path("served.py").write_text(
        "import gym_core, os, pathlib, subprocess\n"
        "class Served(gym_core.Reward):\n"
        "    def value(self, rollout, state):\n"
        "        pathlib.Path('pid').write_text(str(subprocess.Popen(['sleep', '600']).pid))\n"
        "        os.kill(os.getpid(), 9)\n"
    )
    assert command("--plugin", "served.py", "train", "frontier", "--set=reward=served").wait() == -9
    wait_until(lambda: gone(int(Path("pid").read_text())))


@pytest.mark.parametrize("fork", ["fork", "fork in C"])
def test_after_a_verifier_forks_each_verdict_is_still_that_of_its_own_response(fork):
    environment = isolated(limits=Limits(workers=1))
    answers = [fork, "right", "other", "right", fork, "right", "other"]
    verdicts = [environment.score(WORD, say(answer)).status for answer in answers]
    assert verdicts == ["correct" if answer == "right" else "wrong" for answer in answers]


def test_a_reply_to_another_job_is_never_taken():
    worker = pool.Worker(256, 0)
    worker.connection.send_bytes(bytes([9] * 8) + pickle.dumps((5, abs, (-1,))))
    with pytest.raises(RunError, match="belongs to another job"):
        worker.ask(60, abs, -2)
    assert not worker.alive


def test_workers_hosts_and_the_reaper_outlive_a_signal_to_the_whole_job():
    def signal_all():
        for process in (worker._process, host._worker._process, reaper._waiting[-1]):
            for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP, signal.SIGINT):
                process.send_signal(number)

    worker, host = pool.Worker(256, 0), hosts.Host(256)
    for _ in ("as they start", "once they serve"):
        signal_all()
        assert (worker.ask(60, abs, -2), host.ask(host.new_lane(), 60, abs, -3)) == (2, 3)
    assert reaper._waiting[-1].poll() is None
    worker.kill()
    host.kill()


ENDS_ITS_OWN = """
import multiprocessing, subprocess, time
program = subprocess.Popen(["sleep", "600"])
program.terminate()
program.wait()
fork = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
fork.start()
fork.terminate()
fork.join()
assert (program.returncode, fork.exitcode) == (-15, -15)
"""


def test_a_plugin_can_still_terminate_what_it_starts():
    worker = pool.Worker(256, 0)
    assert worker.ask(60, exec, ENDS_ITS_OWN, {}) is None
    worker.kill()


AS_ON_MACOS = """
import resource

def refusing(kind, limits, setrlimit=resource.setrlimit):
    if kind == resource.RLIMIT_DATA:
        raise ValueError("current limit exceeds maximum limit")
    setrlimit(kind, limits)

resource.setrlimit = refusing
"""


def test_where_the_kernel_refuses_a_limit_on_memory_the_parent_keeps_it(monkeypatch):
    Path("sitecustomize.py").write_text(AS_ON_MACOS)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(memory, "KERNEL_LIMITS_MEMORY", False)
    worker = pool.Worker(128, 0)
    assert worker.ask(60, abs, -2) == 2
    with pytest.raises(RunError, match="memory runs out"):
        worker.ask(60, exec, "hoard = bytearray(2**28); __import__('time').sleep(30)", {})


def test_a_process_that_is_bound_to_one_core_starts_one_worker():
    bind = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    count = "from gym_core.workers.limits import Limits; print(Limits().pool_size)"
    code = f"{bind}; os.cpu_count = lambda: 64; {count}"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "6400000 100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_lowers_the_count_of_cores(monkeypatch, files, expected):
    Path("cpu").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(cores, "_CGROUP", Path.cwd())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    assert cores.usable_cores() == expected


def test_a_config_outranks_the_variables_and_a_bad_one_is_named(monkeypatch):
    monkeypatch.setenv("GYM_CORE_MEMORY_MB", "512")
    assert (Limits.usual().memory_mb, Limits(memory_mb=300).memory_mb) == (512, 300)
    monkeypatch.setenv("GYM_CORE_VERIFY_SECONDS", "soon")
    with pytest.raises(InputError, match="GYM_CORE_VERIFY_SECONDS should be a valid number"):
        Limits.usual()


@pytest.mark.parametrize("threads", [1, 3])
def test_each_keeps_the_order_and_gives_every_result_before_a_bad_item(threads):
    def items():
        yield from range(200)
        raise InputError("bad item")

    results = pool.each(lambda number: -number, items(), threads, lambda number: number % 3)
    assert [next(results) for _ in range(200)] == list(range(0, -200, -1))
    with pytest.raises(InputError, match="bad item"):
        next(results)
