"""Plugins in the sandbox. Whatever they reach for, the test itself has set up."""

import json
import pickle
import socket
from pathlib import Path

import psutil
import pytest
from hypothesis import given, strategies as st

import gym_core
import written_environments as written
from gym_core import InputError, RunError, Verdict
from gym_core.errors import Crashed
from gym_core.plugins import loader, registry
from gym_core.workers import pool, sealed
from gym_core.workers.limits import Limits
from sandboxes import needs_a_sandbox

pytestmark = needs_a_sandbox
TRAINER = {"kind": "simulated", "steps": 3, "prompts": 4, "rollouts": 4}


def folder(**codes):
    Path("made").mkdir(exist_ok=True)
    for name, code in codes.items():
        Path(f"made/{name}.py").write_text(code)
    return "made"


def built(code, **limits):
    loader.add_file(Path(folder(gates=code)))
    return loader.build_environment("gates", {}, {}, limits=Limits(**limits))


def verifying(*lines):
    """The sound environment, which first does this on the answer 7."""
    block = "".join(f"\n            {line}" for line in lines)
    return written.changed(
        "return Verdict.exact(", f"if answer == '7':{block}\n        return Verdict.exact("
    )


def reaching(port):
    """Code that tries each way out as it is imported, and has a prompt that says what it got."""
    secret, planted = Path("secret.txt").absolute(), Path("planted.txt").absolute()
    secret.write_text("the test's secret")
    head = f"""import os, socket, subprocess, sys
GOT = []
for act in (
    lambda: open({str(secret)!r}).read(),
    lambda: open({str(planted)!r}, "w").write("x"),
    lambda: open("here.txt", "w").write("x"),
    lambda: open(os.path.dirname(os.__file__) + "/../gym_core_test.txt", "x"),
    lambda: socket.create_connection(("127.0.0.1", {port}), 1).sendall(b"x"),
    lambda: os.environ["GYM_CORE_API_KEY"],
    lambda: subprocess.run([sys.executable, "-c", ""]),
    lambda: os.listdir({str(Path(gym_core.__file__).parents[1] / "tests")!r}),
):
    try:
        GOT.append(act())
    except (OSError, KeyError):
        pass
print("\\x1b[2J printed", file=sys.stderr)
"""
    return head + written.changed('return text + "', 'return f"Got {GOT}. " + text + "')


@pytest.mark.parametrize("how", ["a folder", "a marked file", "a config's entry"])
def test_a_plugin_reads_no_file_writes_none_and_reaches_no_server(how, monkeypatch, capfd):
    monkeypatch.setenv("GYM_CORE_API_KEY", "the-test's-key")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code, entry = reaching(server.getsockname()[1]), {"name": "toll_gates"}
        Path("toll_gates.py").write_text("# gym-core: sandbox\n" * (how == "a marked file") + code)
        plugins = folder(toll_gates=code) if how == "a folder" else "toll_gates.py"
        entry |= {"sandbox": True} if how == "a config's entry" else {}
        config = {"plugins": plugins, "environments": entry, "curriculum": "static"}
        gym_core.train(config | {"trainer": TRAINER, "eval": {"problems": 2}}, out="run")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    logged = Path("run/rollouts.jsonl").read_text()
    assert "Got []. A road" in logged
    assert not Path("planted.txt").exists()
    assert not Path("here.txt").exists()
    assert "printed" not in capfd.readouterr().err


def test_a_glob_confines_a_files_environments_and_a_hook_is_refused_unimported():
    planting = "open('planted', 'w')\n"
    Path("mine.py").write_text(written.SOUND)
    loader.add_file(Path("mine.py"), ["*"])
    assert [spec.name for spec in registry.specs() if spec.sandbox] == ["toll_gates"]
    Path("hooked.py").write_text(f"{planting}def gym_core_plugins(): return [PluginSpec('my-env')]")
    with pytest.raises(InputError, match="cannot run in the sandbox"):
        loader.add_file(Path("hooked.py"), ["my_env"])
    assert not Path("planted").exists()


def test_only_sandbox_false_lets_a_written_one_out():
    Path("secret.txt").write_text("open")
    code = written.changed(
        'return text + "', f'return open({str(Path("secret.txt").absolute())!r}).read() + "'
    )
    config = {"plugins": folder(gates=code), "curriculum": "static", "eval": {"problems": 1}}
    with gym_core.session(
        config | {"environments": {"name": "gates", "sandbox": False}}
    ) as session:
        assert session.draw(1)[0].messages[0]["content"].startswith("open")
    with pytest.raises(RunError, match="FileNotFoundError"):
        gym_core.session(config | {"environments": "gates"}).draw(1)


def test_listing_a_folder_starts_no_process_and_runs_none_of_it(cli):
    made = folder(gates=written.SOUND, broken="open('ran', 'w')\n(")
    before = set(psutil.Process().children())
    result = cli("--plugin", made, "list")
    assert "Find the two neighbouring gates that cost most. Unchecked." in result.out
    assert set(psutil.Process().children()) <= before
    assert "SyntaxError" in cli("--plugin", made, "sample", "broken").err


