"""A record's cells, as questions, answers and difficulties."""

import json
import re
from ast import literal_eval
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any, Literal, TypeVar
from warnings import catch_warnings

from pydantic import Field
from typing_extensions import TypedDict

from gym_core import InputError, Row
from gym_core_families.sheets import column_key, column_names
from gym_core_families.tables import FileSettings, records

T = TypeVar("T")
_WORDS = {
    **dict.fromkeys(("very_easy", "trivial"), 0),
    **dict.fromkeys(("easy", "introductory", "beginner"), 1),
    **dict.fromkeys(("medium", "interview", "intermediate"), 2),
    "medium_hard": 3,
    **dict.fromkeys(("hard", "competition", "advanced"), 4),
    "very_hard": 5,
}
_LEVEL = re.compile(
    r"(?:level|grade|l)? ?([+-]?[0-9]{1,9}(?:[.,][0-9]+)?(?:e[+-]?[0-9]{1,2})?)", re.IGNORECASE
)
_NO_LEVEL = re.compile(r"(?:level ?)?\?*|-|n/?a|nan|none|null|un(?:known|rated).*", re.IGNORECASE)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED.pattern})\s*+,?\s*+)++\]")
_BAD_ONE_IN = 20
_BAD_AT_THE_START = 1000


class Incomplete(InputError):
    """A row lacks something by its makers' design, so it is left out and is no sign of damage."""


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

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._record)

    def get(self, column: str) -> Any:
        """None if it is missing. A dot leads into a cell, as in `reward_model.ground_truth`."""
        if column in self._record:
            return self._record[column]
        head, dot, rest = column.partition(".")
        names = column_names(tuple(self._record))
        if (name := names.get(_key(column))) is not None:
            return self._record[name]
        inner = structured(self._record.get(names.get(_key(head), head))) if dot else None
        return Cells(inner).get(rest) if isinstance(inner, Mapping) else None

    def has(self, column: str) -> bool:
        return self.get(column) is not None

    def names(self, column: str) -> bool:
        """Say whether the record has this column, even with nothing in it."""
        return _key(column) in column_names(tuple(self._record))

    def first(self, *columns: str) -> str | None:
        """Return the name of the first of these columns that has a value."""
        return next(filter(self.has, columns), None)

    def required(self, column: str, setting: str) -> Any:
        value = self.get(column)
        if value is None and not self.names(column):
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


_key = lru_cache(maxsize=256)(column_key)


def rows_of(
    settings: ColumnSettings, columns: list[str], make: Callable[[Cells], T]
) -> Iterator[Row[T] | InputError]:
    """Yield each record's row, or the error for which it is left out. Many errors stop the read.

    So does one that has a key, since that blames a setting and not the row.
    """
    good, bad, first = 0, 0, ""
    for where, record in records(settings, [settings.question, *columns]):
        try:
            if isinstance(record, InputError):
                raise record
            cells = Cells(record)
            level = _level(cells, settings.level) if settings.level else 0
            row = Row(where, make(cells), level)
        except InputError as error:
            placed = InputError(f"{where}: {error.reason}", error.key)
            if error.key:
                raise placed from None
            if not isinstance(error, Incomplete):
                bad, first = bad + 1, first or placed.reason
            if not good and bad > max(_BAD_AT_THE_START, settings.bad_rows or 0):
                break
            yield placed
        else:
            good += 1
            yield row
    if bad and not good:
        raise InputError(first)
    total = good + bad
    few = max(total // _BAD_ONE_IN, min(3, total // 5))
    if bad > (few if settings.bad_rows is None else settings.bad_rows):
        raise InputError(
            f"{first}. With {bad:,} of {total:,} rows bad, the file is refused; the setting "
            f"`bad_rows: {bad}` leaves them out"
        )


def _level(cells: Cells, column: str) -> float:
    if cells.get(column) in (None, "") and cells.names(column):
        raise Incomplete(f"{column!r} is empty")
    return difficulty(cells.required(column, "level"))


def printed_list(value: str) -> list[str] | None:
    """Read a list of texts that JSON, Python or NumPy printed into a cell."""
    if not _PRINTED_LIST.fullmatch(value):
        return None
    if isinstance(parsed := structured(value), list):
        return parsed
    try:
        with catch_warnings(action="ignore"):  # LaTeX is full of what Python calls bad escapes
            return [literal_eval(each) for each in _QUOTED.findall(value)]
    except (SyntaxError, ValueError):
        return None


def structured(value: Any) -> Any:
    """A table's cell can hold a list or an object only as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def question(value: Any) -> Question:
    if isinstance(value, Mapping) and "stem" in value:  # ARC keeps the options beside it
        value = value["stem"]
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


def difficulty(value: Any) -> float:
    if isinstance(value, int | float) and isfinite(value):
        return value
    written = "nan" if isinstance(value, float) else text(value, "level")
    if _NO_LEVEL.fullmatch(written):
        raise Incomplete(f"its level is not known: {written[:40]!r}")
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
