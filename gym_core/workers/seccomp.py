"""The system calls that a program is refused, as a filter for the kernel.

Each would let a program get around a limit. In a user namespace of its own it could mount a tmpfs.
If it ignored SIGCHLD, its children's CPU time would be counted nowhere. By tracing, it could change
the process that counts that time. System V's segments and queues hold memory outside any process.
"""

import errno
import signal
import struct
from typing import NamedTuple


class _Numbers(NamedTuple):
    """From the kernel's `audit.h` and `unistd.h`."""

    architecture: int
    clone: int
    unshare: int
    sigaction: int
    ptrace: int
    process_vm_writev: int
    shmget: int
    msgget: int
    forks: tuple[int, ...]


_MACHINES = {
    "x86_64": _Numbers(0xC000003E, 56, 272, 13, 101, 311, 29, 68, (57, 58)),
    "aarch64": _Numbers(0xC00000B7, 220, 97, 134, 117, 271, 194, 186, ()),
}
_CLONE3, _X32, _NEW_USER, _THREAD = 435, 0x40000000, 0x10000000, 0x10000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST, _SECOND = 0, 4, 16, 24  # offsets in `struct seccomp_data`
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def filter_for(machine: str, *, forks: bool) -> bytes | None:
    """Return a program in classic BPF, or None for a machine whose numbers are not listed.

    Without `forks`, a process may start threads and nothing else.
    """
    if not (numbers := _MACHINES.get(machine)):
        return None
    refused = [numbers.ptrace, numbers.process_vm_writev, numbers.shmget, numbers.msgget]
    refused += () if forks else numbers.forks
    # A step is an operation, its operand, and the labels to go to if it holds and if it does not.
    steps: list[str | tuple[int, int, str, str]] = [
        (_LOAD, _ARCHITECTURE, "", ""),
        (_IF_EQUAL, numbers.architecture, "", "refuse"),
        (_LOAD, _NUMBER, "", ""),
        (_IF_AT_LEAST, _X32, "refuse", ""),
        (_IF_EQUAL, _CLONE3, "absent", ""),  # its flags are out of sight, and libc then uses clone
        *((_IF_EQUAL, number, "refuse", "") for number in refused),
        (_IF_EQUAL, numbers.clone, "flags", ""),
        (_IF_EQUAL, numbers.unshare, "flags", ""),
        (_IF_EQUAL, numbers.sigaction, "", "allow"),
        (_LOAD, _FIRST, "", ""),
        (_IF_EQUAL, signal.SIGCHLD, "", "allow"),
        (_LOAD, _SECOND, "", ""),  # with a null pointer, it only asks for the handler
        (_IF_EQUAL, 0, "", "refuse"),
        (_LOAD, _SECOND + 4, "", ""),
        (_IF_EQUAL, 0, "allow", "refuse"),
        "flags",
        (_LOAD, _FIRST, "", ""),
        (_IF_ANY_BIT, _NEW_USER, "refuse", "allow" if forks else ""),
        (_IF_ANY_BIT, _THREAD, "allow", "refuse"),
        "allow",
        (_RETURN, _ALLOW, "", ""),
        "refuse",
        (_RETURN, _FAIL | errno.EPERM, "", ""),
        "absent",
        (_RETURN, _FAIL | errno.ENOSYS, "", ""),
    ]
    code: list[tuple[int, int, str, str]] = []
    labels: dict[str, int] = {}
    for step in steps:
        if isinstance(step, str):
            labels[step] = len(code)
        else:
            code.append(step)
    return b"".join(
        struct.pack("HBBI", operation, *(labels.get(to, after) - after for to in jumps), operand)
        for after, (operation, operand, *jumps) in enumerate(code, 1)
    )
