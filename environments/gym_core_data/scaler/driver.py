"""For each line of JSON, makes an input with a generator, and runs solutions on it.

It is passed as text to the sandbox's Python, which may be older than ours. Each request runs in a
fork, so no entry's code runs in this process, and none outlasts its request.
"""

import atexit
import base64
import contextlib
import json
import os
import random
import signal
import sys
import threading
from typing import Any

_SOLUTION_SECONDS = 4  # of CPU
_REQUEST_SECONDS = 30
# Every generator begins by importing these, which takes longer than all the rest.
_USUAL = "bisect collections copy datetime heapq math statistics string traceback"


def serve() -> None:
    for name in _USUAL.split():
        __import__(name)
    signal.signal(signal.SIGALRM, end_all_others)
    for line in sys.stdin.buffer:
        signal.alarm(_REQUEST_SECONDS)
        report = output_of(lambda line=line: work(**json.loads(line)), "")
        end_all_others()
        print((report or "null").replace("\n", " "), flush=True)


def end_all_others(*_: object) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)  # within the sandbox, and but for its first process


def output_of(act: Any, given: str) -> "str | None":
    """Call a function in a fork, with this input. Return what it prints, or None if it fails."""
    source, sink = os.memfd_create("input"), os.memfd_create("output")
    os.pwrite(source, given.encode(), 0)
    if not (child := os.fork()):
        code = 1
        try:
            os.dup2(source, 0)
            os.dup2(sink, 1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)  # type: ignore[misc]
            act()
            sys.stdout.flush()
            code = 0
        finally:
            os._exit(code)
    failed = os.waitpid(child, 0)[1]
    output = os.pread(sink, os.fstat(sink).st_size, 0).decode(errors="replace")
    os.close(source)
    os.close(sink)
    return None if failed else output


def work(generator: str, sizes: Any, seed: int, given: str, programs: Any) -> None:
    """With no generator, the input is `given`. A program is Python, or a binary in base64."""
    shown, scope = "", {"__name__": "generator"}
    try:
        if generator:
            seed_everything(seed)
            with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):  # noqa: PTH123
                exec(compile(generator, "generator.py", "exec"), scope)  # noqa: S102
                given, instance = scope["generate_testcase"](sizes)  # type: ignore[operator]
            given, shown = given.rstrip("\n") + "\n", str(instance)
    except Exception as error:
        print(json.dumps({"error": repr(error)[:300]}))
        return
    outputs = [output_of(lambda each=each: solve(**each), given) for each in programs]
    print(json.dumps({"input": given, "shown": shown, "outputs": outputs}))


def seed_everything(seed: int) -> None:
    """Seed a generator's own `Random()`, and its bare `seed()`, which would ask the system."""
    seeds, original = random.Random(seed), random.Random.seed

    def repeatably(self: random.Random, a: object = None, version: int = 2) -> None:
        original(self, seeds.getrandbits(64) if a is None else a, version)  # type: ignore[arg-type]

    shared = random.random.__self__  # type: ignore[attr-defined]
    random.Random.seed = repeatably  # type: ignore[method-assign]
    vars(random).update(seed=shared.seed, SystemRandom=random.Random)
    shared.seed()


def solve(python: str = "", binary: str = "") -> None:
    signal.setitimer(signal.ITIMER_PROF, _SOLUTION_SECONDS)
    if binary:
        os.write(program := os.memfd_create("solution"), base64.b64decode(binary))
        os.execve(program, ["solution"], {})
    module = sys.modules["__main__"] = type(sys)("__main__")
    try:
        exec(compile(python, "solution.py", "exec"), vars(module))  # noqa: S102
    except SystemExit as ending:
        if ending.code:
            raise
    for thread in threading.enumerate():  # as when Python ends by itself
        if thread is not threading.current_thread():
            thread.join()
    atexit._run_exitfuncs()
