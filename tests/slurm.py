"""A private Slurm on loopback, with a partition `high` that preempts the jobs of `low`."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import loopback
from verl_runs import wait_until

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}
SlurmdSpoolDir={root}/%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/%n.pid
SlurmctldLogFile={root}/slurmctld.log
SlurmdLogFile={root}/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SelectType=select/cons_tres
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=60
SchedulerParameters=sched_interval=2
NodeName=n[1-{nodes}] NodeHostname={host} NodeAddr=127.0.0.1 Port=[7001-700{nodes}] CPUs=2
PartitionName=low Nodes=ALL Default=YES PriorityTier=1 GraceTime={grace}
PartitionName=high Nodes=ALL PriorityTier=2
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def job(id):
    fields = ask("scontrol", "show", "job", id, "--oneliner").split()
    return dict(field.split("=", 1) for field in fields if "=" in field)


@contextmanager
def running(monkeypatch, nodes, grace):
    assert loopback.isolated()
    # Slurm resolves no address, not even its own, where 127.0.0.1 is the only one (AI_ADDRCONFIG).
    ask("ip", "address", "replace", "127.0.0.2/8", "dev", "lo")
    with ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
            stack.callback(process.wait)
            stack.callback(process.kill)

        root = Path(tempfile.mkdtemp(prefix="slurm-"))
        stack.callback(shutil.rmtree, root)
        root.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        (file := root / "slurm.conf").write_text(
            CONFIG.format(host=host, root=root, nodes=nodes, grace=grace)
        )
        monkeypatch.setenv("SLURM_CONF", str(file))
        (root / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        start("munged", "--foreground", "--force", f"--socket={root}/munge.socket", *files)
        wait_until((root / "munge.socket").exists, 30)
        start("slurmctld", "-D")
        for number in range(1, nodes + 1):
            (root / f"n{number}").mkdir()
            start("slurmd", "-D", "-N", f"n{number}")
        wait_until(lambda: set(ask("sinfo", "--noheader", "--format=%t").split()) == {"idle"}, 60)
        stack.callback(subprocess.run, ["scancel", "--signal=KILL", "--full", "--user=root"])
        yield root
