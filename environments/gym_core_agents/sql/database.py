"""A problem's tables in SQLite, where a query can only read, and only do so much work."""

import sqlite3
from dataclasses import dataclass
from itertools import count
from threading import Lock
from time import monotonic

from gym_core import Illegal

MAX_ROWS, MAX_RESULT_CHARS, MAX_QUERY_CHARS = 20, 2000, 4000
_MAX_VALUE_BYTES = 1000
_STEPS_BETWEEN_LOOKS, _MOST_LOOKS, _MOST_SECONDS = 100, 3000, 2
# Nested subqueries can double a query at each level, before any step is counted. Only a limit on
# memory stops that. It is for the whole process, so queries take turns.
_HEAP_BYTES = 2**28
_ONE_AT_A_TIME = Lock()
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
# None of these reads the clock, the system's randomness or a file.
_FUNCTIONS = frozenset(
    """
    abs avg ceil ceiling coalesce concat count cume_dist dense_rank first_value floor glob
    group_concat ifnull iif instr lag last_value lead length like lower ltrim max min mod nth_value
    ntile nullif percent_rank pow power rank replace round row_number rtrim sign sqrt string_agg
    substr substring sum total trim typeof upper
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: tuple[tuple[int | str, ...], ...]

    def __post_init__(self) -> None:
        if not all(each.isidentifier() for each in (self.name, *self.columns)) or not self.columns:
            raise ValueError("a table and each of its columns need a plain name")
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"each row of {self.name} needs {len(self.columns)} values")

    @property
    def outline(self) -> str:
        return f"{self.name}({', '.join(self.columns)})"


class Database:
    def __init__(self, tables: tuple[Table, ...]) -> None:
        with _ONE_AT_A_TIME:
            self._open(tables)

    def _open(self, tables: tuple[Table, ...]) -> None:
        self._connection = connection = sqlite3.connect(":memory:", check_same_thread=False)
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute(f"PRAGMA hard_heap_limit = {_HEAP_BYTES}")
        for table in tables:
            first = table.rows[0] if table.rows else table.columns
            kinds = ("INTEGER" if isinstance(value, int) else "TEXT" for value in first)
            columns = ", ".join(
                f'"{n}" {kind}' for n, kind in zip(table.columns, kinds, strict=True)
            )
            connection.execute(f'CREATE TABLE "{table.name}"({columns})')
            places = ", ".join("?" * len(table.columns))
            connection.executemany(f'INSERT INTO "{table.name}" VALUES ({places})', table.rows)
        connection.commit()
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 100)
        connection.set_authorizer(_allows)

    def result(self, query: str) -> str:
        """A row on each line. Raises `Illegal`, with SQLite's own reason."""
        if len(query) > MAX_QUERY_CHARS:
            raise Illegal(f"a query has at most {MAX_QUERY_CHARS:,} characters")
        try:
            with _ONE_AT_A_TIME:
                looks, deadline = count(), monotonic() + _MOST_SECONDS
                self._connection.set_progress_handler(
                    lambda: next(looks) > _MOST_LOOKS or monotonic() > deadline,
                    _STEPS_BETWEEN_LOOKS,
                )
                rows = self._connection.execute(query).fetchmany(MAX_ROWS + 1)
        except MemoryError:
            raise Illegal("the query needs too much memory") from None
        except (sqlite3.Error, ValueError) as error:
            reason = "the query takes too long" if str(error) == "interrupted" else str(error)
            raise Illegal(reason[:200].removesuffix(".")) from None
        lines = [" | ".join("NULL" if v is None else str(v) for v in row) for row in rows]
        text = "\n".join(lines[:MAX_ROWS]) if rows else "(no rows)"
        cut = len(rows) > MAX_ROWS or len(text) > MAX_RESULT_CHARS
        return text[:MAX_RESULT_CHARS] + "\n(and more)" * cut

    def close(self) -> None:
        self._connection.close()


def _allows(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    allowed = action in _READING or (action == sqlite3.SQLITE_FUNCTION and second in _FUNCTIONS)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
