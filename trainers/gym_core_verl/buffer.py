"""In place of verl's replay buffer, which hides the groups it drops and refills without end."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import torch
import transfer_queue as tq
from tensordict import TensorDict

from gym_core import Group, Request, Run, Trainer
from gym_core_verl.rollouts import PARTITION, Finished, discard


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
        self.batch_groups = 0
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def sample(self, global_steps: int, partition_id: str, batch_size: int) -> tuple[Any, Any]:
        """The step's batch, with its rewards written in."""
        self.seconds = defaultdict(float)
        drawn: dict[int, Finished] = {}
        groups, self.metrics = self._trainer.fill_batch(lambda count: self._draw(count, drawn))
        if self._trainer.settings.uniform_groups_are_idle:
            groups = [group for group in groups if group.informative]
        self.batch_groups = len(groups)
        kept = [drawn.pop(id(group)) for group in groups]
        discard(list(drawn.values()))
        if not groups:
            raise NoSignal
        tags = {key: tag for each in kept for key, tag in each.tags.items()}
        scores = []
        for rollout in (rollout for group in groups for rollout in group.rollouts):
            scores.append(torch.zeros(rollout.tokens))
            scores[-1][-1] = self._trainer.settings.shaped_reward(rollout)
        nested = torch.nested.as_nested_tensor(scores, layout=torch.jagged)
        tq.kv_batch_put(list(tags), PARTITION, TensorDict({"rm_scores": nested}, [len(tags)]))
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
                requests[finished.place], finished.replies
            )
            self.seconds["score"] += perf_counter() - start
            drawn[id(group)] = finished
        groups = [scored[place] for place in range(count)]
        start = perf_counter()
        self._run.record(groups)
        self.seconds["score"] += perf_counter() - start
        return groups
