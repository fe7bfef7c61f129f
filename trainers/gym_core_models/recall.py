"""The keys and values of episodes' last turns, so that the next turn reads only what is new."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from gym_core_models.chat import Ids


class Recall:
    """It holds one batch's rows, and gives each layer up as the next batch's cache takes it."""

    def __init__(self) -> None:
        self._layers: dict[Ids, list[Tensor]] = {}

    def forget(self) -> None:
        """Drop all that is kept, as is needed before the weights change."""
        self._layers = {}

    def keep(self, ids: Ids, cache: Any, row: int, mask: Tensor) -> None:
        """Keep a row of the cache, which holds the tokens `ids` where `mask` is not 0."""
        if ids not in self._layers:
            columns = mask[row].nonzero()[:, 0]
            self._layers[ids] = [
                torch.stack([layer.keys[row], layer.values[row]]).index_select(2, columns)
                for layer in cache.layers
            ]

    def holds(self, openings: Sequence[Ids]) -> bool:
        return all(opening in self._layers for opening in openings)

    def fill(self, cache: Any, openings: Sequence[Ids]) -> None:
        """Give an empty cache a row for each opening, padded on the left."""
        kept, self._layers = {each: self._layers[each] for each in openings}, {}
        width = max(map(len, openings))
        for number in range(len(kept[openings[0]])):
            layer = {ids: layers.pop(0) for ids, layers in kept.items()}
            rows = [pad(layer[ids], (0, 0, width - len(ids), 0)) for ids in openings]
            cache.update(*torch.stack(rows, dim=1), number)
