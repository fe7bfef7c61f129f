"""The cause that is given for a failure, from what Ray and vLLM say of one."""

import pytest

from gym_core_verl.failures import root_cause

ENGINE = "RuntimeError: Engine core initialization failed. See root cause above."
ACTOR = "The actor died unexpectedly before finishing this task.\n\tclass_name: WorkerDict"
NO_ROOM = "ValueError: To serve at least one request, 9.00 GiB KV cache is needed"


@pytest.mark.parametrize(
    ("reported", "logs", "cause"),
    [
        ("KeyError: 'a'", [NO_ROOM], "KeyError: 'a'"),
        ("No such weight.\nTry another.", [], "No such weight"),
        (ENGINE, [f"ImportError: caught\nTraceback:\n  ...\n{NO_ROOM}\n{ENGINE}\n"], NO_ROOM),
        (
            ACTOR,
            ["RuntimeError: Connection reset by peer", "Fatal Python error: Segmentation fault"],
            "Fatal Python error: Segmentation fault",
        ),
        (ACTOR, ["all is well"], "a process ended without a message"),
    ],
)
def test_a_second_hand_report_gives_way_to_the_logs(reported, logs, cause):
    assert root_cause(reported, logs).startswith(cause)
