"""`gym-core serve`, played by OpenEnv's own client."""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from openenv.core.generic_client import GenericEnvClient
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import manual

COMMAND = [sys.executable, "-m", "gym_core"]
SORTING = {"environments": "sorting", "curriculum": {"kind": "sliding_window", "min_prompts": 1}}
SORTING |= {"trainer": {"prompts": 1, "rollouts": 2}, "sample_groups": "all"}


@contextmanager
def running(*arguments, **variables):
    command, env = [*COMMAND, *arguments, "--port=0"], {**os.environ, **variables}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            said = server.stderr.readline()
            assert "serving on" in said, said + server.stderr.read()
            server.url = re.search(r"http://[^,]+", said)[0]
            yield server
        finally:
            server.terminate()
            server.said = server.communicate(timeout=60)[1]
    assert "Traceback" not in server.said


def serving(config, *options, **variables):
    Path("config.yaml").write_text(json.dumps({"eval": {"problems": 1}, **config}))
    return running("serve", "config.yaml", "--out=run", *options, **variables)


def client(server, **options):
    return GenericEnvClient(base_url=server.url, **options).sync()


def socket_to(server, **options):
    return connect(server.url.replace("http", "ws") + "/ws", proxy=None, **options)


def numbers(result):
    return result.observation["messages"][-1]["content"].partition(":")[2].split("\n")[0].split()


def sort(env, seed):
    asked = numbers(env.reset(seed=seed))
    return asked, env.step({"text": f"<answer>{' '.join(sorted(asked, key=int))}</answer>"})


def logged(name):
    return [json.loads(line) for line in Path("run", name).read_text().splitlines()]


def test_the_guides_example_runs_and_makes_a_step():
    manual.save_files("own_trainer")
    (command,) = manual.left_to(__file__, "sh")
    with running(*shlex.split(command)[1:]) as server:
        printed = subprocess.check_output([sys.executable, "client.py", server.url], text=True)
    assert len(printed.splitlines()) == 32
    assert "step 1  accuracy" in server.said
    assert server.returncode == 0


