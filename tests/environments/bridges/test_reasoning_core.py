import json
import subprocess
import sys

import gym_core
from gym_core.plugins import registry
from run_folders import ROOT

# In one process, since the tasks' imports are slow. Opening a socket there raises.
SCRIPT = """
import json, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        sys.exit(f"{event} {arguments}")

sys.addaudithook(refuse)
from gym_core_bridges import core_tasks

for name in sys.argv[1:]:
    task = getattr(core_tasks, f"Bridged_{name}")(id=name)
    first, other, again = (task.sample(1, index=index) for index in (0, 1, 0))
    stored = json.loads(json.dumps(task.dump(first.problem)))
    statuses = [task.score(stored, text).status for text in (first.reference, "<answer>?</answer>")]
    print(json.dumps([name, first == again, first.prompt != other.prompt, *statuses]))
"""


def test_tasks_that_seed_themselves_repeat_are_graded_and_reach_no_network():
    names = ["arithmetics", "rewrite_system", "qualitative_causal_reasoning", "parsing_derivation"]
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, *names], text=True)
    rows = [json.loads(line) for line in output.splitlines()]
    assert rows == [[name, True, True, "correct", "wrong"] for name in names]


def test_all_of_upstreams_roster_is_bridged_but_what_downloads_or_cannot_be_installed():
    from reasoning_core.registry import AREAS

    roster = {f"reasoning_core/{name}" for area in AREAS.values() for name in area}
    left_out = roster - set(registry.match("reasoning_core/*", ("failing", "executing")))
    assert {name.split("/")[1].split("_")[0] for name in left_out} == {"metamath", "game"}
    assert len(left_out) == 4


def test_a_task_works_through_a_worker():
    task = gym_core.make("reasoning_core/string_transduction")
    sample = task.sample(2)
    assert task.score(sample.problem, sample.reference).status == "correct"


def test_the_bridge_does_not_import_upstream_to_name_a_task():
    code = "import sys, gym_core; gym_core.make('reasoning_core/planning'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert "reasoning_core" not in modules
