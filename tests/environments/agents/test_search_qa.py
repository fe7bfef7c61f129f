import json
import re
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import gym_core
from mock_endpoint import serving

CORPUS = [
    {"id": "0", "contents": '"Tin"\nTin melts at 232 degrees.'},
    {"id": "1", "contents": '"Pavia"\nThe cathedral of Pavia was begun in 1488.'},
]
ROW = {"question": "who wrote it", "golden_answers": ["The Beatles", "John Winston Lennon"]}


def start(**settings):
    Path("data").mkdir()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([ROW]), "data/test.parquet")
    Path("corpus.jsonl").write_text("\ufeff" + "\r\n".join(map(json.dumps, CORPUS)))
    given = settings if "retriever" in settings else {"corpus": "corpus.jsonl", **settings}
    environment = gym_core.make("search_qa", path="data", **given)
    ((_, question),) = environment.benchmark()
    return environment.episode(question)


@pytest.mark.parametrize(
    ("answer", "exact", "f1"),
    [("beatles!", 1, 1), ("John Lennon", 0, 0.8), ("Beatles or Stones", 0, 0.5), ("the", 0, 0)],
)
def test_exact_match_and_f1_ignore_case_punctuation_and_articles(answer, exact, f1):
    verdict = (
        start()
        .after(f"<think><answer>no</answer></think>So: <answer> {answer} </answer>")
        .verdict()
    )
    assert (verdict.score, verdict.metrics["exact_match"]) == (exact, exact)
    assert verdict.metrics["f1"] == pytest.approx(f1)


def test_a_corpus_is_searched_and_what_follows_a_search_is_not_an_answer():
    episode = start()
    assert episode.prompt.endswith("Question: who wrote it?")
    after = episode.after(
        "<search>melting tin</search><information>x</information><answer>Beatles</answer>"
    )
    assert (
        after.observation
        == '<information>Doc 1(Title: "Tin") Tin melts at 232 degrees.</information>'
    )
    assert not after.over
    assert after.after("<search>" * 12_000).refusal


def test_a_retriever_is_asked_as_search_r1_does_and_its_failure_is_no_reward():
    def retrieve(body, number):
        found = {"result": [[{"document": CORPUS[1], "score": 1.0}]]}
        return found if number == 2 else (500, {}, {})

    with serving(retrieve) as server:
        after = start(retriever=server.url).after("<search>Pavia</search>")
        assert "begun in 1488" in after.observation
        asked = [server.seen[1][key] for key in ("path", "queries", "topk", "return_scores")]
        assert asked == ["/v1/retrieve", ["Pavia"], 3, True]
        assert after.after("<search>Pavia</search>").verdict().status == "error"


def test_a_row_with_no_answer_is_named():
    Path("q.csv").write_text("Question,Answer\nWho?,Ann\nWhen?,\n")
    with pytest.raises(gym_core.InputError, match=r"q\.csv, line 3"):
        list(gym_core.make("search_qa", path="q.csv", retriever="http://127.0.0.1:1").benchmark())


@pytest.mark.parametrize("level", [0, 3, 7])
def test_following_the_questions_words_through_the_articles_gives_the_answer(level):
    environment = gym_core.make("search_qa")
    sample = environment.sample(level)
    text = " ".join(each.text for each in sample.problem.articles)
    *relations, name = sample.problem.text.removeprefix("What is the name of ")[:-1].split(" of ")
    for relation in reversed(relations):
        (name,) = re.findall(rf"{relation} of {name} is (\w+)", text, re.IGNORECASE)
    assert (len(relations), (name,)) == (level + 1, sample.problem.answers)
    assert environment.score(sample.problem, sample.reference).correct
