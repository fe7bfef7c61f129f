"""verifiers' own runner, against an endpoint of the test's. It runs with only loopback."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import loopback
import manual
from mock_endpoint import completion, serving, sorts


def in_full(answer):
    """verifiers wants every field of OpenAI's."""
    if isinstance(answer, dict):
        answer |= {"id": "1", "created": 0, "model": "m", "object": "chat.completion"}
        answer["choices"][0]["index"] = 0
        answer["usage"] |= {"prompt_tokens": 1, "total_tokens": 8}
    return answer


def traces(respond, *more, config=None, **changes):
    assert loopback.isolated()
    manual.save_files("own_trainer")
    (command,) = manual.left_to(__file__, "sh")
    if config:
        Path("gym.yaml").write_text(json.dumps(config))
    with serving(lambda *asked: in_full(respond(*asked))) as server:
        for old, new in {"http://127.0.0.1:8000/v1": server.url, **changes}.items():
            command = command.replace(old, new)
        program, *arguments = shlex.split(command)
        variables = {**os.environ, "MY_KEY": "none", "HOME": str(Path.cwd())}
        program = Path(sys.executable).with_name(program)
        done = subprocess.run(
            [program, *arguments, *more], env=variables, capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0, done.stderr[-3000:]
    (file,) = Path("outputs").rglob("traces.jsonl")
    return [json.loads(line)["traces"][0] for line in file.read_text().splitlines()], server.seen


def reward(trace):
    return (trace["rewards"].get("gym_core") or {}).get("score")


def test_the_guides_command_scores_each_rollout_and_the_levels_rise():
    found, _ = traces(lambda body, number: sorts(body), "--env.taskset.out", "run")
    assert [reward(trace) for trace in found] == [1] * 96
    assert max(trace["info"]["gym_core"]["level"] for trace in found) >= 1
    steps = [json.loads(line) for line in Path("run/metrics.jsonl").read_text().splitlines()]
    assert [(step["groups"], step["statuses"]) for step in steps] == [(8, {"correct": 32})] * 3


def test_held_out_problems_get_their_own_rewards_and_a_failed_request_gets_none():
    def respond(body, number):
        return [sorts(body), completion("no"), (400, {"error": {"message": "no"}}, {})][number % 3]

    found, _ = traces(respond, **{"live": "held_out", "-n 24 -r 4": "-n 6 -r 1"})
    assert sorted(map(str, map(reward, found))) == ["-1.0", "-1.0", "1.0", "1.0", "None", "None"]


def test_an_episode_with_tools_is_played_to_its_end():
    def respond(body, number):
        function = {"name": "add", "arguments": '{"by": 1}'}
        call = {"id": str(number), "type": "function", "function": function}
        return completion(None, "tool_calls", tool_calls=[call])

    config = {"plugins": str(Path(__file__).parents[1] / "simulators.py"), "curriculum": "static"}
    config |= {
        "environments": [{"name": "adder", "settings": {"max_turns": 3}}],
        "eval": {"problems": 1},
    }
    (trace,), seen = traces(respond, config=config, **{"live": "drawn", "-n 24 -r 4": "-n 1 -r 1"})
    assert seen[0]["tools"][0]["function"]["name"] == "add"
    results = [each["content"] for each in seen[-1]["messages"] if each["role"] == "tool"]
    assert results == ['{"count":1}', '{"count":2}']
    assert reward(trace) == trace["info"]["gym_core"]["reward"]
