"""From a file's records to questions with gold answers, whatever its makers call the columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

import gym_core
from gym_core import InputError, Row, Rubric, ServiceSettings
from gym_core_data import columns, final_answers, graders, options, rubrics
from gym_core_data.columns import Cells, ColumnSettings, Question
from gym_core_data.decimals import DecimalMark
from gym_core_data.options import Convention, GoldIs, Layout, Options
from gym_core_families import tables
from gym_core_families.sheets import Typed, column_names

_QUESTIONS = ("question", "problem", "prompt", "messages")
_ANSWERS = ("answer", "final_answer", "answerkey", "correct_answer", "ground_truth", "answers")
_WEAKER_ANSWERS = ("solution", "label")
_VERL = ("prompt", "reward_model.ground_truth")
_FAILED_CELL = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)")
_NO_NUMBER = ("NaN", "nan", "N/A", "n/a")
_AMOUNT = r"[$€£]?[0-9]++(?:,[0-9]{3})*+(?:\.[0-9]++)?"
_AS_ACCOUNTANTS_WRITE = re.compile(rf"\((?![0-9]++,[0-9]{{3}}\)){_AMOUNT}\)|{_AMOUNT}-")
_PROSE = re.compile(r"(?:\b[A-Za-z]{2,} ){3}")
_MOST_ROWS = 0.9
_LOOKED_AT = 200


def _golds(value: Any) -> list[str]:
    """Return the gold answers in a cell, of which any one will do."""
    if isinstance(value, Mapping):  # as SQuAD and Search-R1 keep them
        value = value.get("text", value.get("target", value))
    parts = value if isinstance(value, list | tuple) else [value]
    if not (found := [gold for part in parts if (gold := columns.text(part, "answer"))]):
        raise InputError("the answer is empty")
    return found


def _as_stored(value: Any) -> str | tuple[str, ...]:
    try:
        golds = _golds(value)
    except InputError as error:
        raise ValueError(error.reason) from None
    return golds[0] if len(golds) == 1 else tuple(golds)


@dataclass(frozen=True)
class Item:
    question: Question
    answer: Annotated[
        str | tuple[str, ...], BeforeValidator(_as_stored), Field(exclude_if=lambda a: not a)
    ] = ()
    """The gold answer, or a worked solution that ends in it, or several of which any will do."""
    grader: Annotated[str, Field(exclude_if=lambda name: name == "math")] = "math"
    tolerance: Annotated[float, Field(ge=0, lt=1, exclude_if=lambda share: not share)] = 0.0
    solution: Annotated[str | None, Field(exclude_if=lambda text: not text)] = None
    options: Annotated[tuple[str, ...], Field(max_length=26, exclude_if=lambda o: not o)] = ()
    """Shown under the question, from A. The answer is then a letter."""
    shuffle: Annotated[bool, Field(exclude_if=lambda wanted: not wanted)] = False
    """Whether each draw of the row has its options in a new order."""
    rubric: Annotated[Rubric, Field(exclude_if=lambda rubric: not rubric)] = ()

    def __post_init__(self) -> None:
        if not (self.answer or self.rubric):
            raise ValueError("an answer is required")

    @property
    def golds(self) -> tuple[str, ...]:
        return (self.answer,) if isinstance(self.answer, str) else self.answer

    def shuffled(self, rng: Random) -> "Item":
        texts, golds = options.shuffled(self.options, self.golds, rng)
        return replace(self, options=texts, answer=_as_stored(golds))


class QuestionSettings(ColumnSettings):
    answer: str = Field("answer", description="The column of gold answers.")
    choices: str | tuple[str, ...] | None = Field(
        None, description='The column of options, or a column for each. With "", there are none.'
    )
    gold_is: GoldIs | None = Field(
        None, description="How a gold answer names its option, where the file leaves it in doubt."
    )
    grader: str = Field("math", description="math, number, exact, choice, judge, or your own.")
    judge: ServiceSettings | None = Field(
        None, exclude_if=lambda given: not given, description="The endpoint of `grader: judge`."
    )
    rubric: Rubric | None = Field(
        None,
        exclude_if=lambda given: not given,
        description="For the judge: a column, a text to rate by, or a list of criteria.",
    )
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
        name = name.strip().lower().replace("-", "_")
        if name not in (known := [*graders.BUILT_IN, "judge", *gym_core.graders()]):
            raise ValueError(
                f"unknown grader {name[:40]!r} (one of: {', '.join(known)}). Mark your own with "
                "@gym_core.grader, in a file under `plugins`"
            )
        return name

    @model_validator(mode="after")
    def _judge_with_its_grader(self) -> Self:
        if self.grader == "judge" and not self.judge:
            raise ValueError("`grader: judge` needs `judge: {url: …, model: …}`")
        if self.grader != "judge" and (self.judge or self.rubric):
            raise ValueError("`judge` and `rubric` go with `grader: judge`")
        return self

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        if key[0] == "judge":
            return ServiceSettings.may_change(key[1:])
        return key[0] in ("choices", "gold_is", "decimal") or super().may_change(key)


class QuestionFile:
    """One reading of a file. What no single row can tell is looked up when it is first needed."""

    def __init__(self, settings: QuestionSettings) -> None:
        self._settings, self._is_table = settings, tables.is_table(settings)
        self._wanted = [settings.question, settings.answer, *_VERL]
        if settings.question == "question":
            self._wanted += _QUESTIONS
        if settings.answer == "answer":
            self._wanted += [*_ANSWERS, *_WEAKER_ANSWERS]
        if settings.judge:
            self._wanted += rubrics.columns_for(settings.rubric)
        self._decimals = DecimalMark(
            settings.decimal or (None if self._is_table else "point"),
            partial(tables.separator, settings, self._wanted),
            lambda: (str(cells.get(self._columns(cells)[1])) for cells in self._records()),
        )

    def rows(self) -> Iterator[Row[Item] | InputError]:
        return columns.rows_of(self._settings, self._wanted, self._item)

    def unread_options(self) -> str | None:
        """Name a column whose lists the gold answers point into, and which no prompt shows."""
        sample = [cells for cells in islice(self._records(), _LOOKED_AT) if not self._shows(cells)]
        for column in sample[0].columns if sample else ():
            rows = []
            for cells in sample:
                with suppress(InputError):
                    asked, answered = self._columns(cells)
                    found = options.stored(cells, Layout("cell", (column,)))
                    question = str(cells.get(asked))
                    if column not in (asked, answered) and found:
                        unseen = not all(text in question for text in found.texts)
                        rows += [(self._stored_golds(cells, answered)[0], found)] * unseen
            convention = options.convention_of(rows, None)
            points = convention.gold_is != "text" and len({gold for gold, _ in rows}) > 1
            if points and convention.fit * len(rows) >= _MOST_ROWS * len(sample):
                return column
        return None

    def _shows(self, cells: Cells) -> bool:
        try:
            return bool(self._item(cells).options)
        except InputError:
            return True

    def _records(self) -> Iterator[Cells]:
        """Look through the file. Its faults are left for `rows` to name."""
        with suppress(InputError):
            found = tables.records(self._settings, self._wanted)
            yield from (Cells(record) for _, record in found if not isinstance(record, InputError))

    def _columns(self, cells: Cells) -> tuple[str, str]:
        """Return the columns of a record's question and of its gold answer."""
        asked, answered = self._settings.question, self._settings.answer
        if answered == "answer" and not cells.has("answer") and cells.has(_VERL[1]):
            return _VERL if asked == "question" and cells.has(_VERL[0]) else (asked, _VERL[1])
        return _usual_columns(cells.columns, asked, answered)

    def _item(self, cells: Cells) -> Item:
        settings, (asked, answered) = self._settings, self._columns(cells)
        question = columns.question(cells.required(asked, "question"))
        solution = settings.solution and cells.required(settings.solution, "solution")
        worked = columns.text(solution, "solution") if solution else None
        layout = self._layout(cells, asked)
        if layout and layout.kind == "letters" and not self._letters_are_options(layout):
            layout = None
        rubric = rubrics.of_row(cells, settings.rubric) if settings.judge else ()
        if layout and (found := options.stored(cells, layout)):
            golds = _golds(self._stored_golds(cells, answered))
            item = self._with_options(question, golds, found, layout)
            return replace(item, solution=worked, rubric=rubric)
        if settings.judge:
            reference = _reference(cells, answered, needed=not rubric)
            return Item(question, reference, "judge", solution=worked, rubric=rubric)
        golds = self._stored_golds(cells, answered)
        if answered != settings.answer and answered.casefold() == "solution":
            for text in _golds(golds):
                final = final_answers.final(text)
                if "\\boxed" in final or (final == text and _PROSE.search(text)):
                    raise InputError("the solution marks no final answer, as \\boxed{18} would")
        answer = _as_stored([self._open_gold(gold) for gold in golds])
        return Item(question, answer, settings.grader, settings.tolerance, worked)

    def _stored_golds(self, cells: Cells, column: str) -> list[Any]:
        """Return a row's gold answers, where a number is still a number."""
        value = cells.required(column, "answer")
        if self._is_table and isinstance(value, str):
            value = columns.printed_list(value.strip()) or value
        texts = _golds(value)
        if self._is_table and _FAILED_CELL.fullmatch(texts[0]):
            raise InputError(f"the answer is {texts[0]}, which stands for a missing value")
        parts = value if isinstance(value, list) else [value]
        return parts if len(parts) == len(texts) and not isinstance(value, Mapping) else texts

    def _open_gold(self, gold: Any) -> str:
        text = columns.text(gold, "answer")
        if self._settings.grader not in ("math", "number") or not isinstance(gold, str):
            return text
        if text in _NO_NUMBER or _FAILED_CELL.fullmatch(text):
            raise InputError(f"the answer is {text}, which stands for a missing value")
        if self._is_table and _AS_ACCOUNTANTS_WRITE.fullmatch(text):
            raise InputError(f"the answer {text} may be negative; write a minus before it, or none")
        return text if isinstance(gold, Typed) else self._decimals.with_point(text)

    def _layout(self, cells: Cells, asked: str) -> Layout | None:
        if self._settings.choices is None and isinstance(cells.get(asked), Mapping):
            return Layout("cell", (f"{asked}.choices",))
        return options.layout_of(cells.columns, self._settings.choices)

    def _letters_are_options(self, layout: Layout) -> bool:
        """Columns called a, b and c may as well hold the numbers of a sum."""
        convention = self._convention
        marked = convention.gold_is == "label" or layout.columns[0] == "A"
        return marked and convention.fit > 0.5

    def _with_options(
        self, question: Question, golds: Sequence[str], found: Options, layout: Layout
    ) -> Item:
        settings = self._settings
        if layout.kind == "wrong":
            texts, letters, shuffle = (golds[0], *found.texts), ["A"], True
        else:
            if rival := (convention := self._convention).rival:
                raise InputError(
                    f"the answers fit their options both as {convention.gold_is} and as {rival}, "
                    "so say which is meant",
                    ("settings", "gold_is"),
                )
            texts, shuffle = found.texts, convention.always_first
            letters = [convention.letter(gold, found) for gold in golds]
        answer = _as_stored(options.right_letters(letters, texts))
        grader = "choice" if settings.grader in graders.BUILT_IN else settings.grader
        if options.are_in(columns.last_text(question), texts):
            return Item(question, answer, grader, settings.tolerance)
        item = Item(question, answer, grader, settings.tolerance, None, texts, shuffle)
        return item.shuffled(Random(columns.last_text(question))) if shuffle else item

    @cached_property
    def _convention(self) -> Convention:
        def rows() -> Iterator[tuple[Any, Options]]:
            for cells in self._records():
                asked, answered = self._columns(cells)
                with suppress(InputError):  # the reading itself names that row
                    layout = self._layout(cells, asked)
                    if layout and (found := options.stored(cells, layout)):
                        gold = self._stored_golds(cells, answered)[0]
                        # In a spreadsheet, people count from 1 as often as from 0.
                        yield (str(gold) if self._is_table else gold), found

        return options.convention_of(rows(), self._settings.gold_is)


def _reference(cells: Cells, column: str, *, needed: bool) -> str | tuple[str, ...]:
    """Return a judge's gold answer. With a rubric it may be missing, but a named column may not."""
    empty = cells.get(column) is None or not str(cells.get(column)).strip()
    if empty and not needed and (column == "answer" or cells.names(column)):
        return ()
    return _as_stored(cells.required(column, "answer"))


@lru_cache(maxsize=16)
def _usual_columns(names: tuple[str, ...], asked: str, answered: str) -> tuple[str, str]:
    """Where a setting is left as it is, take the first of the usual names that the file has."""
    keys = column_names(names)
    if asked == "question":
        asked = next((keys[key] for key in _QUESTIONS if key in keys), asked)
    if answered == "answer":
        of_options = ("correct", "answer_index") if options.layout_of(names, None) else ()
        usual = (*_ANSWERS, *of_options, *_WEAKER_ANSWERS)
        answered = next((keys[key] for key in usual if key in keys), answered)
    return asked, answered
