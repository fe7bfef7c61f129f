"""The first process in the sandbox: it sets the limits, and runs `/program.py` in a child.

It is passed as text to the system's Python, which may be older than ours. The program can change
anything in its own process, and gains nothing: what it writes is only ever judged outside.
"""

import os
import resource
import sys

_STACK = 120 << 20  # Linux leaves 128 MB free below the stack, whatever its limit was at the start
_RECURSION = 600_000
_SIGKILL = 9


def main() -> None:
    ready, seconds, memory, processes, output = map(int, sys.argv[1:6])
    role, function, imports = sys.argv[6:9]
    limit(seconds=seconds, memory=memory, processes=processes, output=output)
    source = read("/program.py")
    if os.access("/dev/stdin", os.R_OK):  # a job with no such file reads from its partner
        os.dup2(os.open("/dev/stdin", os.O_RDONLY), 0)
    if role != "script":
        from gym_core_data.code import calls
    os.write(ready, b"!")
    os.close(ready)  # so that the program cannot pass for a sandbox that failed
    if child := os.fork():
        supervise(child)
    sys.setrecursionlimit(_RECURSION)
    sys.argv[:] = ["program.py"]
    name = "program" if role == "function" else "__main__"
    module = sys.modules[name] = type(sys)(name)
    for statement in imports.splitlines():
        try:  # noqa: SIM105
            exec(statement, vars(module))  # noqa: S102
        except ImportError:  # this Python is older than the name, or has no numpy
            pass
    if role == "script":
        exec(compile(source, "program.py", "exec"), vars(module))  # noqa: S102
    else:
        play = calls.serve if role == "function" else calls.run_harness
        play(source, read("/starter.py"), vars(module), function)


def read(path: str) -> str:
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        return file.read()


def limit(*, seconds: int, memory: int, processes: int, output: int) -> None:
    for kind, most in (
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_NPROC, processes),
        (resource.RLIMIT_FSIZE, output),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (most, most))
    resource.setrlimit(resource.RLIMIT_DATA, (resource.getrlimit(resource.RLIMIT_DATA)[1],) * 2)
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    stack = _STACK if hard == resource.RLIM_INFINITY else min(hard, _STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (stack, hard))


def supervise(child: int) -> None:
    """Exit as the program does, after reaping all that it started, so that their CPU counts."""
    pid = status = 0
    while pid != child:
        pid, status = os.wait()
    try:
        os.kill(-1, _SIGKILL)  # from the first process of a namespace: all others in it
        while True:
            os.wait()
    except (ProcessLookupError, ChildProcessError):
        os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("this runs only as the first process of a sandbox")
    main()
