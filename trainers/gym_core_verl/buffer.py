"""In place of verl's replay buffer, which hides the groups it drops and refills without end."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import torch
import transfer_queue as tq

from gym_core import Group, Request, Run, Trainer
from gym_core_verl.rollouts import PARTITION, Finished, discard, write_rows


class NoSignal(Exception):
    """No group is worth an update. verl's step has no other way out."""


class CurriculumBuffer:
    def __init__(
        self,
        trainer: Trainer,
        run: Run,
        roll_out: Callable[[Sequence[Request]], Iterator[Finished]],
    ) -> None:
        self._trainer = trainer
        self._run = run
        self._roll_out = roll_out
        self.metrics: dict[str, Any] = {}
        self.turn_shares: dict[str, float] = {}
        """For each row of the batch, its share of its rollout's tokens."""
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def sample(self, global_steps: int, partition_id: str, batch_size: int) -> tuple[Any, Any]:
        """The step's batch, with its rewards written in."""
        self.seconds = defaultdict(float)
        drawn: dict[int, Finished] = {}
        groups, self.metrics = self._trainer.fill_batch(lambda count: self._draw(count, drawn))
        if self._trainer.settings.uniform_groups_are_idle:
            groups = [group for group in groups if group.informative]
        kept = [drawn.pop(id(group)) for group in groups]
        discard(list(drawn.values()))
        if not groups:
            raise NoSignal
        tags = {key: tag for each in kept for key, tag in each.tags.items()}
        turns = [(turn, each) for group in groups for each in group.rollouts for turn in each.turns]
        self.turn_shares = {
            key: turn.tokens / rollout.tokens
            for key, (turn, rollout) in zip(tags, turns, strict=True)
        }
        scores = []
        for turn, rollout in turns:
            scores.append(torch.zeros(turn.tokens))
            scores[-1][-1] = self._trainer.settings.shaped_reward(rollout)
        write_rows(list(tags), "rm_scores", scores)
        return tq.KVBatchMeta(partition_id=PARTITION, keys=[*tags], tags=[*tags.values()]), {}

    def _draw(self, count: int, drawn: dict[int, Finished]) -> list[Group]:
        start = perf_counter()
        requests = self._run.draw(count)
        self.seconds["draw"] += perf_counter() - start
        # Scored while the rest still generate, and recorded in the order drawn.
        scored: dict[int, Group] = {}
        for finished in self._roll_out(requests):
            start = perf_counter()
            group = scored[finished.place] = self._run.score(
                requests[finished.place], finished.episodes
            )
            self.seconds["score"] += perf_counter() - start
            drawn[id(group)] = finished
        groups = [scored[place] for place in range(count)]
        start = perf_counter()
        self._run.record(groups)
        self.seconds["score"] += perf_counter() - start
        return groups