def test_256_episodes_run_at_once_with_none_lost_or_crossed():
    """Each replies with its own name, and a simulator in a worker counts its steps."""
    config = {"plugins": str(Path(__file__).parents[1] / "simulators.py"), "curriculum": "static"}
    config |= {"environments": [{"name": "counter", "settings": {"max_turns": 3}}]}
    config |= {"trainer": {"prompts": 32, "rollouts": 8}, "sample_groups": "all"}

    async def play(url, number, everyone):
        async with GenericEnvClient(base_url=url, connect_timeout_s=120) as env:
            result, turns = await env.reset(seed=number // 8), 0
            while not result.done:
                await everyone.wait()
                said = [each["content"] for each in result.observation["messages"][1::2]]
                assert said == [f"{number} <answer>up</answer>"] * turns
                result, turns = await env.step({"text": f"{number} <answer>up</answer>"}), turns + 1
            return result.reward

    async def all_of_them(url):
        everyone = asyncio.Barrier(256)
        return await asyncio.wait_for(
            asyncio.gather(*(play(url, n, everyone) for n in range(256))), 200
        )

    with serving(config) as server:
        rewards = asyncio.run(all_of_them(server.url))
    problems = defaultdict(set)
    for line in logged("rollouts.jsonl"):
        (number,) = {int(turn["response"].split()[0]) for turn in line["turns"]}
        assert [turn["observation"] for turn in line["turns"]] == ["0", "1", "2"]
        assert line["reward"] == rewards[number]
        problems[line["seed"]].add(number)
    assert sorted(map(sorted, problems.values())) == [[*range(n, n + 8)] for n in range(0, 256, 8)]


def test_the_levels_rise_and_a_killed_server_goes_on_from_them():
    with serving(SORTING) as server, client(server) as env:
        played = [sort(env, seed // 2) for seed in range(6)]
        server.kill()
    assert [result.reward for _, result in played] == [1] * 6
    assert played[0][0] == played[1][0] != played[2][0]
    with serving(SORTING) as server, client(server) as env:
        again = [sort(env, None)[0] for _ in range(4)]
    assert again[0] == again[1] != again[2] == again[3]
    steps = logged("metrics.jsonl")
    assert [step["step"] for step in steps] == [1, 2, 3, 4, 5]
    assert steps[3]["envs"]["sorting"]["high"] >= 1


def test_no_reply_gives_away_the_answer():
    with (
        serving({"environments": "multiplication", "curriculum": "static"}) as server,
        client(server) as env,
    ):
        first, last = env.reset(), env.step({"text": "<answer>7</answer>"})
        assert last.observation == {"messages": [], "tools": [], "status": "wrong", "metadata": {}}
        assert set(first.observation) == set(last.observation)
        assert set(env.state()) == {"episode_id", "step_count", "environment", "level"}
        with pytest.raises(RuntimeError, match="reset first"):
            env.step({"text": "again"})
        with pytest.raises(RuntimeError, match="rollouts"):
            env.reset(rollouts="many")


def test_a_wrong_token_a_browser_and_the_stateless_routes_are_refused():
    right = {"Authorization": "Bearer secret"}
    with serving(SORTING, GYM_CORE_TOKEN="secret") as server, httpx.Client(trust_env=False) as web:
        for headers, status in (
            ({}, 401),
            ({"Authorization": "Bearer guess"}, 401),
            ({**right, "Origin": server.url}, 403),
        ):
            with pytest.raises(ConnectionError, match=str(status)), client(server, headers=headers):
                pass
        assert web.post(f"{server.url}/reset", headers=right).status_code == 404
        assert web.get(f"{server.url}/schema").status_code == 401
        assert (
            "text" in web.get(f"{server.url}/schema", headers=right).json()["action"]["properties"]
        )
        with client(server, headers=right) as env:
            assert sort(env, 0)[1].reward == 1


def test_another_address_needs_a_token():
    done = subprocess.run([*COMMAND, "serve", "frontier", "--host=0.0.0.0"], capture_output=True)
    assert (done.returncode, b"GYM_CORE_TOKEN" in done.stderr) == (2, True)


def test_an_oversized_a_dropped_and_an_idle_connection_leave_no_result_and_free_their_place():
    def begun():
        time.sleep(0.3)  # for the server to see the last one go
        socket = sockets.enter_context(socket_to(server))
        socket.send(json.dumps({"type": "reset", "data": {"seed": 1}}))
        assert json.loads(socket.recv())["type"] == "observation"
        return socket

    limits = ("--max-episodes=1", "--max-message-bytes=1000", "--idle-seconds=2")
    with serving(SORTING, *limits) as server, ExitStack() as sockets:
        socket = begun()
        with socket_to(server) as surplus:
            assert "CAPACITY_REACHED" in surplus.recv()
        socket.send(json.dumps({"type": "step", "data": {"text": "x" * 1000}}))
        with pytest.raises(ConnectionClosed, match="1009"):
            socket.recv()
        begun().socket.shutdown(2)
        with pytest.raises(ConnectionClosed, match="idle for 2 s"):
            begun().recv(10)
        time.sleep(0.3)
        with client(server) as env:
            sort(env, 1), sort(env, 1)
    assert Counter(line["status"] for line in logged("rollouts.jsonl")) == {"correct": 2}


def test_a_seed_keeps_its_problem_unless_the_client_sizes_its_groups():
    with serving(SORTING) as server, client(server) as env:
        assert len({tuple(sort(env, 7)[0]) for _ in range(6)}) == 1
        sized = []
        for _ in range(2):
            sized.append(numbers(env.reset(seed=8, rollouts=1)))
            env.step({"text": "?"})
    assert sized[0] != sized[1]
    assert len(logged("metrics.jsonl")) == 5
