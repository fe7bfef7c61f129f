"""The five outside benchmarks of RLVE (arXiv 2511.07317), read from the user's checkout."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from gym_core import InputError, Row, Verdict
from gym_core_data import columns, graders
from gym_core_data.columns import Cells, ColumnSettings
from gym_core_data.dataset import Questions
from gym_core_data.questions import Item
from gym_core_families.paths import RLVE_VARIABLE, CheckoutSettings

_DECIMAL = re.compile(r"[+-]?[0-9]{1,100}(?:\.[0-9]{1,100})?")


class BenchmarkSettings(CheckoutSettings):
    instruction: str = Field("", description="Follows each question. RLVE adds none.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] == "path"


class _Published(Questions):
    Settings = BenchmarkSettings  # type: ignore[assignment]
    settings: Any
    file: ClassVar[str]
    sampling = {"samples": 4, "temperature": 0.6, "top_p": 0.95}  # noqa: RUF012

    def read(self) -> Iterator[Row[Item] | InputError]:
        path = Path(self.settings.path or "", "data/BENCHMARKS", self.file)
        if not (self.settings.path and path.is_file()):
            raise InputError(
                f"{self.id} needs data/BENCHMARKS/{self.file} of a checkout: git clone "
                f"https://github.com/Zhiyuan-Zeng/RLVE, and name its folder in {RLVE_VARIABLE} or "
                "in the setting `path`"
            )

        def item(cells: Cells) -> Item:
            question, gold = (cells.required(n, "path") for n in ("user_prompt", "ground_truth"))
            return Item(str(question), str(gold))

        file = ColumnSettings(path=str(path), question="user_prompt", bad_rows=0)
        return columns.rows_of(file, [], item)

    def unshown_options(self) -> None:
        return None


class Aime24(_Published):
    file = "AIME/AIME24.json"
    sampling = {**_Published.sampling, "samples": 64}  # noqa: RUF012


class Aime25(Aime24):
    file = "AIME/AIME25.json"


class OlympiadBench(_Published):
    file = "OlympiadBench/olympiad_bench.json"


class Omega500(_Published):
    file = "Omega-500/omega-500.json"


class Bbeh(_Published):
    file = "BIG-Bench_Extra_Hard/bbeh.json"

    def verify(self, problem: Item, answer: str) -> Verdict:
        return Verdict.exact(_loosely(answer) == _loosely(problem.golds[0]))

    def flaw(self, problem: Item) -> None:
        return None


def _loosely(text: str) -> str | Fraction:
    """Return a BBEH answer without its brackets and apostrophes, and a number as its value."""
    text = graders.plain(text).replace(", ", ",").replace("'", "").removesuffix("?")
    if re.fullmatch(r"\(.\)|\[.*\]", text):
        text = text[1:-1]
    return Fraction(text) if _DECIMAL.fullmatch(text) else text
