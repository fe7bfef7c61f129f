"""examples/train.sbatch under real Slurm. Its daemons need root."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import slurm
import tiny_model
from run_folders import ROOT, events
from verl_runs import config, saved_step, steps_logged, wait_until

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI_RUN") or (shutil.which("slurmctld") and os.geteuid() == 0)),
    reason="needs root, and the packages slurmctld, slurmd, slurm-client and munge",
)
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL")


def preempt(nodes):
    slurm.ask("sbatch", "--partition=high", "--exclusive", f"--nodes={nodes}", "--wrap=sleep 1")


def warn(nodes):
    """As Slurm does before a time limit."""
    slurm.ask("scancel", "--signal=USR1", "--name=gym-core")


@pytest.mark.parametrize(
    ("nodes", "rollout", "grace", "interrupt"),
    [
        (1, "transformers", 0, preempt),
        pytest.param(1, "vllm", 120, preempt, marks=pytest.mark.slow),
        pytest.param(1, "transformers", 0, warn, marks=pytest.mark.slow),
        pytest.param(2, "transformers", 120, preempt, marks=pytest.mark.slow),
    ],
)
def test_an_interrupted_job_saves_is_requeued_and_loses_no_step(
    monkeypatch, nodes, rollout, grace, interrupt
):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("DIST_INIT_METHOD", Path("ranks").absolute().as_uri())  # no name server
    model = tiny_model.save("base", head_dim=32)

    def write_config(steps):
        trainer = {"rollout": rollout, "cpu_ranks": 1, "prompts": 2, "rollouts": 4, "steps": steps}
        config(model, "static", trainer, reward="brevity", eval={"every": 0, "problems": 2})

    write_config(10**6)
    with slurm.running(monkeypatch, nodes, grace):
        script = [str(ROOT / "examples/train.sbatch"), "config.yaml", "--out", "run"]
        id = slurm.ask("sbatch", "--parsable", "--output=job.log", f"--nodes={nodes}", *script)

        def state():
            return slurm.job(id)["JobState"]

        wait_until(lambda: steps_logged() >= 2 or state() in ENDED)
        assert not list(Path("run").glob("checkpoint/step-*"))
        interrupt(nodes)
        wait_until(lambda: state() in ("PENDING", *ENDED))
        said = Path("job.log").read_text()
        assert state() == "PENDING", said
        assert list(Path("run").glob("checkpoint/step-*")), said
        before = events("run", "step")
        assert 2 <= saved_step() == len(before), said

        write_config(len(before) + 2)
        Path("ranks").unlink(missing_ok=True)
        slurm.ask("scontrol", "update", f"JobId={id}", "StartTime=now+5")  # not after two minutes
        wait_until(lambda: state() in ENDED)
        said = Path("job.log").read_text()
        assert (state(), slurm.job(id)["Restarts"]) == ("COMPLETED", "1"), said
    steps = events("run", "step")
    assert [each["step"] for each in steps] == list(range(1, len(before) + 3))
    assert steps[: len(before)] == before
    assert any(each.get("grad_norm") for each in before)
    assert json.loads(Path("run/summary.json").read_text())["model"]
    assert f"training on {nodes} × CPU" in said
