"""Any config as a taskset of verifiers, with a harness that plays it in the runner's process."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

import httpx
import verifiers.v1 as vf

from gym_core.contracts.rollout import Request, Rollout, prompt_of, task_of
from gym_core.contracts.task import Task
from gym_core.endpoint.wire import message, read_reply
from gym_core.episodes.batches import SIDE_BY_SIDE
from gym_core.episodes.play import Play
from gym_core.errors import InputError, RunError
from gym_core.integrations.grouping import Grouper
from gym_core.problems.requests import made
from gym_core.training.outside import OutsideRun

_THREADS = ThreadPoolExecutor(SIDE_BY_SIDE, "gym-core")
_IDLE_SECONDS, _MOST_GROUPS = 900, 100_000
_RESULT = "gym_core"


class GymConfig(vf.TasksetConfig):
    config: str = ""
    """A YAML file, or a bundled example's name."""
    problems: Literal["drawn", "live", "held_out"] = "drawn"
    """`live` draws each as it is played, so that the curriculum follows the results."""
    out: Path | None = None
    """For `live`: a run folder."""


class GymData(vf.TaskData):
    config: str
    task: dict[str, Any] | None = None
    """All from which any process makes the problem again. A live one has none yet."""
    out: Path | None = None


class GymTask(vf.Task[GymData, vf.State, vf.TaskConfig]):
    @vf.reward
    async def gym_core(self, trace: Any) -> float:
        """Return the reward, and raise for a verifier's failure, which is never a reward."""
        result = trace.info[_RESULT]
        if result["status"] == "error":
            raise RunError(result["message"])
        return float(result["reward"])

    @vf.metric
    async def correct(self, trace: Any) -> float:
        return float(trace.info[_RESULT]["status"] == "correct")


class GymTaskset(vf.Taskset[GymTask, GymConfig]):
    def __init__(self, config: GymConfig) -> None:
        super().__init__(config)
        if not config.config:
            raise InputError("name a gym-core config, as in --env.taskset.config gym.yaml")
        self.INFINITE = config.problems != "held_out"

    def load(self) -> Iterator[GymTask]:
        config, live = self.config, self.config.problems == "live"
        run = _grouper(config.config, config.out if live else None).run
        drawn = (run.draw(1)[0] for _ in count()) if self.INFINITE else run.held_out
        for number, request in enumerate((None for _ in count()) if live else drawn):
            given: dict[str, Any] = {"prompt": "Drawn when it is played.", "out": config.out}
            if request:
                given = {"prompt": prompt_of(request), "task": vars(task_of(request))}
            yield GymTask(
                GymData(name=f"problem {number}", config=config.config, **given), config.task
            )


class GymHarness(vf.Harness[vf.HarnessConfig]):
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: Any,
        runtime: Any,
        endpoint: str,
        secret: str,
        mcp_urls: Any,
        data: Any,
    ) -> Any:
        apart = partial(asyncio.get_running_loop().run_in_executor, _THREADS)
        grouper = _grouper(data.config, data.out)
        member = None if data.task else await apart(grouper.join, data.name)
        request = (
            member.group.request if member else await apart(_again, grouper.run, Task(**data.task))
        )
        play = member.play if member else Play(request)
        try:
            await _play(play, ctx.model, trace, endpoint, secret)
        except BaseException:
            await (apart(grouper.leave, member) if member else apart(play.close))
            raise
        rollout: Rollout = await apart(
            lambda: (
                grouper.finish(member) if member else grouper.run.score(request, [play]).rollouts[0]
            )
        )
        task, verdict = task_of(request), rollout.verdict
        trace.info[_RESULT] = {"environment": task.environment, "level": task.level}
        trace.info[_RESULT] |= {"status": verdict.status, "message": verdict.message}
        trace.info[_RESULT]["reward"] = rollout.reward
        return vf.ProgramResult(0, "", "")


class GymEnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """verifiers' own default is a hosted sandbox, of which this has no need."""


class GymEnv(vf.Env[GymEnvConfig]):
    async def run(self, task: Any, agents: Any) -> None:
        await agents.agent.run(task)


async def _play(play: Play, model: str, trace: Any, endpoint: str, secret: str) -> None:
    """Play against the runner's own endpoint, which adds the sampling and keeps the trace."""
    apart = partial(asyncio.get_running_loop().run_in_executor, _THREADS)
    headers = {"Authorization": f"Bearer {secret}"}
    async with httpx.AsyncClient(headers=headers, timeout=None, trust_env=False) as client:
        await apart(play.begin)
        while request := play.request:
            body = {"model": model, "messages": [*map(message, request.messages)]}
            body |= {"tools": request.tools} if request.tools else {}
            answer = await client.post(f"{endpoint}/chat/completions", json=body)
            if answer.is_error and trace.stop_condition and play.turns:  # a limit of the runner's
                await apart(play.stop)
            else:
                await apart(play.take, read_reply(answer.raise_for_status().text))


def _again(run: OutsideRun, task: Task) -> Request:
    return made(run._scope, task, "train")


@cache
def _grouper(config: str, out: Path | None) -> Grouper:
    return Grouper(OutsideRun(config, out, skip_imitation=True), _IDLE_SECONDS, _MOST_GROUPS)
