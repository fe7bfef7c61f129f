"""Train SmolLM2-135M through examples/agent/agent.py, and score it on held-out questions.

The model cannot call a tool as it comes. So a warm start, on items that the shop lacks, shows it
both ways to answer, equally often: looking the number up, and guessing it. RL must find which pays.
The seeds share that warm start. Each then takes 6 steps of GRPO on a CPU, with 4 groups of 4, and
is scored on 40 questions at temperature 1. The warm start always picks the right tool, since a few
steps of RL are not enough to teach which of the two to call.

    python benchmarks/agent_learning.py runs/agent 0 1 2
"""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from typing import Any

import gym_core
from gym_core import Demonstration, Request, Setup, TrainerSettings, tool_call
from gym_core.records.rates import mean_of
from gym_core_local.trainer import Local

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLE = Path(__file__).parents[1].absolute() / "examples/agent"
WORDS = "big small old new tall soft".split(), "desk coin door ring sofa bell jar map".split()  # noqa: SIM905
SHOP = {"plugins": [str(EXAMPLE / "shop.py")], "curriculum": "static"}
TRAINER = {"kind": "local", "algorithm": "grpo", "steps": 6, "prompts": 4, "rollouts": 4}
TRAINER |= {"learning_rate": 2e-5, "max_response_tokens": 48, "save_every": 0}


def warm_start(url: str, folder: Path) -> None:
    with gym_core.session(
        SHOP | {"environments": [{"name": "shop", "tools": [{"mcp": url}]}]}
    ) as s:
        requests = s.draw(64)
    trainer = Local(TrainerSettings(gpus=0, learning_rate=1e-4), Setup(MODEL, {}, 0, {}))
    trainer._learner.set_learning_rate(1e-4)
    rng = Random(0)
    for start in range(0, len(requests), 4):
        trainer.supervise([each for r in requests[start : start + 4] for each in examples(r, rng)])
    trainer.export(folder)


def examples(request: Request, rng: Random) -> list[Demonstration]:
    item, number = " ".join(map(rng.choice, WORDS)), rng.randrange(10, 100)
    (question,) = request.messages
    asked = {"role": "user", "content": question["content"].replace(request.problem.item, item)}
    if rng.random() < 0.5:
        return [Demonstration(Request((asked,), tools=request.tools), f"<answer>{number}</answer>")]
    call = tool_call(request.problem.about, item=item)
    result = {"role": "user", "content": f"<tool_response>{number}</tool_response>"}
    later = (asked, {"role": "assistant", "content": call}, result)
    return [
        Demonstration(Request((asked,), tools=request.tools), call),
        Demonstration(Request(later, tools=request.tools), f"<answer>{number}</answer>"),
    ]


def change(url: str, out: Path, seed: int) -> float:
    agent = {"command": ["python", str(EXAMPLE / "agent.py"), url], "concurrency": 16}
    config: dict[str, Any] = SHOP | {"model": str(out / "warm"), "seed": seed, "trainer": TRAINER}
    config["environments"] = [{"name": "shop", "agent": agent}]
    config["eval"] = {"every": 0, "problems": 40, "levels": 0, "temperature": 1}
    first, last = gym_core.train(config, out=out / f"seed-{seed}")["evals"]
    print(json.dumps({"seed": seed, "before": first["accuracy"], "after": last["accuracy"]}))
    return float(last["change"])


def main(out: Path, seeds: list[int]) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/mcp"
    with subprocess.Popen([sys.executable, EXAMPLE / "server.py", str(port)]) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.1)
            if not (out / "warm").exists():
                warm_start(url, out / "warm")
            changes = [change(url, out, seed) for seed in seeds]
        finally:
            server.kill()
    if len(changes) > 1:
        gain = mean_of(changes)
        print(
            "gain {:.3f}, with a 95% interval of {:.3f} to {:.3f}".format(gain.mean, *gain.interval)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(int, sys.argv[2:])])
