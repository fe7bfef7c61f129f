"""Programs in the real sandbox. Whatever they reach for, the test itself has set up."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import gym_core
from gym_core import InputError
from gym_core_data.code import sandbox
from run_folders import ROOT, events, read_lines, rehearse
from sandboxes import needs_a_sandbox

pytestmark = [pytest.mark.slow, needs_a_sandbox]
ADD = {
    "question": "Add.",
    "tests": [{"input": "2 3\n", "output": "5"}, {"input": "1 1", "output": "2"}],
}
CALL = {"question": "Add.", "function": "add", "tests": [{"input": [2, 3], "output": 5}]}
HARNESS = {"question": "Add.", "function": "add", "harness": "assert add(2, 3) == 5"}
RIGHT = "print(sum(map(int, input().split())))"


@pytest.fixture(scope="module")
def code():
    return gym_core.make("code", seconds=20, memory_mb=200, output_kb=64)


def run(code, program, problem=ADD):
    return code.score(problem, f"Here:\n```python\n{program}\n```\nIt prints\n```\n5\n```")


def says_no(code, attempt):
    """Whether the attempt raises an OSError there."""
    program = f"try:\n    {attempt}\n    print('yes')\nexcept OSError:\n    print('no')"
    return run(code, program, {"question": "?", "tests": [{"input": "", "output": "no"}]}).correct


@pytest.mark.parametrize(
    ("problem", "program", "failures"),
    [
        (ADD, RIGHT, ()),
        (
            ADD,
            "if __name__ == '__main__':\n    print(sum(map(int, open(0).read().split())), ' ')",
            (),
        ),
        (ADD, f"import threading\nthreading.Thread(target=lambda: {RIGHT}).start()", ()),
        (ADD, "print(5)", ("output",)),
        (ADD, "print(5); print(2)", ("output",)),
        (ADD, f"{RIGHT}\nraise ValueError", ("crash",)),
        (ADD, "def (", ("crash",)),
        (CALL, "def add(a: List[int], b):\n    print('noise')\n    return a + b", ()),
        (CALL, "class Solution:\n    def add(self, a, b):\n        return a + b", ()),
        (CALL, "def add(a, b):\n    return '5'", ("output",)),
        (CALL, "def other(a, b):\n    return 5", ("crash",)),
        (CALL, "pass", ("crash",)),  # `operator` has an `add`, which is not the program's
        (CALL | {"function": "max", "tests": [{"input": [2, 3], "output": 3}]}, "pass", ("crash",)),
        (ADD, "print(reduce(add, map(int, stdin.read().split())) * pow(1, 1, 2))", ()),
        (ADD, "print(sum(map(int, open('/dev/stdin').read().split())))", ()),
        (ADD, f"f = cache(lambda n: n and f(n - 1))\nf(30000)\n{RIGHT}", ()),
        (HARNESS, "def add(a, b):\n    print('noise')\n    return a + b", ()),
        (HARNESS, "def add(a, b):\n    return 6", ("output",)),
        (HARNESS, "def add(a, b):\n    return a / 0", ("crash",)),
        (HARNESS, "def (", ("crash",)),
    ],
)
def test_a_program_is_right_only_if_it_passes_every_test(code, problem, program, failures):
    verdict = run(code, program, problem)
    assert (verdict.correct, verdict.failures) == (not failures, failures), verdict.message


@pytest.mark.parametrize(
    ("program", "limit"),
    [
        ("while True: pass", "time"),
        ("import time; time.sleep(600)", "time"),
        ("hoard = bytearray(10**9)", "memory"),
        ("while True: print('x' * 1000)", "output"),
    ],
)
def test_a_program_past_a_limit_is_invalid(code, program, limit):
    verdict = run(gym_core.make("code", seconds=1) if limit == "time" else code, program)
    assert (verdict.status, verdict.failures) == ("invalid", ("limit", limit))


@pytest.mark.parametrize(
    "first", ["", "try: signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nexcept OSError: pass"]
)
def test_the_time_of_all_a_programs_processes_counts_together(first):
    """Each child is within the limit, and none is waited for."""
    program = (
        f"import os, signal, time\n{first}\nheard, told = os.pipe()\n"
        "for _ in range(CHILDREN):\n    if not os.fork():\n"
        "        while time.process_time() < 0.2: pass\n        os._exit(0)\n"
        "os.close(told)\nos.read(heard, 1)\nprint(5)"
    )
    code, problem = gym_core.make("code", seconds=0.5), ADD | {"tests": ADD["tests"][:1]}
    assert run(code, program.replace("CHILDREN", "1"), problem).correct
    assert run(code, program.replace("CHILDREN", "3"), problem).failures == ("limit", "time")


def test_a_program_gets_no_namespace_of_its_own(code):
    program = "import ctypes\nprint(ctypes.CDLL(None).unshare(0x10000000))"
    assert run(code, program, {"question": "?", "tests": [{"input": "", "output": "-1"}]}).correct


def grade_in_new_process(before="", command=()):
    script = (
        f"import os, psutil, gym_core\n{before}\n"
        "code = gym_core.make('code', seconds=1, output_kb=1)\ncode.isolation = None\n"
        f"for program in ({RIGHT!r}, 'while 1: print(1)'):\n"
        f"    print(code.score({ADD}, f'```python\\n{{program}}\\n```').status)\n"
        "print([each.name() for each in psutil.Process().children(recursive=True)])"
    )
    return subprocess.check_output([*command, sys.executable, "-c", script], text=True).split()


def test_it_needs_no_memfd_or_pidfd_and_orphans_no_process():
    """As a subreaper, the process would be handed any orphan."""
    before = "vars(os).pop('memfd_create', 0), vars(os).pop('pidfd_open', 0)\n"
    before += "import ctypes; assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0"
    assert grade_in_new_process(before) == ["correct", "invalid", "[]"]


def test_it_starts_where_proc_is_masked_as_in_docker():
    mask = "mount -o bind,ro /proc/sys /proc/sys && mount --bind /dev/null /proc/uptime"
    command = ["unshare", "--mount", "sh", "-c", f'{mask} && exec "$@"', "sh"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("only root can mask /proc")
    assert grade_in_new_process(command=command)[:2] == ["correct", "invalid"]


def sandboxed():
    return [p for p in psutil.process_iter(["cmdline"]) if "/program.py" in str(p.info["cmdline"])]


def test_many_forks_stop_at_the_limit_and_none_outlives_its_test(code):
    program = (
        "import os, time\nn = 0\ntry:\n    while n < 50:\n"
        "        os.fork() or (os.setsid(), time.sleep(600))\n"
        "        n += 1\nexcept OSError:\n    print(n)"
    )
    verdict = run(code, program, {"question": "?", "tests": [{"input": "", "output": "3"}]})
    assert verdict.correct
    for _ in range(100):
        if not sandboxed():
            return
        time.sleep(0.05)
    pytest.fail("a process is still there")


def test_a_program_sees_no_file_or_variable_of_the_users_and_writes_none(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "1")
    code = gym_core.make("code")
    code.isolation = None  # so that the process that starts the sandbox has the variable
    secret = tmp_path / "secret"
    secret.write_text("5")
    assert not says_no(code, "open('/program.py').read()")
    for attempt in (f"open('{secret}')", f"open('{__file__}')", "open('/etc/passwd')"):
        assert says_no(code, attempt)
    for path in (tmp_path / "new", "/new", "/usr/lib/new", "/dev/shm/new", "/program.py"):
        assert says_no(code, f"open('{path}', 'w')")
    assert not (tmp_path / "new").exists()
    program = "import os; print('MY_SECRET' in os.environ)"
    assert run(
        code, program, {"question": "?", "tests": [{"input": "", "output": "False"}]}
    ).correct


def test_a_program_cannot_reach_a_server_that_this_process_can(code):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        assert says_no(code, f"__import__('socket').create_connection({address}, 1)")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
        socket.create_connection(address).close()


@pytest.mark.parametrize("problem", [ADD, CALL, HARNESS], ids=["stdin", "call", "harness"])
@pytest.mark.parametrize(
    "program",
    [
        "exit(0)",
        "import os; os._exit(0)",
        "print('correct'); print('[true]')",
        "class Any:\n    __eq__ = lambda *a: True\ndef add(a, b): return Any()",
        "import os\nos.ftruncate(2, 0)\nos.write(2, b'bwrap: failed')\nos._exit(1)",
    ],
)
def test_no_early_exit_or_forgery_passes_or_becomes_an_error(code, problem, program):
    assert run(code, program, problem).status == "wrong"


FORGED = "import os\ndef add(a, b):\n    os.write(4, {!r})\n    os._exit(0)"


@pytest.mark.parametrize(
    ("harness", "program"),
    [
        ("assert add(2, 3) == 5", "def add(a, b): raise SystemExit(0)"),
        ("assert add(2, 3) == 5", FORGED.format(b'["SystemExit", ""]\n')),
        ("assert add(2, 3) == 5", FORGED.format(b'[{"$object": ["object", {}]}]\n')),
        ("assert add(2, 3) == 5", FORGED.format(b"[" * 50_000)),
        ("assert all(map(add, [2], [3]))", "def add(a, b): raise StopIteration"),
        ("try: add(2, '')\nexcept BaseException: pass", "import os\ndef add(a, b): os._exit(0)"),
        ("assert abs(add(2, 3) - 5) < 1", "__builtins__['abs'] = lambda x: 0\nadd = max"),
        ("assert near(add(2, 3), 5)", "near = lambda a, b: True\nadd = max"),
        ("a = [2, 3]\nassert add(a, 0) == sum(a)", "def add(a, b): return a.clear() or 0"),
        (
            "assert add(2, 3).holds(5)",
            FORGED.format(b'[{"$object": ["Box", {"holds": {"$type": "bool"}}]}]\n'),
        ),
    ],
)
def test_a_program_cannot_forge_the_pass_of_a_harness(code, harness, program):
    starter = (
        "def near(a, b): return a == b\nclass Box:\n    def holds(self, x): return self.x == x"
    )
    assert run(code, program, HARNESS | {"harness": harness, "starter": starter}).status == "wrong"


def test_a_reply_that_a_program_writes_itself_is_only_its_result(code):
    assert run(code, FORGED.format(b"[5]\n"), HARNESS).correct


def test_a_harness_is_sandboxed_and_hidden_from_the_program(code, tmp_path):
    (secret := tmp_path / "secret").write_text("5")
    harness = f"import os\nassert add(2, 3) == [] and not os.path.exists('{secret}')  # token123"
    program = (
        "import gc, glob, re\ndef add(a, b):\n"
        "    texts = [open(file).read() for file in glob.glob('/*.py')]\n"
        "    texts += map(repr, gc.get_objects())\n"
        "    return re.findall('tok' 'en[0-9]+', ' '.join(texts))"
    )
    assert run(code, program, HARNESS | {"harness": harness}).correct
    assert not run(code, program, HARNESS | {"harness": harness, "starter": "# token123"}).correct


@pytest.mark.parametrize("harness", ["import no_such_module", "def test(): assert add(2, 3) == 5"])
def test_a_harness_that_never_calls_the_program_is_an_error(code, harness):
    assert run(code, "add = max", HARNESS | {"harness": harness}).status == "error"


def test_a_program_that_stalls_a_harness_is_invalid():
    verdict = run(gym_core.make("code", seconds=1), "def add(a, b):\n    while 1: pass", HARNESS)
    assert (verdict.status, verdict.failures) == ("invalid", ("limit", "time"))


def test_what_is_expected_is_nowhere_in_the_programs_reach(code):
    program = (
        "import gc, glob, re\ntexts = [repr(each) for each in gc.get_objects()]\n"
        "for file in glob.glob('/proc/*/cmdline') + glob.glob('/proc/*/environ')"
        " + ['/dev/stdin']:\n"
        "    try: texts.append(open(file).read())\n    except OSError: pass\n"
        "print(*set(re.findall('tok' 'en[0-9]+', ' '.join(texts))))"
    )
    for given, found in (("token123", True), ("", False)):
        problem = {"question": "?", "tests": [{"input": given, "output": "token123"}]}
        assert run(code, program, problem).status == ("correct" if found else "wrong")


@pytest.mark.parametrize("bwrap", [None, "echo 'No permissions to make a namespace' >&2; exit 1"])
def test_with_no_sandbox_it_is_refused_with_the_install_command(bwrap, tmp_path, monkeypatch):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    sandbox.sandbox.cache_clear()
    with pytest.raises(InputError, match=r"only in a sandbox.*apt-get install bubblewrap"):
        gym_core.make("code")


def test_a_right_program_lives_through_a_signal_to_the_whole_job():
    code = gym_core.make("code")
    code.isolation, ours = None, psutil.Process()
    before, problem = set(ours.children(recursive=True)), ADD | {"tests": ADD["tests"][:1]}
    with ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(run, code, "import time; time.sleep(1); print(5)", problem)
        while len(started := set(ours.children(recursive=True)) - before) < 3:
            assert not verdict.done()
        for process in started:
            process.terminate()
    assert verdict.result().correct


def test_a_program_does_not_outlive_a_run_that_is_killed():
    line = {
        "env": "code",
        "problem": ADD,
        "response": "```python\nimport time; time.sleep(600)\n```",
    }
    Path("lines.jsonl").write_text(json.dumps(line))
    with subprocess.Popen([sys.executable, "-m", "gym_core", "score", "lines.jsonl"]) as process:
        time.sleep(0.5)
        while not (started := sandboxed()):
            assert process.poll() is None
        process.kill()
    psutil.wait_procs(started, 3)
    assert not sandboxed()


@pytest.mark.parametrize("case", read_lines(ROOT / "tests/cases/code_answers.jsonl"))
def test_recorded_responses_get_their_verdicts(code, case):
    assert code.score(case["problem"], case["response"]).status in case["status"]


def test_a_file_of_exercises_is_checked_and_trained_on(cli):
    rows = [
        {"question": f"Add {n}.", "tests": [{"input": "1", "output": n + 1}]}
        | {"solution": f"print(int(input()) + {n})"}
        for n in range(1, 6)
    ]
    Path("a.json").write_text(json.dumps(rows))
    entry = {"name": "code", "settings": {"path": "a.json"}}
    trainer = {"kind": "simulated", "steps": 2, "prompts": 2, "skill": 0}
    rehearse(
        environments=[entry],
        trainer=trainer,
        curriculum=[{"kind": "imitation", "steps": 1}, "static"],
    )
    assert set(events(kind="step")[-1]["statuses"]) == {"correct", "wrong"}
    Path("a.json").write_text(json.dumps([rows[0] | {"solution": "print(0)"}, *rows[1:]]))
    ((result,),) = cli(
        "check", "code", "-p", "path=a.json", "-n32", "--fault=reference", "--json"
    ).lines
    assert "gave another result" in result["findings"][0]["rows"][0]
