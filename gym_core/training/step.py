"""A whole training step: draw, play, score, record, update, and end the step.

`run` is the session with its checkpoints. It asks the curriculum for tasks in `draw`, calls the
verifiers and the reward in `score_all`, and shows the groups to the curriculum in `record`.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import fmean
from time import perf_counter
from typing import Any

from gym_core.config.trainer_settings import TrainerSettings
from gym_core.contracts.curriculum import Imitate, Reinforce, Stage
from gym_core.contracts.policy import Demonstration
from gym_core.contracts.rollout import Group
from gym_core.contracts.trainer import RollOut, Run, Trainer
from gym_core.episodes.play import Play
from gym_core.training.advice import why_no_signal

Timings = defaultdict[str, float]


class StepTrainer(Trainer):
    """A trainer that supplies only `generate` and one update of each kind."""

    def begin(self, stage: Stage) -> None:
        """Prepare for a stage's first step. A resume does not call this again."""

    @abstractmethod
    def update(self, groups: Sequence[Group]) -> dict[str, float]:
        """Learn from these groups, and return metrics.

        At least one is informative, unless the settings have an `observation_loss`.
        """

    @abstractmethod
    def supervise(self, batch: Sequence[Demonstration]) -> dict[str, float]:
        """Take one supervised step, and return metrics that include `loss`."""

    def reinforce(self, stage: Reinforce, run: Run) -> None:
        def step(timings: Timings) -> dict[str, Any]:
            kept, metrics = self.fill_batch(partial(self._roll_out, run, timings))
            if not kept:
                return metrics
            with _timed(timings, "update"):
                return {**metrics, **self.update(kept)}

        self._drive(stage, run, step)

    def imitate(self, stage: Imitate, run: Run) -> None:
        def step(timings: Timings) -> dict[str, float]:
            with _timed(timings, "draw"):
                batch = stage.batch(run.stage_step)
            with _timed(timings, "update"):
                return self.supervise(batch)

        self._drive(stage, run, step)

    def _drive(self, stage: Stage, run: Run, step: Callable[[Timings], dict[str, Any]]) -> None:
        if run.stage_step == 0:
            self.begin(stage)
        while True:
            timings: Timings = defaultdict(float)
            if self.finish_step(run, {**step(timings), "time": timings}):
                return

    def _roll_out(self, run: Run, timings: Timings, count: int) -> list[Group]:
        with _timed(timings, "draw"):
            requests = run.draw(count)
        with _timed(timings, "generate"):
            sizes = [request.rollouts(self.settings.rollouts) for request in requests]
            played: dict[int, list[Play]] = {}
            for size in dict.fromkeys(sizes):  # groups of one size are played together
                asked = {place: each for place, each in enumerate(requests) if sizes[place] == size}
                plays = self.play(
                    [*asked.values()], samples=size, temperature=self.settings.temperature
                )
                played.update(zip(asked, plays, strict=True))
        with _timed(timings, "score"):
            groups = run.score_all(requests, [played[place] for place in range(len(requests))])
            run.record(groups)
        return groups


def fill_batch(settings: TrainerSettings, roll_out: RollOut) -> tuple[list[Group], dict[str, Any]]:
    """Leave out the failed groups and, with DAPO's refill, draw others in place of uniform ones."""
    drawn: list[Group] = []
    if settings.objective.refill:
        for _ in range(1 + settings.max_refills):
            drawn += roll_out(settings.draw_prompts or settings.prompts)
            kept, room = [], settings.prompts * settings.rollouts
            for group in drawn:
                if room > 0 and group.informative:
                    kept.append(group)
                    room -= group.request.rollouts(settings.rollouts)
            if room <= 0:
                break
    else:
        drawn += roll_out(settings.prompts)
        kept = [group for group in drawn if not group.failed]
    if not any(signals := settings.informative(kept)):
        # Observations teach something even where the rewards do not.
        sound = (group for group in drawn if settings.observation_loss and not group.failed)
        kept = [each for each in sound if any(r.turns[1:] for r in each.rollouts)]
        if not (kept := kept[: settings.prompts]):
            return [], {"trained_groups": 0, "skipped": why_no_signal(drawn)}
    metrics: dict[str, Any] = {"trained_groups": len(kept)}
    if signals != [group.informative for group in kept] and any(signals):
        metrics["effective_prompt_ratio"] = fmean(signals)  # groups are held against each other
    return kept, metrics


@contextmanager
def _timed(timings: Timings, name: str) -> Iterator[None]:
    start = perf_counter()
    yield
    timings[name] += perf_counter() - start
