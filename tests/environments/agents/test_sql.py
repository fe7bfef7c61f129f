"""Each answer is worked out in Python, and each query by SQLite, so the two check each other."""

from pathlib import Path

import pytest

import gym_core
from gym_core import testing, tool_call

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT"
DOUBLING = ", ".join(
    f"t{n + 1} AS (SELECT * FROM t{n} UNION SELECT * FROM t{n})" for n in range(40)
)
PROBLEM = {
    "tables": [{"name": "t", "columns": ["a", "b"], "rows": [[1200, "x"], [34, "y"]]}],
    "question": "?",
    "answer": 1234,
    "query": "SELECT sum(a) FROM t",
}


@pytest.fixture
def episode():
    sql = gym_core.make("sql")
    return sql.episode(sql.load(PROBLEM))


@pytest.mark.parametrize("distribution", ["in", "out"])
def test_each_gold_query_gives_its_answer_and_the_expert_wins(distribution):
    sql = gym_core.make("sql", distribution=distribution)
    for index in range(80):
        problem = sql.problem(sql.task(index % 8, index=index))
        query, submit = sql.episode(problem).expert_actions()
        looked = sql.episode(problem).after(query)
        assert looked.observation == str(problem.answer)
        assert looked.after(submit).verdict().status == "correct"


def test_it_passes_the_check():
    testing.check("sql", problems=32, levels=[0, 6])


def test_the_two_distributions_share_no_table():
    def names(distribution):
        sql = gym_core.make("sql", distribution=distribution)
        return {t.name for n in range(40) for t in sql.problem(sql.task(index=n)).tables}

    assert names("in").isdisjoint(names("out"))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "UPDATE t SET a = 0",
        "DROP TABLE t",
        "CREATE TEMP TABLE t(a)",
        "SELECT 1; DELETE FROM t",
        "ATTACH 'made.db' AS m",
        "VACUUM INTO 'made.db'",
        "PRAGMA writable_schema = 1",
        "SELECT random()",
        "SELECT date('now')",
        "SELECT zeroblob(1e9)",
        f"{ENDLESS} count(*) FROM n",
        f"{ENDLESS} group_concat(i) FROM n",
        f"WITH t0 AS (SELECT 1), {DOUBLING} SELECT * FROM t40",
        "SELECT a + a AS a FROM (" * 14
        + "SELECT a + a + a + a + a + a AS a FROM (" * 14
        + "t"
        + ")" * 28,
        "SELECT '\0'",
        "SELECT " + "1 + " * 2000,
    ],
    ids=lambda query: ascii(query[-30:]),
)
def test_a_query_can_only_read_and_only_so_much(episode, query):
    refused = episode.after(tool_call("query", sql=query))
    assert refused.observation.startswith("Error: ")
    assert (
        refused.after(tool_call("query", sql="SELECT * FROM t")).observation == "1200 | x\n34 | y"
    )
    assert not Path("made.db").exists()


def test_a_long_result_is_cut_and_says_so(episode):
    seen = episode.after(tool_call("query", sql=f"{ENDLESS} i FROM n")).observation
    assert seen.split("\n") == [*map(str, range(1, 21)), "(and more)"]


@pytest.mark.parametrize(
    ("answer", "right"),
    [(1234, True), ("1,234", True), ("1234.0", True), ("1235", False), ("1234 or 1", False)],
)
def test_one_answer_is_submitted(episode, answer, right):
    reply = tool_call("submit", answer=answer) + tool_call("submit", answer="1234")
    assert episode.after(reply).verdict().correct == right
