"""A record's cells, as questions, answers and difficulties."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any, Literal, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

from gym_core import InputError, Row
from gym_core_data.tables import FileSettings, column_key, records

T = TypeVar("T")
_WORDS = {
    **dict.fromkeys(("very_easy", "trivial"), 0),
    **dict.fromkeys(("easy", "introductory", "beginner"), 1),
    **dict.fromkeys(("medium", "interview", "intermediate"), 2),
    "medium_hard": 3,
    **dict.fromkeys(("hard", "competition", "advanced"), 4),
    "very_hard": 5,
}
_LEVEL = re.compile(r"(?:level|grade|l)? ?([+-]?[0-9]{1,9}(?:[.,][0-9]+)?)", re.IGNORECASE)
_FAILED_CELL = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NUM!|REF!|VALUE!)|NaN|nan|N/A|n/a")
_WITH_COMMA = re.compile(r"[-−+]?(?:[0-9]{1,3}(?:[.\s][0-9]{3})++|[0-9]++)(?:,[0-9]++)?")
_THOUSANDS = re.compile(r"[-−+]?[1-9][0-9]{0,2},[0-9]{3}")


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


Question = str | tuple[Message, ...]


class ColumnSettings(FileSettings):
    question: str = Field("question", description="The column of text or chat messages.")
    level: str | None = Field(None, description="The column of difficulties, if there is one.")
    solution: str | None = Field(None, description="A column of solutions to imitate.")


class Cells:
    def __init__(self, record: Mapping[str, Any]) -> None:
        self._record = record

    def get(self, column: str) -> Any:
        """None if it is missing. A dot leads into a cell, as in `reward_model.ground_truth`."""
        if column in self._record:
            return self._record[column]
        head, dot, rest = column.partition(".")
        names = _names(tuple(self._record))
        if (name := names.get(_key(column))) is not None:
            return self._record[name]
        inner = structured(self._record.get(names.get(_key(head), head))) if dot else None
        return Cells(inner).get(rest) if isinstance(inner, Mapping) else None

    def has(self, column: str) -> bool:
        return self.get(column) is not None

    def required(self, column: str, setting: str) -> Any:
        value = self.get(column)
        if value is None and _key(column) not in _names(tuple(self._record)):
            found = ", ".join(repr(name)[:40] for name in list(self._paths(self._record))[:30])
            raise InputError(
                f"there is no column {column!r}; the columns are {found}. The setting "
                f"`{setting}` names it"
            )
        if value is None or (isinstance(value, str | list) and not (value and str(value).strip())):
            raise InputError(f"{column!r} is empty")
        return value

    @staticmethod
    def _paths(record: Mapping[str, Any]) -> Iterator[str]:
        for name, value in record.items():
            yield from [f"{name}.{k}" for k in value] if isinstance(value, Mapping) else [name]


_key = lru_cache(maxsize=64)(column_key)


@lru_cache(maxsize=16)
def _names(columns: tuple[str, ...]) -> dict[str, str]:
    return {column_key(name): name for name in columns}


def rows_of(
    settings: ColumnSettings, columns: list[str], make: Callable[[Cells], T]
) -> Iterator[Row[T]]:
    for where, record in records(settings, [settings.question, *columns]):
        try:
            cells = Cells(record)
            level = difficulty(cells.required(settings.level, "level")) if settings.level else 0
            yield Row(where, make(cells), level)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None


def structured(value: Any) -> Any:
    """A table's cell can hold a list or an object only as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def question(value: Any) -> Question:
    messages = structured(value) if isinstance(value, str) and '"role"' in value else value
    if not isinstance(messages, list):
        return text(value, "question")
    found = []
    for message in messages:
        role = message.get("role") if isinstance(message, Mapping) else None
        if role not in ("system", "user", "assistant"):
            raise InputError("each message needs a `role`: system, user or assistant")
        content = message.get("content")
        if isinstance(content, list) and all("text" in part for part in content):
            content = "".join(part["text"] for part in content)
        found.append(Message(role=role, content=text(content, "message")))
    if found and found[-1]["role"] == "assistant":  # a conversation that holds its own answer
        found.pop()
    if not found or found[-1]["role"] != "user":
        raise InputError("the messages must end with the user's")
    return found[0]["content"] if len(found) == 1 else tuple(found)


def text(value: Any, what: str) -> str:
    if isinstance(value, str):
        # JSON can hold half of a surrogate pair, which no tokenizer takes.
        return (value if value.isascii() else value.encode(errors="replace").decode()).strip()
    if isinstance(value, float) and isfinite(value):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    if isinstance(value, int | Decimal):
        return str(value)
    raise InputError(f"the {what} should be text or a number, not {value!r:.60}")


def with_point(gold: str, decimal: str | None) -> str:
    """A gold answer from a spreadsheet, whose `decimal` mark may be unknown."""
    if _FAILED_CELL.fullmatch(gold):
        raise InputError(f"the answer is {gold}, which stands for a missing value")
    if decimal == "point" or not _WITH_COMMA.fullmatch(gold):
        return gold
    if decimal == "comma":
        return re.sub(r"[.\s]", "", gold).replace(",", ".")
    if "," in gold and not _THOUSANDS.fullmatch(gold):
        raise InputError(
            f"the answer {gold[:40]} may be one number or two; set `decimal` to comma or point"
        )
    return gold


def difficulty(value: Any) -> float:
    if isinstance(value, int | float) and isfinite(value):
        return value
    written = text(value, "level")
    if found := _LEVEL.fullmatch(written):
        return float(found[1].replace(",", "."))
    if (word := column_key(written)) in _WORDS:
        return _WORDS[word]
    raise InputError(f"a level is a number, or a word from easy to hard, not {written[:40]!r}")


def last_text(question: Question) -> str:
    return question if isinstance(question, str) else question[-1]["content"]


def earlier(question: Question) -> list[dict[str, str]]:
    turns = () if isinstance(question, str) else question[:-1]
    return [{"role": each["role"], "content": each["content"]} for each in turns]