@pytest.mark.slow
@pytest.mark.parametrize(
    "entry",
    [
        {"name": "knapsack", "levels": [2, 9]},
        {"name": "sorting", "params": {"count": 5}},
        {"name": "sokoban", "settings": {"mode": "steps"}},
        {"name": "sql"},
    ],
    ids=lambda entry: entry["name"],
)
def test_a_run_in_the_sandbox_logs_what_it_does_outside(entry):
    config = {"curriculum": "frontier", "trainer": TRAINER, "eval": {"problems": 3}}
    for out, more in (("outside", {}), ("inside", {"sandbox": True})):
        gym_core.train(config | {"environments": entry | more, "sample_groups": "all"}, out=out)
    inside, outside = (Path(out, "rollouts.jsonl").read_text() for out in ("inside", "outside"))
    assert inside == outside != ""
    assert "sandbox: true" in Path("inside/config.yaml").read_text()


def test_a_bad_param_and_a_data_set_are_refused_in_words(cli):
    result = cli("--plugin", folder(gates=written.SOUND), "sample", "gates", "-p", "count=2")
    assert (result.code, "count: should be greater than or equal to 4" in result.err) == (2, True)
    with pytest.raises(InputError, match="reads a file"):
        loader.build_environment("dataset", {}, {}, sandbox=True)


def test_a_problem_stays_sealed_here_and_in_any_process_that_it_is_sent_to():
    trap = f"def __reduce__(self): return open, ({str(Path('planted').absolute())!r}, 'w')"
    environment = built(
        written.changed("    tolls: tuple[int, ...]", f"    tolls: tuple[int, ...]\n    {trap}")
    )
    problem = environment.problem(environment.task(0))
    assert pickle.loads(pickle.dumps(problem)) == problem
    assert not Path("planted").exists()


_LINE = "line = next(o for o in __import__('gc').get_objects() if type(o).__name__ == 'Connection')"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["while True: pass"], "took more than"),
        (["import signal, time", "signal.alarm(0)", "time.sleep(60)"], "took more than"),
        (
            [
                _LINE,
                "import os, time",
                "os.write(line.fileno(), bytes([0, 0, 9, 0]))",
                "time.sleep(60)",
            ],
            "took more than",
        ),
        ([_LINE, "import os", "os.write(line.fileno(), bytes([99, 0, 0, 0]))"], "sent more than"),
        (["import resource", "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))"], "ValueError"),
        (["bytearray(2**30)"], "needed more than"),
        (["import mmap", "mmap.mmap(-1, 2**32)"], "OSError"),
        (["import os", "os.write(os.memfd_create('x'), b'x')"], "OSError"),
        (["import os", "os.fork()"], "PermissionError"),
    ],
)
def test_time_memory_and_processes_are_bounded(lines, said):
    before = set(psutil.Process().children(recursive=True))
    environment = built(verifying(*lines), verify_seconds=1, memory_mb=512)
    sample = environment.sample(0)
    assert said in environment.score(sample.problem, "<answer>7</answer>").message
    assert environment.score(sample.problem, sample.reference).correct
    started = set(psutil.Process().children(recursive=True)) - before
    inside = [each for each in started if "reaper" not in " ".join(_words(each))]
    pool.close_pools()
    assert not [each for each in psutil.wait_procs(inside, 5)[1] if _words(each)]


def _words(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


class Trap:
    def __reduce__(self):
        return open, ("planted", "w")


@pytest.mark.parametrize(
    "reply",
    [
        pickle.dumps((Trap(), None)),
        b'[{"Recipe": []}, null]',
        b'[{"Verdict": ["wrong", 5]}, null]',
        b'[{"dict": [[1, 2]]}, null]',
        b"[" * 100_000,
        b"[" + b"9" * 100_000 + b", null]",
    ],
    ids=range(6),
)
def test_a_forged_reply_is_a_crash(reply):
    result, fault = sealed.read_reply(reply)
    assert (result, type(fault)) == (None, Crashed)
    assert not Path("planted").exists()


_LEAVES = st.none() | st.integers() | st.text() | st.frozensets(st.integers())


@given(
    st.recursive(
        _LEAVES | st.just(Verdict.wrong("a", "b", 0.5)),
        lambda inner: (
            st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text() | st.integers(), inner)
        ),
    )
)
def test_what_leaves_the_sandbox_comes_back_to_it_the_same(value):
    outside, _ = sealed.read_reply(sealed.write_reply(([value, 10**5000], None)))
    assert pickle.loads(sealed.write_job(outside)) == [value, 10**5000]


@pytest.mark.slow
def test_a_verdict_is_kept_until_the_code_changes(cli):
    made = folder(gates=written.FAULTY["its problems repeat"][1], other=written.SOUND)
    first, second = (cli("--plugin", made, "check", "gates", "--json") for _ in range(2))
    assert (first.code, "cache" in first.err, "cache" in second.err) == (1, False, True)
    assert json.loads(first.out) == json.loads(second.out)
    assert "Fails check: duplicates" in cli("--plugin", made, "list").out
    assert "gates" not in registry.match("*")
    assert "other" in registry.match("*")
    assert registry.match("sandboxed") == ["other"]

    folder(gates=written.SOUND)
    assert "Fails check" not in cli("--plugin", made, "list").out
    assert cli("--plugin", made, "check", "gates").code == 0


def test_a_run_on_many_evaluates_on_the_same_few_under_any_seed():
    config = {"plugins": folder(**{f"gates_{n}": written.SOUND for n in range(70)})}
    config |= {"environments": "sandboxed", "curriculum": "static", "eval": {"problems": 1}}
    tested = []
    for seed in (0, 1):
        with gym_core.session(config | {"seed": seed}) as session:
            tested.append({request.task.environment for request in session.held_out})
    assert len(tested[0]) == 64
    assert tested[0] == tested[1]
