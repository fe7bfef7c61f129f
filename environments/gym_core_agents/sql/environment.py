from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal, Self

from pydantic import Field

import gym_core
from gym_core import Environment, Params, Settings, Simulator, Unreadable, Verdict, parse, tool
from gym_core_agents.sql.database import Database, Table
from gym_core_agents.sql.questions import DEPTHS, THEMES, World


class Depth(Params):
    depth: int = Field(ge=0, lt=DEPTHS, description="From one lookup to joins with a subquery.")
    members: int = Field(ge=4, le=48, description="Rows of the middle table.")


class Themes(Settings):
    distribution: Literal["in", "out"] = Field("in", description="`out` has other schemas.")


@dataclass(frozen=True)
class Inquiry:
    tables: tuple[Table, ...]
    question: str
    answer: int | str
    query: str
    """One that gives the answer."""


class Analyst(Simulator[Inquiry]):
    _database: Database | None = None
    _given: str | None = None
    _has_looked = False

    def reset(self, problem: Inquiry) -> str:
        self._problem, self._database = problem, Database(problem.tables)
        return ""

    def goal(self) -> str:
        tables = ", ".join(table.outline for table in self._problem.tables)
        return f"Tables: {tables}.\n{self._problem.question}"

    def turns(self) -> int:
        return 8

    @tool
    def query(self, sql: str) -> str:
        """Run one SQLite SELECT."""
        assert self._database
        self._has_looked |= sql == self._problem.query
        return self._database.result(sql)

    @tool
    def submit(self, answer: str) -> str:
        """Give the final answer."""
        self._given, self.done = answer, True
        return "Submitted."

    def verdict(self) -> Verdict:
        given, wanted = self._given, self._problem.answer
        if given is None:
            return Verdict.wrong("no_answer", "no answer was submitted")
        if isinstance(wanted, str):
            return Verdict.exact(given.strip(" \n'\"*.").casefold() == wanted.casefold())
        try:
            return Verdict.exact(parse.number(given) == wanted)
        except Unreadable:
            return Verdict.exact(False)

    def actions(self) -> Iterator[str]:
        """List queries that explore the tables, whatever the question. Any other may be sent."""
        for table in self._problem.tables:
            yield gym_core.tool_call("query", sql=f"SELECT * FROM {table.name} LIMIT 5")
            yield gym_core.tool_call("query", sql=f"SELECT count(*) FROM {table.name}")
            for column in table.columns:
                for chosen in (f"max({column})", f"count(DISTINCT {column})"):
                    yield gym_core.tool_call("query", sql=f"SELECT {chosen} FROM {table.name}")

    def expert(self) -> str:
        if self._has_looked:
            return gym_core.tool_call("submit", answer=str(self._problem.answer))
        return gym_core.tool_call("query", sql=self._problem.query)

    def copy(self) -> Self:
        other = type(self)(self.settings)
        other.reset(self._problem)
        other._has_looked = self._has_looked
        return other

    def close(self) -> None:
        if self._database:
            self._database.close()


class Sql(Environment[Depth, Inquiry]):
    """Answer a question about a database, by querying it."""

    Settings = Themes
    simulator = Analyst
    max_difficulty = DEPTHS - 1

    def params(self, difficulty: int) -> Depth:
        return Depth(depth=difficulty, members=12 + 4 * difficulty)

    def generate(self, params: Depth, rng: Random) -> Inquiry:
        while True:
            world = World(rng.choice(THEMES[self.settings.distribution]), params.members, rng)
            text, query, answer = world.question(params.depth)
            if answer is not None:
                return Inquiry(world.tables(), text, answer, query)
