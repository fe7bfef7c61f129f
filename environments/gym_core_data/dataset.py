"""The `dataset` environment: questions with gold answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

import gym_core
from gym_core import Dataset, InputError, Row, Unreadable, Verdict, parse
from gym_core_data import columns, final_answers, graders
from gym_core_data.columns import Cells, ColumnSettings, Question
from gym_core_data.tables import is_table

_BUILT_IN = ("math", "number", "exact", "choice")
_VERL = ("prompt", "reward_model.ground_truth")


def _gold(value: Any) -> Any:
    """A list is one answer of several parts."""
    try:
        parts = value if isinstance(value, list) else [value]
        return ", ".join(columns.text(part, "answer") for part in parts)
    except InputError as error:
        raise ValueError(error.reason) from None


@dataclass(frozen=True)
class Item:
    question: Question
    answer: Annotated[str, BeforeValidator(_gold), Field(min_length=1)]
    """The gold answer, or a worked solution that ends in it."""
    grader: Annotated[str, Field(exclude_if=lambda name: name == "math")] = "math"
    tolerance: Annotated[float, Field(ge=0, lt=1, exclude_if=lambda share: not share)] = 0.0
    solution: Annotated[str | None, Field(exclude_if=lambda text: not text)] = None


class QuestionSettings(ColumnSettings):
    answer: str = Field("answer", description="The column of gold answers.")
    grader: str = Field("math", description="math, number, exact, choice, or a plugin's function.")
    tolerance: float = Field(
        0.0, ge=0, lt=1, description="The relative error that a number may have."
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark of the gold answers, where a table leaves it in doubt."
    )
    instruction: str | None = Field(
        None, description="Follows each question, in place of the one that asks for <answer> tags."
    )

    @field_validator("grader")
    @classmethod
    def _known(cls, name: str) -> str:
        name, known = name.strip().lower().replace("-", "_"), [*_BUILT_IN, *gym_core.graders()]
        if name not in known:
            raise ValueError(
                f"unknown grader {name[:40]!r} (one of: {', '.join(known)}). Mark your own with "
                "@gym_core.grader, in a file under `plugins`"
            )
        return name


class Questions(Dataset[Item]):
    """Questions with gold answers, from your file."""

    Settings = QuestionSettings
    settings: QuestionSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.settings.instruction is not None:
            self.instruction = self.settings.instruction

    def read(self) -> Iterator[Row[Item]]:
        settings = self.settings
        usual = (settings.question, settings.answer) == ("question", "answer")
        decimal = settings.decimal or (None if is_table(settings) else "point")

        def item(cells: Cells) -> Item:
            in_verls = usual and not cells.has("answer") and cells.has(_VERL[1])
            asked, answered = _VERL if in_verls else (settings.question, settings.answer)
            question = columns.question(cells.required(asked, "question"))
            try:
                answer = _gold(cells.required(answered, "answer"))
            except ValueError as error:
                raise InputError(str(error)) from None
            if settings.grader in ("math", "number") and isinstance(cells.get(answered), str):
                answer = columns.with_point(answer, decimal)
            solution = settings.solution and cells.required(settings.solution, "solution")
            worked = columns.text(solution, "solution") if solution else None
            return Item(question, answer, settings.grader, settings.tolerance, worked)

        return columns.rows_of(settings, [settings.answer, *_VERL], item)

    def prompt(self, problem: Item) -> str:
        return columns.last_text(problem.question)

    def context(self, problem: Item) -> list[dict[str, str]]:
        return columns.earlier(problem.question)

    def extract(self, response: str) -> str:
        """Also boxes that list an answer's parts, and the last line after `####`."""
        text = parse.outside_reasoning(response)
        if "</answer>" in text:
            tagged = text[text.rfind("<answer>") : text.rfind("</answer>")]
            return (
                tagged.count("\\boxed") > 1 and final_answers.in_boxes(tagged)
            ) or super().extract(response)
        marked = final_answers.in_boxes(text) or final_answers.after_mark(text)
        return super().extract(f"<answer>{marked}</answer>" if marked else response)

    def verify(self, problem: Item, answer: str) -> Verdict:
        gold = final_answers.final(problem.answer)
        if problem.grader in ("math", "number"):
            verdict: Verdict = getattr(graders, problem.grader)(answer, gold, problem.tolerance)
            return verdict
        if problem.grader == "choice":
            return graders.choice(answer, gold)
        if problem.grader == "exact":  # the gold has lost the decoration that an answer loses
            return graders.exact(self._bare(answer), self._bare(gold))
        if not (function := gym_core.graders().get(problem.grader)):
            raise InputError(f"no plugin offers the grader {problem.grader[:40]!r}")
        return _verdict_of(function(answer, gold))

    def solve(self, problem: Item) -> str:
        return final_answers.final(problem.answer)

    def worked(self, problem: Item) -> str | None:
        gold, text = self.solve(problem), problem.solution or problem.answer
        if text.strip() == gold:
            return None
        if self.settings.instruction is not None and final_answers.final(text) == gold:
            return text  # it is marked as the prompt asks, if the user has seen to that
        return f"{final_answers.before_mark(text)}\n<answer>{gold}</answer>".lstrip()

    def flaw(self, problem: Item) -> str | None:
        flaw = {
            "choice": graders.choice_flaw,
            "math": graders.math_flaw,
            "number": graders.math_flaw,
        }
        return flaw.get(problem.grader, lambda gold: None)(self.solve(problem))

    def _bare(self, text: str) -> str:
        try:
            return super().extract(f"<answer>{text}</answer>")
        except Unreadable:
            return text


def _verdict_of(result: Any) -> Verdict:
    if isinstance(result, Verdict):
        return result
    if isinstance(result, str) or not 0 <= (score := float(result)) <= 1:
        raise ValueError(
            f"a grader gives a bool, a score from 0 to 1 or a Verdict, not {result!r:.40}"
        )
    return (
        Verdict.correct() if score == 1 else Verdict.wrong("value", "not the right answer", score)
    )
