"""Run a command in a network namespace that has only loopback: a backstop to the Ray guard.

python tests/loopback.py pytest tests/trainers/verl
"""

import fcntl
import os
import socket
import struct
import sys

SET_FLAGS, UP = 0x8914, 0x1


def isolated():
    """No interface but loopback has a route."""
    if sys.platform != "linux":
        return False
    with open("/proc/self/net/route") as routes:  # noqa: PTH123
        return all(line.startswith(("Iface", "lo\t")) for line in routes)


if __name__ == "__main__":
    if sys.argv[1] != "--inside":
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        os.execvp("unshare", [*unshare, sys.executable, __file__, "--inside", *sys.argv[1:]])
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sh22x", b"lo", UP))
    os.execvp(sys.argv[2], sys.argv[2:])
