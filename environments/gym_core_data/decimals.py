"""The decimal mark of gold answers that come from a spreadsheet."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from gym_core import InputError
from gym_core_data import final_answers

_GROUPED = r"[0-9]{1,3}(?:[. \xa0\u202f][0-9]{3})++(?![0-9])"
_NUMBER = re.compile(rf"(?<![0-9.])(?<![0-9],)(?:{_GROUPED}|[0-9]++)(?:,[0-9]++)?(?![.,][0-9])")
_TUPLE = re.compile(r"[(\[{][^;()\[\]{}]*,[^;()\[\]{}]*[)\]}]")
# One number, perhaps with a sign, a name or a unit.
_QUANTITY = re.compile(rf"[^0-9,(\[{{]*+({_NUMBER.pattern})(?:[^0-9,)\]}}]|(?<=\^)[23])*+")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,.])[0-9]{3}")
# A number that makes sense only where the point is the decimal mark.
_WITH_POINT = re.compile(
    rf"[^0-9]*+(?!{_GROUPED}(?<!\b0\.[0-9]{{3}}))"
    r"(?:[0-9,]++\.[0-9]++|[0-9]{1,3}(?:,[0-9]{3}){2,})[^0-9]*+"
)


class DecimalMark:
    """Rewrites a file's gold answers with a decimal point, and refuses those that are in doubt."""

    def __init__(
        self,
        stated: str | None,
        separator: Callable[[], str | None],
        golds: Callable[[], Iterable[str]],
    ) -> None:
        """The file's `separator` and its other `golds` are looked at only to settle a doubt."""
        self._stated, self._separator, self._golds = stated, separator, golds

    def with_point(self, gold: str) -> str:
        if self._stated == "point" or not ("," in gold or "." in gold or self._stated):
            return gold
        if self._stated == "comma":
            return gold if _TUPLE.fullmatch(gold) else _NUMBER.sub(_from_comma, gold)
        if not (found := _QUANTITY.fullmatch(final_answers.final(gold))):
            return gold
        if not (thousands := _THOUSANDS.fullmatch(number := found[1])):
            doubt = "one number or two" if "," in number else None
        elif number.endswith(",000") or thousands[1] not in self._unsettled:
            doubt = None
        else:
            doubt = f"{number.replace(',', '.')} or {number.replace(thousands[1], '')}"
        if doubt:
            reason = f"the answer {found[0][:40]} may be {doubt}; set `decimal` to comma or point"
            raise InputError(reason, ("settings", "decimal"))
        return gold

    @cached_property
    def _unsettled(self) -> str:
        """The marks that may stand for either thousands or decimals in this file."""
        # Spreadsheets part cells by semicolons where the comma is the decimal mark.
        marks = {",": "", ";": ",."}.get(self._separator() or "", ",")
        settled = marks and any(
            _WITH_POINT.fullmatch(final_answers.final(g)) for g in self._golds()
        )
        return "" if settled else marks


def _from_comma(number: re.Match[str]) -> str:
    if number[0].startswith("0."):
        return number[0]
    return re.sub(r"[.\s]", "", number[0]).replace(",", ".")
