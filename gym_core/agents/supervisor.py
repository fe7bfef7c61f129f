"""Run a command, and end all that it started once it exits, or once its owner says so or is gone.

This is a script, and imports nothing of ours. On Linux it adopts the command's orphans, so it finds
even one with a session and variables of its own, as the MCP SDK gives each server.
"""

import _thread
import os
import signal
import sys

_NOT_FOUND = 127
_PR_SET_CHILD_SUBREAPER = 36


def main(control: int, command: list[str]) -> int:
    os.set_inheritable(control, False)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        usual = (signal.SIGPIPE, signal.SIGXFSZ)  # which Python ignores
        child = os.posix_spawnp(
            command[0], command, os.environ, setpgroup=0, setsigmask=(), setsigdef=usual
        )
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND
    _thread.start_new_thread(kill_when_told, (control, child))
    while (ended := os.wait())[0] != child:
        pass
    kill(-child)
    end_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def kill_when_told(control: int, child: int) -> None:
    os.read(control, 1)
    kill(-child)
    kill(child)


def end_orphans() -> None:
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
                    if parent_of(pid) == os.getpid():
                        kill(int(pid))
                os.wait()
    except ChildProcessError:
        return


def parent_of(pid: str) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0


def kill(pid: int) -> None:
    try:  # noqa: SIM105
        os.kill(pid, signal.SIGKILL)
    except OSError:
        pass


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
