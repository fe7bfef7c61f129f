"""In place of verl's replay buffer, which hides the groups it drops and refills without end."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import torch
import transfer_queue as tq

from gym_core import Group, Request, Run, Trainer
from gym_core_models import credit
from gym_core_models.credit import Credit
from gym_core_models.sequences import Layout
from gym_core_verl.rollouts import PARTITION, Finished, Sampler, discard, write_rows


class NoSignal(Exception):
    """No group is worth an update. verl's step has no other way out."""


class SequenceCredit(NamedTuple):
    layout: Layout = Layout()
    advantage: float = 0.0
    weight: float = 0.0
    share: float = 1.0
    """Of its rollout's tokens."""
    observed: float = 0.0
    """The weight of each token of an observation."""
    hinted: float = 0.0
    """The weight of each token of a hint."""


class Update(NamedTuple):
    rows: list[str]
    rollouts: int


class CurriculumBuffer:
    def __init__(self, trainer: Trainer, run: Run, sampler: Sampler) -> None:
        self._trainer, self._settings = trainer, trainer.settings
        self._run, self._sampler = run, sampler
        self._finished: dict[int, Finished] = {}
        self.metrics: dict[str, Any] = {}
        self.rows: dict[str, SequenceCredit] = {}
        self.updates: list[Update] = []
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def sample(self, global_steps: int, partition_id: str, batch_size: int) -> tuple[Any, Any]:
        """Return the step's batch, with its rewards written in."""
        self.seconds, self._finished, self.rows, self.updates = defaultdict(float), {}, {}, []
        with self._run.interruptible() as heed:
            self._sampler = replace(self._sampler, heed=heed)
            groups, self.metrics = self._fill()
        rewards = [credit.levelled(group, self._settings) for group in groups]
        tags, scores = {}, []
        for credits in self._credits(groups) if groups else ():
            self.updates.append(Update([], len(credits)))
            rows = (self._finished[id(groups[each.group])].rows[each.sample] for each in credits)
            spans = (span for row in rows for layout in row.values() for span in layout.observed)
            observed = credit.observation_weight(sum(map(len, spans)), self._settings)
            for own in credits:
                place, sample, advantage, weight = own
                finished = self._finished[id(groups[place])]
                for key, layout in finished.rows[sample].items():
                    share = sum(layout.sampled) / groups[place].rollouts[sample].tokens
                    self.rows[key] = SequenceCredit(
                        layout, advantage, weight, share, observed, own.hint_weight
                    )
                    self.updates[-1].rows.append(key)
                    tags[key] = finished.tags[key]
                    scores.append(torch.zeros(tags[key]["response_len"]))
                    scores[-1][-1] = rewards[place][sample]
        discard(self._finished.values(), but=tags)
        if not tags:
            self.metrics |= {"loss": 0.0, "grad_norm": 0.0} if groups else {}
            raise NoSignal
        self.metrics["trained_tokens"] = sum(tag["seq_len"] for tag in tags.values())
        write_rows(list(tags), "rm_scores", scores)
        return tq.KVBatchMeta(partition_id=PARTITION, keys=[*tags], tags=[*tags.values()]), {}

    def _fill(self) -> tuple[list[Group], dict[str, Any]]:
        drawn: list[Group] = []  # held, so that no group's id is used again

        def roll_out(count: int) -> list[Group]:
            with self._timed("draw"):
                requests = self._run.draw(count)
            # Scored while the rest still generate, and recorded in the order drawn.
            scored: dict[int, Group] = {}
            for batch in self._sampler.roll_out(requests, self._settings.rollouts, {}):
                groups = self._score([requests[each.place] for each in batch], batch)
                scored.update(zip((each.place for each in batch), groups, strict=True))
            groups = [scored[place] for place in range(len(requests))]
            drawn.extend(groups)
            with self._timed("score"):
                self._run.record(groups)
            return groups

        return self._trainer.fill_batch(roll_out)

    def _score(self, requests: Sequence[Request], batch: Sequence[Finished]) -> list[Group]:
        with self._timed("score"):
            groups = self._run.score_all(requests, [each.episodes for each in batch])
        self._finished.update(zip(map(id, groups), batch, strict=True))
        return groups

    def _credits(self, groups: Sequence[Group]) -> list[list[Credit]]:
        """Return each update's credits. verl's own objective gets every rollout, unweighted."""
        settings = self._settings
        if not settings.objective_override:
            return credit.updates(groups, settings, self._trainer.setup.advantage)
        places, count = range(len(groups)), settings.updates_per_step
        return [
            [Credit(place, n, 0, 0) for place in share for n in range(len(groups[place].rollouts))]
            for start in range(count)
            if (share := places[start::count])
        ]

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[name] += perf_counter() - start
