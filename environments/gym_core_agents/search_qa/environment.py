import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

from gym_core import InputError, Unreadable, parse
from gym_core_agents.official import Split, WithOfficial, required
from gym_core_agents.search_qa.encyclopaedia import FACTS, Chain, Question, invent
from gym_core_agents.search_qa.researcher import Researcher
from gym_core_agents.search_qa.retrievers import SearchSettings, of_corpus, retriever_for
from gym_core_families.sheets import column_names
from gym_core_families.tables import FileSettings, records

_ANSWERS = ("golden_answers", "answers", "answer")
_FILES = {"train": ("train",), "validation": ("dev", "validation"), "test": ("test", "dev")}


class SearchQa(WithOfficial[Chain, Question]):
    """Answer a question by searching, as in Search-R1."""

    Settings = SearchSettings
    simulator = Researcher
    max_difficulty = 7

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.settings.corpus:  # now, since a worker's time is limited
            of_corpus(self.settings.corpus, self.settings.index)

    def params(self, difficulty: int) -> Chain:
        return Chain(hops=difficulty + 1, articles=36 + 12 * difficulty)

    def invent(self, params: Chain, rng: Random) -> Question:
        while True:
            question = invent(params, self.settings.distribution, rng)
            if params.hops == 1 or not self.is_cheap(question):
                return question

    def read(self, path: Path, split: Split) -> list[Question]:
        """Read a file whole or, of a folder like FlashRAG's or Search-R1's, the split's file."""
        file = FileSettings(path=str(path), split=self.settings.split)
        if path.is_dir():
            names = (f"{name}.{end}" for name in _FILES[split] for end in ("jsonl", "parquet"))
            file = FileSettings(path=str(required(path, *names)), split="all")
        return [_question(*each) for each in records(file, ("question", *_ANSWERS))]

    def cheap_answers(self, problem: Question) -> Iterator[tuple[str, str]]:
        if not problem.trail[1:]:
            return
        found = retriever_for(problem, self.settings)(problem.text, self.settings.passages)
        relation = problem.text.removeprefix("What is the name of the ").split()[0]
        for fact in FACTS.values():
            pattern = fact.format(relation=relation, name=r"\w+", value=r"(\w+)")
            if first := re.search(pattern, " ".join(each.text for each in found)):
                plan = f"<search>{problem.text}</search>\n<answer>{first[1]}</answer>"
                yield "one search, and the first fact of the kind that is asked for", plan


def _question(where: str, row: Mapping[str, Any] | InputError) -> Question:
    if isinstance(row, InputError):
        raise InputError(f"{where}: {row}")
    columns = column_names(tuple(row))
    text = str(row.get(columns.get("question", "")) or "").strip()
    golds = next((row[columns[name]] for name in _ANSWERS if name in columns), None)
    if isinstance(golds, str) and golds.startswith("["):  # a list, as a table's cell holds it
        with suppress(Unreadable):
            golds = parse.literal(golds)
    listed = golds if isinstance(golds, list | tuple) else [golds]
    answers = tuple(filter(None, (str(each).strip() for each in listed if each is not None)))
    if not (text and answers):
        raise InputError(f"{where}: a row needs a `question`, and `golden_answers` or an `answer`")
    return Question(text if text.endswith("?") else f"{text}?", answers)
