"""The record of what a model's weights were trained on: a key of 8 bytes for each problem."""

import json
from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.environment import Environment
from gym_core.contracts.rollout import Request, prompt_of, task_of
from gym_core.errors import InputError
from gym_core.problems.rows import question_key, question_keys

FORMAT = 1
_FILE = "gym_core_trained.json"


class Trained:
    def __init__(self, text: str = "") -> None:
        self._keys = array("q", b64decode(text))
        self.before = set(self._keys)
        """The keys that it had when it was read. Later ones were drawn around the held-out set."""

    @classmethod
    def of_model(cls, model: str | None) -> "Trained":
        """Read the record in a model's folder. A model from elsewhere has an empty one."""
        if not (model and (file := Path(model, _FILE).expanduser()).is_file()):
            return cls()
        try:
            if (stored := json.loads(file.read_bytes()))["format"] != FORMAT:
                raise InputError(f"{file} is of a later format; upgrade gym-core")
            return cls(stored["trained"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{file} is damaged") from None

    def add(self, keys: Iterable[int]) -> None:
        self._keys.extend(keys)

    def __str__(self) -> str:
        return b64encode(self._keys).decode()

    def write_beside(self, model: Path) -> None:
        """Keep the record in a model's folder, with the weights that it is about."""
        (model / _FILE).write_text(json.dumps({"format": FORMAT, "trained": str(self)}), "ascii")


def key_of(environment: Environment[Any, Any], request: Request) -> int:
    """Return the key under which a problem is recorded when it is trained on."""
    if not isinstance(environment, Dataset):
        # A simulator's first prompt may hide its problem, and may differ at each start.
        data = request.episode and request.episode.game.identity
        text = f"{type(environment).__name__} {data}" if data else prompt_of(request)
        return _exact_key(text, environment)
    if (row := task_of(request).params.get("row")) is None:
        return question_keys(environment, request.problem)[0]
    return int(environment.table.keys[row])


def aliases_of(environment: Environment[Any, Any], request: Request) -> tuple[int, ...]:
    """Return every key that the same question may have, as a row or as a generated problem."""
    if isinstance(environment, Dataset):
        exact = _exact_key(environment.asked(request.problem), environment)
        return exact, *question_keys(environment, request.problem)
    loose = question_key(prompt_of(request).removesuffix(environment.instruction))
    return key_of(environment, request), loose


def _exact_key(prompt: str, environment: Environment[Any, Any]) -> int:
    """Hash a prompt with its spacing, since `1 23` and `12 3` are two generated problems."""
    text = prompt.removesuffix(environment.instruction).rstrip()
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8, person=b"exact").digest()
    return int.from_bytes(digest, signed=True)
