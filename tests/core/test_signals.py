"""What a second signal does."""

import signal
import time
from contextlib import nullcontext

import pytest

from gym_core.training import signals


@pytest.mark.parametrize("job", [None, "7"])
def test_a_second_sigterm_cuts_the_save_short_unless_it_is_slurms(job, monkeypatch):
    """Slurm 22.05 signals a preempted job's steps, and then the whole job."""
    monkeypatch.setenv("SLURM_JOB_ID", job) if job else monkeypatch.delenv("SLURM_JOB_ID", False)
    own = signals.Signals()
    own.unsaved = lambda: True
    with nullcontext() if job else pytest.raises(signals.Interrupted), own.handled():
        signal.raise_signal(signal.SIGTERM)
        time.sleep(2 * signals.ECHO_SECONDS)
        signal.raise_signal(signal.SIGTERM)
    assert own.received == signal.SIGTERM
