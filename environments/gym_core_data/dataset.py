"""The `dataset` environment: questions with gold answers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from gym_core import Dataset, InputError, Judge, Row, Unreadable, Verdict, parse
from gym_core_data import columns, final_answers, graders, options
from gym_core_data.graders import plugin
from gym_core_data.questions import Item, QuestionFile, QuestionSettings

_FOR_OPTIONS = "Put the letter of the right option in <answer></answer> tags."
_LAST_SENTENCE = re.compile(r"(?<=[.?!$\]\n])\s++(?=[A-Z][^0-9\n.?!]*+[.!]?[\"']?\Z)")


class Questions(Dataset[Item]):
    """Questions with gold answers, from your file."""

    Settings = QuestionSettings
    settings: QuestionSettings
    _judge: Judge | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.settings.instruction is not None:
            self.instruction = self.settings.instruction
        if isinstance(self.settings, QuestionSettings):  # a published set has its own
            self._judge = Judge(self.settings.judge) if self.settings.judge else None
            self.waits_to_verify = bool(self._judge) or plugin.waits(self.settings.grader)

    def read(self) -> Iterator[Row[Item] | InputError]:
        return QuestionFile(self.settings).rows()

    def generate(self, params: Any, rng: Random) -> Item:
        item = super().generate(params, rng)
        return replace(item.shuffled(rng), shuffle=False) if item.shuffle else item

    def prompt(self, problem: Item) -> str:
        text = columns.last_text(problem.question) + options.listed(problem.options)
        return normalize("NFC", text).replace("\xa0", " ")  # as it would have been typed

    def context(self, problem: Item) -> list[dict[str, str]]:
        return columns.earlier(problem.question)

    def instruction_for(self, problem: Item) -> str:
        if self.settings.instruction is not None:
            return self.instruction
        if problem.grader == "judge" or final_answers.asks_for_a_form(self._told(problem)):
            return ""
        return _FOR_OPTIONS if problem.options else self.instruction

    def asked(self, problem: Item) -> str:
        """Return the bare question, and of its options the right one, whatever the others are."""
        question = _without_template(columns.last_text(problem.question))
        by_letter = zip(ascii_uppercase, problem.options, strict=False)
        right = {text for letter, text in by_letter if letter in "".join(problem.golds)}
        return "\n".join([question, *sorted(right)])

    def identity(self, data: Any) -> Any:
        """Give several gold answers as one text, which is what stored digests are made of."""
        several = isinstance(data.get("answer"), list)
        return {**data, "answer": ", ".join(data["answer"])} if several else data

    def extract(self, response: str) -> str:
        return final_answers.answer_in(response, self.instruction)

    def answer_in(self, problem: Item, response: str) -> str:
        if problem.grader != "judge":
            return final_answers.answer_in(response, self._told(problem))
        if not (said := parse.outside_reasoning(response).strip()):
            raise Unreadable("the reply says nothing outside its reasoning")
        return said

    def verify(self, problem: Item, answer: str) -> Verdict:
        if problem.grader == "judge":
            if not self._judge:
                raise InputError("this problem needs the settings `grader: judge` and `judge`")
            asked: Any = self.prompt(problem)
            if earlier := self.context(problem):
                asked = [*earlier, {"role": "user", "content": asked}]
            return self._judge.verdict(asked, answer, problem.rubric, problem.answer)
        return graders.grade(
            _grader(problem),
            answer,
            problem.golds,
            question=columns.last_text(problem.question),
            options=problem.options,
            tolerance=problem.tolerance,
        )

    def seconds_to_verify(self, problem: Item) -> float:
        return graders.seconds_to_load(_grader(problem))

    def solve(self, problem: Item) -> str | None:
        return final_answers.final(problem.golds[0]) if problem.golds else None

    def worked(self, problem: Item) -> str | None:
        if problem.grader == "judge":
            return problem.solution or next(iter(problem.golds), None)
        gold, text, told = (
            final_answers.final(problem.golds[0]),
            problem.solution or problem.golds[0],
            self._told(problem),
        )
        working = "" if text.strip() == gold else final_answers.before_mark(text)
        if working and self.settings.instruction is not None and final_answers.final(text) == gold:
            return text  # it is marked as the prompt asks, if the user has seen to that
        if not (working or final_answers.asks_for_a_form(told)):
            return None
        return f"{working}\n{_marked(gold, told)}".lstrip()

    def flaw(self, problem: Item) -> str | None:
        question = columns.last_text(problem.question)
        flaws = (
            graders.flaw(_grader(problem), gold, question=question, options=problem.options)
            for gold in problem.golds
        )
        return next(filter(None, flaws), None)

    def unshown_options(self) -> str | None:
        column = QuestionFile(self.settings).unread_options()
        return column and f"they seem to be in the column {column!r}: set `choices` to that"

    def _told(self, problem: Item) -> str:
        """Return all the text that may tell the model how to mark its answer."""
        earlier = [each["content"] for each in self.context(problem) if each["role"] != "assistant"]
        own = self.settings.instruction or ""
        return "\n".join([*earlier, columns.last_text(problem.question), own])


def _grader(problem: Item) -> str:
    return "choice" if problem.options and problem.grader == "math" else problem.grader


def _marked(gold: str, prompt: str) -> str:
    """Write an answer in the form that the prompt asks for, and otherwise in tags."""
    if "<answer>" in prompt or not final_answers.asks_for_a_form(prompt):
        return f"<answer>{gold}</answer>"
    boxed = f"\\boxed{{{gold}}}" if re.search(r"(?<!need to use a )\\boxed", prompt) else None
    if not final_answers.asks_for_a_form(re.sub(r"\\boxed|####", "", prompt)):
        return boxed or f"#### {gold}"
    if re.search(r"answer is \(", prompt, re.IGNORECASE):
        return f"The answer is ({gold})"
    label = (
        "The answer is" if re.search("[\"'“]the answer is", prompt, re.IGNORECASE) else "Answer:"
    )
    return f"{label} {boxed or gold}"


def _without_template(question: str) -> str:
    """Take off the paragraphs around a question, or the sentence after it, that ask for a form."""
    if "nswer" not in question and "\\boxed" not in question:
        return question
    first, *inner = question.split("\n\n")
    if inner[1:] and all(map(final_answers.asks_for_a_form, (first, inner[-1]))):
        return "\n\n".join(inner[:-1])
    bare, *last = _LAST_SENTENCE.split(question, maxsplit=1)
    return bare if last and final_answers.asks_for_a_form(last[0]) else question
