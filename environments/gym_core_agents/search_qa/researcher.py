"""One episode of searching, in Search-R1's tags, and the grading of its answer."""

import re
import string
from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import Self

from gym_core import DeadEnd, Illegal, Simulator, Verdict
from gym_core_agents.search import MAX_QUERY_CHARS, check_query
from gym_core_agents.search_qa.encyclopaedia import Article, Question
from gym_core_agents.search_qa.retrievers import retriever_for

_ACTION = re.compile(r"<(search|answer)>([^<]*+)</\1>")
_FORM = "write <search>query</search>, or give the final answer as <answer>a few words</answer>"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NAME = re.compile(r"\b[A-Z][a-z]{4,}")
_PASSAGE_CHARS, _SUMMARY_CHARS = 4000, 300
_SEARCHES, _SPARE_SEARCHES = 6, 3


def words(answer: str) -> list[str]:
    """Return an answer's words, without case, punctuation or articles."""
    return _ARTICLES.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def f1(given: list[str], gold: list[str]) -> float:
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold)) if shared else 0.0


class Researcher(Simulator[Question]):
    """Its state is immutable values alone, so a shallow copy shares nothing that changes."""

    whole_replies = True
    _found: tuple[Article, ...] = ()
    _read: tuple[Article, ...] = ()
    _searched = False
    _given = ""

    def reset(self, problem: Question) -> str:
        self._question, self._retrieve = problem, retriever_for(problem, self.settings)
        return f"Question: {problem.text}"

    def goal(self) -> str:
        return f"Answer the question, by searching an encyclopaedia. In each reply, {_FORM}."

    def turns(self) -> int:
        hops = len(self._question.trail)
        return 1 + (hops + _SPARE_SEARCHES if hops else _SEARCHES)

    def step(self, action: str) -> str:
        """Take the first action, since what a model writes after a search is its own invention."""
        if not (found := _ACTION.search(action)) or not (text := found[2].strip()):
            raise Illegal(_FORM)
        if found[1] == "answer":
            self._given, self.done = text, True
            return "Your answer is recorded."
        check_query(text)  # a server is asked without our index
        self._found = tuple(self._retrieve(text, self.settings.passages))
        self._read, self._searched = (*self._read, *self._found), True
        passages = (
            f"Doc {number}(Title: {each.title}) {each.text}"[:_PASSAGE_CHARS]
            for number, each in enumerate(self._found, 1)
        )
        return "<information>{}</information>".format("\n".join(passages).strip())

    def verdict(self) -> Verdict:
        given, golds = words(self._given), [*map(words, self._question.answers)]
        if not given:  # a gold such as "The" or "!!!" has no words, and junk must not match it
            exact = self._given.casefold() in map(str.casefold, self._question.answers)
        else:
            exact = given in golds
        if self.done and exact:
            return Verdict("correct", 1, metrics={"exact_match": 1, "f1": 1})
        metrics = {"exact_match": 0, "f1": max(f1(given, gold) for gold in golds)}
        score = min(metrics["f1"], 0.99) * self.settings.partial_credit  # the order may be wrong
        if not self.done:
            return Verdict("wrong", 0, ("no_answer",), "no answer was given", metrics)
        return Verdict("wrong", score, ("answer",), "it matches no gold answer", metrics)

    def actions(self) -> Iterator[str]:
        """List a search and an answer for each name in sight. Any other may be sent."""
        yield f"<search>{self._query()}</search>"
        if self._question.articles:
            text = " ".join([self._question.text, *(each.text for each in self._read)])
            names = _NAME.findall(text)
        else:
            names = [each.title.strip('"') for each in self._read]
        for name in dict.fromkeys(each for each in names if each and "<" not in each):
            yield from (f"<search>{name}</search>", f"<answer>{name}</answer>")

    def expert(self) -> str:
        """Look up each article of the trail. With no trail, search the question once."""
        titles = {each.title for each in self._read}
        if unread := [title for title in self._question.trail if title not in titles]:
            return f"<search>{unread[0]}</search>"
        if not self._searched:
            return f"<search>{self._query()}</search>"
        if not (sayable := [each for each in self._question.answers if "<" not in each]):
            raise DeadEnd("no gold answer can stand between tags")
        return f"<answer>{sayable[0]}</answer>"

    def summary(self) -> str:
        if not self._found:
            return "The search found nothing." if self._searched else "Nothing is searched yet."
        return f"The best passage says: {self._found[0].text[:_SUMMARY_CHARS]}"

    def unseen(self) -> Iterator[tuple[str, ...]]:
        seen = " ".join([self._question.text, *(each.text for each in self._read)]).lower()
        hidden = (*self._question.trail, *self._question.answers)
        return ((each,) for each in hidden if each.lower() not in seen)

    def copy(self) -> Self:
        return copy(self)

    def _query(self) -> str:
        return self._question.text.replace("<", " ")[:MAX_QUERY_CHARS]
