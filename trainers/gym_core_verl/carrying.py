"""Partial rollouts: a step ends once enough groups have, and the rest go on in the next."""

from collections.abc import Container, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from gym_core import Group, Request, Run, Trainer
from gym_core_verl.buffer import CurriculumBuffer
from gym_core_verl.rollouts import Sampler, order, read


class _Flying(NamedTuple):
    request: Request
    step: int


class CarryingBuffer(CurriculumBuffer):
    """No group is dropped for being slow. A step waits for those that may be carried no further."""

    def __init__(self, trainer: Trainer, run: Run, sampler: Sampler, steps: int) -> None:
        super().__init__(trainer, run, sampler)
        self._steps = steps
        self._flying: dict[str, _Flying] = {}

    def _fill(self) -> tuple[list[Group], dict[str, Any]]:
        settings, step, flying = self._settings, self._run.stage_step, self._flying
        left, refill = self._steps - step, settings.objective.refill
        # A stage's last step takes all that are left, so towards it fewer are started.
        room = min(settings.in_flight, settings.prompts * left)
        due = {uid for uid, each in flying.items() if step - each.step >= settings.carry_steps}
        wanted = settings.prompts * settings.rollouts
        draws, missing, seen, staleness = settings.max_refills * refill, wanted, [], 0
        self._top_up(room)
        for done, tags in self._sampler.polls(flying):
            urgent = flying.keys() if left == 1 else due
            while taken := self._wanted(done, urgent, missing):
                staleness = max(staleness, *(step - flying[uid].step for uid in taken))
                groups = self._take(taken, tags)
                counted = (g for g in groups if (g.informative if refill else not g.failed))
                missing -= sum(len(group.rollouts) for group in counted)
                seen += groups
                done = [uid for uid in done if uid in flying]
            if missing <= 0 and flying.keys().isdisjoint(urgent):
                break
            if draws and missing > 0 and self._taken_up() <= room - settings.prompts:
                draws -= 1
                self._top_up(room)
        # Where more have finished than DAPO takes, it takes the oldest.
        batches = iter([sorted(seen, key=_number)])
        groups, metrics = self._trainer.fill_batch(lambda count: next(batches, []))
        return groups, {**metrics, "carried_groups": len(flying), "staleness": staleness}

    def _wanted(self, done: Sequence[str], urgent: Container[str], missing: int) -> list[str]:
        """Return the urgent groups, and the first that hold the `missing` rollouts."""
        before = accumulate(map(self._size, done), initial=0)
        return [uid for uid, n in zip(done, before, strict=False) if uid in urgent or n < missing]

    def _size(self, uid: str) -> int:
        return self._flying[uid].request.rollouts(self._settings.rollouts)

    def _taken_up(self) -> int:
        """Return the room of the groups in flight, in groups of the usual size."""
        usual: int = self._settings.rollouts
        return sum(map(self._size, self._flying)) // usual

    def _top_up(self, room: int) -> None:
        if (count := room - self._taken_up()) > 0:
            with self._timed("draw"):
                requests = self._run.draw(count)
            orders = [{**order(self._sampler.chat, each, {}), "carried": True} for each in requests]
            sizes = [each.rollouts(self._settings.rollouts) for each in requests]
            uids = self._sampler.submit(orders, sizes)
            for uid, request in zip(uids, requests, strict=True):
                self._flying[uid] = _Flying(request, self._run.stage_step)
            self._tell_the_run()

    def _take(self, uids: Sequence[str], tags: Mapping[str, Any]) -> list[Group]:
        places = {uid: place for place, uid in enumerate(uids)}
        batch = list(read(places, [*map(self._size, uids)], tags))
        groups = self._score([self._flying.pop(uid).request for uid in uids], batch)
        with self._timed("score"):
            self._run.record(groups)
            self._tell_the_run()
        return groups

    def _tell_the_run(self) -> None:
        self._run.carry([each.request for each in self._flying.values()])


def _number(group: Group) -> int:
    return group.request.id or 0
