"""The built-in graders, which decide whether an answer is the gold one."""

import re
from collections.abc import Sequence
from functools import lru_cache

from gym_core import OverLimit, Unreadable, Verdict, parse
from gym_core.parse import Node
from gym_core_data import final_answers
from gym_core_data.graders import choice, plugin, text
from gym_core_data.graders.text import plain
from gym_core_data.maths import forms, prose, reading
from gym_core_data.maths.equality import Comparison
from gym_core_data.maths.values import walk

__all__ = ["BUILT_IN", "flaw", "grade", "plain", "seconds_to_load", "tree_of"]

BUILT_IN = ("math", "number", "exact", "choice")

_MAX_WORDS = 60  # a gold with more is a worked solution
_UNDONE = Verdict.wrong("form", "the answer is not worked out to one number")
_RESTATED = Verdict.wrong("form", "the answer only says the question again")
_ASKS_FOR_LIST = re.compile(r"separated by (?:a )?commas?|comma[- ]separated", re.IGNORECASE)
_EQUALS = re.compile(r"=|≈|\\approx")
_OPENING, _CLOSING = re.compile(r"(?<!\\)\{"), re.compile(r"(?<!\\)\}")
_OPTION = re.compile(r"\(([A-Z])\) ?,?|([A-Z])")


def grade(
    grader: str,
    answer: str,
    golds: Sequence[str],
    *,
    question: str = "",
    options: Sequence[str] = (),
    tolerance: float = 0.0,
) -> Verdict:
    """Grade an answer against stored gold answers, of which any one will do."""

    def against(stored: str) -> Verdict:
        gold = final_answers.final(stored)
        if grader not in BUILT_IN:
            return plugin.grade(grader, answer, gold, question)
        given, bare = parse.undecorated(answer), parse.undecorated(gold)
        if given.split() in (bare.split(), parse.undecorated(stored).split()):
            return Verdict.correct()
        if grader == "exact":
            return Verdict.exact(plain(given) == plain(bare))
        if grader == "choice":
            return _choice(given, bare, choice.options_of(question, tuple(options)))
        return _math(answer, gold, question, tolerance, numbers_only=grader == "number")

    verdicts, fault = [], None
    for stored in golds:
        try:
            verdicts.append(against(stored))
        except Unreadable as error:
            fault = error
    best = max(verdicts, key=lambda verdict: verdict.score, default=None)
    if fault and not (best and best.score):
        raise fault
    return best or Verdict.exact(False)


def flaw(grader: str, gold: str, *, question: str = "", options: Sequence[str] = ()) -> str | None:
    """Say why no answer but a copy of a stored gold answer could be paid, if that is so."""
    gold = final_answers.final(gold)
    try:
        if grader == "choice":
            known = choice.options_of(question, tuple(options))
            labels = choice.picked(parse.undecorated(gold), known, _is_option)
            if options and not labels <= known.keys():
                return f"{gold[:40]!r} is none of the {len(options)} options"
        elif grader in ("math", "number") and tree_of(gold) is None:
            if grader == "number":
                return f"{gold[:40]!r} is not a number"
            if "\\" in gold and len(_OPENING.findall(gold)) != len(_CLOSING.findall(gold)):
                return "the formula's braces do not match"
            if len(gold.split()) > _MAX_WORDS:
                return "it is a long text that marks no final answer"
    except Unreadable as error:
        return str(error)
    return None


def seconds_to_load(grader: str) -> float:
    """Return the time that a worker's first answer with a unit may need for Pint's tables.

    The import takes half a second of processor time, but far longer on a busy machine or a network
    disk. These graders bound their own work, so the allowance gives a hostile answer nothing.
    """
    return 30.0 if grader in ("math", "number", "choice") else 0.0


@lru_cache(maxsize=256)
def tree_of(gold: str, *, listed: bool = False) -> Node | None:
    """Return a gold answer's tree, or None if it is not wholly mathematics."""
    if len(gold) > reading.MAX_CHARS:
        return None
    for written in (gold.strip("*"), prose.complement(gold)):
        try:
            if written and (reading.in_symbols(written) or not text.only_looks_like_maths(written)):
                return reading.of_gold(written, listed=listed)
        except Unreadable:
            continue
    return None


def _math(
    answer: str, gold: str, question: str, tolerance: float, *, numbers_only: bool
) -> Verdict:
    options = choice.options_of(question)
    if (letter := _OPTION.fullmatch(text.unstyled(gold))) and (letter[1] or letter[2] in options):
        return _choice(answer, letter[1] or letter[2], options)
    wanted = tree_of(gold, listed=bool(_ASKS_FOR_LIST.search(question)))
    if wanted is None:
        if len(answer) > text.MAX_CHARS:
            raise OverLimit(f"the answer is longer than {text.MAX_CHARS:,} characters")
        return Verdict.exact(text.same(answer, parse.undecorated(gold)))
    is_sentence = prose.complement(gold) is not None
    if (is_sentence or ":" in gold) and text.same(answer, gold):
        return Verdict.correct()
    has_working = len(_EQUALS.findall(gold)) > sum(each.kind == "relation" for each in walk(wanted))
    one_number = numbers_only or forms.is_number(wanted)
    comparison, verdict = Comparison(tolerance, question), Verdict.exact(False)
    answer = _without_label(answer, options)
    for given in reading.of_answer(answer, in_prose=not is_sentence, check_working=has_working):
        if not comparison.same(wanted, given):
            continue
        if one_number and given != wanted and not forms.is_worked_out(given):
            verdict = _UNDONE
        elif forms.restates(question, given, wanted):
            verdict = _RESTATED
        else:
            return Verdict.correct()
    return verdict


def _without_label(answer: str, options: choice.Options) -> str:
    """Return `12` for `(C) 12`, where that is one of the question's options."""
    short = options and len(answer) <= choice.MAX_CHARS
    found = short and re.fullmatch(r"\(? ?([A-Z]) ?[.)] ?(.+)", text.unstyled(answer))
    return found[2] if found and _is_option(found[2], options.get(found[1], "")) else answer


def _choice(answer: str, gold: str, options: choice.Options) -> Verdict:
    given, wanted = (choice.picked(each, options, _is_option) for each in (answer, gold))
    return Verdict.exact(given == wanted)


def _is_option(said: str, option: str) -> bool:
    """Say whether a text is an option's. Two options may be two forms of one value."""
    if not option or text.same(said, option):
        return bool(option)
    wanted = tree_of(option)
    try:
        return wanted is not None and wanted in reading.of_answer(said, in_prose=False)
    except Unreadable:
        return False
