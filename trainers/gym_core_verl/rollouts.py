"""Send requests to verl's agent workers, and read the replies from its TransferQueue."""

import pickle
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any
from uuid import uuid4

import ray
import torch
import transfer_queue as tq
from ray import cloudpickle
from tensordict import TensorDict
from verl.utils import tensordict_utils

from gym_core import Play, Request
from gym_core_models.chat import Chat
from gym_core_models.sequences import Layout

PARTITION = "train"
_POLL_SECONDS = 0.05
_SECONDS_BETWEEN_PINGS = 5.0


class WorkerError(Exception):
    """A rollout failed. Training on the rest of its batch would hide that."""


@dataclass(frozen=True)
class Finished:
    """A request's rollouts, as turns. Their ids stay in the queue, under the keys of `tags`."""

    place: int
    episodes: list[Play]
    tags: dict[str, dict[str, Any]]
    rows: list[dict[str, Layout]]
    """For each rollout, its sequences, by their keys."""


def unfiltered(temperature: float) -> dict[str, Any]:
    """Return the sampling outside training, in which overrides of top_p and top_k stay out."""
    return {"temperature": temperature, "top_p": 1.0, "top_k": -1, "logprobs": temperature > 0}


def order(
    chat: Chat, request: Request, params: Mapping[str, Any], *, one_turn: bool = False
) -> dict[str, Any]:
    """Return all that the agent loop needs for a request."""
    # A one-shot problem stays behind, and its environment need not be on the workers.
    sent = replace(request, problem=None)
    sent = replace(sent, episode=None, agent=None) if one_turn else sent
    return {
        "prompt": chat.ask(request),
        "request": cloudpickle.dumps(sent),
        "chat": cloudpickle.dumps(chat.spec),
        "params": dict(params),
    }


@dataclass(frozen=True)
class Sampler:
    loop: Any
    chat: Chat
    heed: Callable[[], None] = lambda: None
    """Is called while waiting. It raises if the run is to stop."""

    def roll_out(
        self,
        requests: Sequence[Request],
        samples: int,
        params: Mapping[str, Any],
        *,
        one_turn: bool = False,
    ) -> Iterator[list[Finished]]:
        """Yield the replies, a few requests at a time. Allotments outrank `samples`."""
        orders = [order(self.chat, request, params, one_turn=one_turn) for request in requests]
        sizes = [request.rollouts(samples) for request in requests]
        places = {uid: place for place, uid in enumerate(self.submit(orders, sizes))}
        for done, tags in self.polls(places):
            if done:
                yield list(read({uid: places.pop(uid) for uid in done}, sizes, tags))

    def submit(self, orders: Sequence[Mapping[str, Any]], sizes: Sequence[int]) -> list[str]:
        """Start the groups, and give the id of each."""
        uids = [uuid4().hex for _ in orders]
        rows = {
            "uid": uids,
            "order": list(orders),
            "index": torch.arange(len(orders)),
            "__rollout_n__": list(sizes),
        }
        self.loop._submit_batch_to_rollout(
            tensordict_utils.get_tensordict(rows, {"global_steps": self.loop.global_steps})
        )
        return uids

    def polls(self, uids: Collection[str]) -> Iterator[tuple[list[str], dict[str, Any]]]:
        """Yield the groups that are done and the queue's tags, until the caller empties `uids`."""
        pinged = time.monotonic()
        while uids:
            asked = time.monotonic()
            tags = tq.kv_list(PARTITION)[PARTITION]
            pause = max(_POLL_SECONDS, 4 * (time.monotonic() - asked))
            yield [uid for uid in uids if tags[uid]["status"] in ("finished", "failure")], tags
            if uids:
                self.heed()
                time.sleep(pause)
            if time.monotonic() - pinged > _SECONDS_BETWEEN_PINGS:
                # A dead worker's prompts would stay "running" for ever; this raises instead.
                workers = self.loop.agents.agent_loop_workers
                ray.get([each.__ray_ready__.remote() for each in workers])
                pinged = time.monotonic()


def as_fields(columns: Mapping[str, list[torch.Tensor]]) -> TensorDict:
    nested = {k: torch.nested.as_nested_tensor(v, layout=torch.jagged) for k, v in columns.items()}
    return TensorDict(nested, [len(next(iter(columns.values())))])


def write_rows(keys: list[str], field: str, rows: list[torch.Tensor]) -> None:
    tq.kv_batch_put(keys, PARTITION, as_fields({field: rows}))


def discard(finished: Iterable[Finished], but: Collection[str] = ()) -> None:
    if keys := [key for each in finished for key in each.tags if key not in but]:
        tq.kv_clear(keys, PARTITION)


def read(
    done: Mapping[str, int], sizes: Sequence[int], tags: Mapping[str, Any]
) -> Iterator[Finished]:
    """Read finished groups from the queue. `done` has each one's place among the `sizes`."""
    keys = {
        uid: [list(_turn_keys(uid, n, tags)) for n in range(sizes[place])]
        for uid, place in done.items()
    }
    every = [key for group in keys.values() for turns in group for key in turns]
    if any(tags[uid]["status"] == "failure" for uid in done):
        raise WorkerError("an agent worker could not store a rollout")
    stored = tq.kv_batch_get(every, PARTITION, select_fields=["extra_fields"])["extra_fields"]
    extras = dict(zip(every, stored, strict=True))
    if error := next((extra["error"] for extra in extras.values() if "error" in extra), None):
        raise WorkerError(error)
    tq.kv_clear(list(done), PARTITION)
    for uid, place in done.items():
        episodes = [pickle.loads(extras[turns[-1]]["play"]) for turns in keys[uid]]
        rows = [{key: pickle.loads(extras[key]["layout"]) for key in turns} for turns in keys[uid]]
        yield Finished(place, episodes, {key: tags[key] for row in rows for key in row}, rows)


def _turn_keys(uid: str, sample: int, tags: Mapping[str, Any]) -> Iterator[str]:
    return takewhile(tags.__contains__, (f"{uid}_{sample}_{turn}" for turn in count()))
