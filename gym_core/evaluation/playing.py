"""Play requests to their ends, handing on each as soon as it is finished."""

from collections.abc import Iterable, Iterator
from itertools import islice

from gym_core.contracts.policy import Policy, Reply, Request

_AT_ONCE = 1024  # episodes move a turn at a time, so this many may be unfinished at an interruption


def play(
    policy: Policy, requests: Iterable[Request], temperature: float
) -> Iterator[tuple[int, list[Reply]]]:
    """Each request's place and turns. If the last has an error, the episode is unfinished."""
    waiting = enumerate(requests)
    while going := [
        (place, request, list[Reply]()) for place, request in islice(waiting, _AT_ONCE)
    ]:
        while going:
            asked, going = going, []
            for row, reply in policy.stream((each[1] for each in asked), temperature=temperature):
                place, request, turns = asked[row]
                turns.append(reply)
                if not reply.error and (following := request.after(reply.text)):
                    going.append((place, following, turns))
                else:
                    yield place, turns
