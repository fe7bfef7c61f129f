"""In place of verl's replay buffer, which hides the groups it drops and refills without end."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import torch
import transfer_queue as tq

from gym_core import Group, Request, Run, Trainer
from gym_core_verl.rollouts import PARTITION, Finished, discard, write_rows


class NoSignal(Exception):
    """No group is worth an update. verl's step has no other way out."""


class Update(NamedTuple):
    rows: list[str]
    rollouts: int
    """What GRPO's mean divides by: idle groups count, though they have no rows."""


class CurriculumBuffer:
    def __init__(
        self,
        trainer: Trainer,
        run: Run,
        roll_out: Callable[[Sequence[Request]], Iterator[list[Finished]]],
    ) -> None:
        self._trainer = trainer
        self._run = run
        self._roll_out = roll_out
        self.metrics: dict[str, Any] = {}
        self.turn_shares: dict[str, float] = {}
        """For each row of the batch, its share of its rollout's tokens."""
        self.updates: list[Update] = []
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def sample(self, global_steps: int, partition_id: str, batch_size: int) -> tuple[Any, Any]:
        """The step's batch, with its rewards written in."""
        self.seconds = defaultdict(float)
        drawn: dict[int, Finished] = {}
        groups, self.metrics = self._trainer.fill_batch(lambda count: self._draw(count, drawn))
        settings, count = self._trainer.settings, self._trainer.settings.updates_per_step
        shares = [groups[start::count] for start in range(count)]  # as the local trainer has them
        if settings.uniform_groups_are_idle:
            groups = [group for group in groups if group.informative]
        kept = {id(group): drawn.pop(id(group)) for group in groups}
        discard(list(drawn.values()))
        if not groups:
            raise NoSignal
        self.updates = [
            Update(rows, len(share) * settings.rollouts)
            for share in shares
            if (rows := [key for each in share if id(each) in kept for key in kept[id(each)].tags])
        ]
        tags = {key: tag for each in kept.values() for key, tag in each.tags.items()}
        self.turn_shares, scores = {}, []
        for group in groups:
            for rollout, its_rows in zip(group.rollouts, kept[id(group)].rows, strict=True):
                for key, sampled in its_rows.items():
                    self.turn_shares[key] = sampled / rollout.tokens
                    scores.append(torch.zeros(tags[key]["response_len"]))
                    scores[-1][-1] = settings.shaped_reward(rollout)
        write_rows(list(tags), "rm_scores", scores)
        return tq.KVBatchMeta(partition_id=PARTITION, keys=[*tags], tags=[*tags.values()]), {}

    def _draw(self, count: int, drawn: dict[int, Finished]) -> list[Group]:
        start = perf_counter()
        requests = self._run.draw(count)
        self.seconds["draw"] += perf_counter() - start
        # Scored while the rest still generate, and recorded in the order drawn.
        scored: dict[int, Group] = {}
        for batch in self._roll_out(requests):
            start = perf_counter()
            graded = self._run.score_all(
                [requests[each.place] for each in batch], [each.episodes for each in batch]
            )
            self.seconds["score"] += perf_counter() - start
            for finished, group in zip(batch, graded, strict=True):
                scored[finished.place], drawn[id(group)] = group, finished
        groups = [scored[place] for place in range(count)]
        start = perf_counter()
        self._run.record(groups)
        self.seconds["score"] += perf_counter() - start
        return groups
