"""Which options of a multiple-choice question an answer picks."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from string import ascii_uppercase

from gym_core import OverLimit, Unreadable
from gym_core_data.graders import text

MAX_CHARS = 4000

Options = Mapping[str, str]
"""Each option's text by its label, which is a capital letter or a number."""

_USUAL = "ABCDEFGH"  # the labels that an answer may be naming, where the options are unknown
_LEAD = re.compile(
    r"(?:(?:the |my )?(?:correct |best |right |final )?(?:answer|option|choice|letter)s?"
    r"(?: is| are)?\b:? *){1,2}",
    re.IGNORECASE,
)
_LABEL = r"(?:[A-Za-z]|[0-9]{1,2})"
_LABELS = re.compile(
    rf"(?:[Bb]oth )?[(\[]?{_LABEL}[)\]]?"
    rf"(?:(?: ?(?:, and|[,;&]|and\b) ?| |(?<=\)))[(\[]?{_LABEL}\b[)\]]?)*+"
    r"[.):]?(?: (?:is|are) (?:the )?(?:correct|right|true)(?: answers?)?)?"
)
_LABELLED = re.compile(
    rf"(?:[(\[] ?({_LABEL}) ?[)\]][.:]?"
    rf"|({_LABEL})(?: ?[):]|(?<![0-9])\.|\.(?![0-9])| ?-|,| (?=[(0-9A-Z\\])))"
    r" ?(.+)"
)
_BOTH = re.compile(r"(?i:both|neither) \(?\w\)? (?:and|nor) \(?\w\)?(?: are [a-z]++)?\.?")
_LABEL_LAST = re.compile(rf"(.+?) ?\((?:[Oo]ption )?({_LABEL})\)")
_STANDING_ALONE = re.compile(rf"(?<![\w\\'^_/+=.-]){_LABEL}(?![\w'^_/+=(-]|\.[0-9])")
_CUE = re.compile(
    r"(?:^|[,;:.!?]|\b(?:or|and|nor|maybe|perhaps|possibly|probably|else|is|it's|be|also|but|not"
    r"|just|only|even|then|so"
    r"|actually|rather|instead|wait|mean|choose|pick|say|with|option|choice|answer)) ?\(?$",
    re.IGNORECASE,
)
_TAKEN_BACK = re.compile(
    r"(?:is|would be) (?:not|wrong|incorrect)\b|(?:no|not this)\b.*\banswer\b", re.I
)
_SPECIES = re.compile(r"\. [a-z]{2,}(?:us|is|i|ae?|um|ns|es|ile)\b")


@lru_cache(maxsize=64)
def options_of(question: str, texts: Sequence[str] = ()) -> Options:
    """Return the given options, or else those that the question lists."""
    if texts:
        return dict(zip(ascii_uppercase, map(text.unstyled, texts), strict=False))
    lines = "\n".join(map(text.unstyled, question[-text.MAX_CHARS :].splitlines()))
    for start in ("^", r"(?:^|(?<=\s))"):
        for labels in (ascii_uppercase, ascii_uppercase.lower(), [str(n) for n in range(1, 27)]):
            if found := _listed(lines, start, labels):
                return found
    return {}


def _listed(lines: str, start: str, labels: Sequence[str]) -> Options:
    """Return the last run of two or more options whose labels come in order."""
    runs: list[list[re.Match[str]]] = []
    for mark in re.finditer(rf"{start}\(?({_LABEL})(?:\)|[.:](?![0-9]))", lines, re.MULTILINE):
        if mark[1] == labels[0] and not (runs and len(runs[-1]) == 1 and start != "^"):
            runs.append([mark])
        elif runs and mark[1] in labels[len(runs[-1]) :][:1]:
            runs[-1].append(mark)
    run = next((run for run in reversed(runs) if len(run) > 1), [])
    ends = [mark.start() for mark in run[1:]] + [len(lines)]
    return {
        mark[1].upper(): lines[mark.end() : end].strip().partition("\n")[0].strip(" ,;")
        for mark, end in zip(run, ends, strict=False)
    }


def picked(answer: str, options: Options, same: Callable[[str, str], bool]) -> set[str]:
    """Return the labels that an answer picks. `same` compares a text with an option's."""
    if len(answer) > MAX_CHARS:
        raise OverLimit(f"the choice is longer than {MAX_CHARS:,} characters")
    said = text.unstyled(answer).replace("`", "").strip("* ")
    said = said[lead.end() :] if (lead := _LEAD.match(said)) else said
    labels = set(_STANDING_ALONE.findall(said.upper())) if _LABELS.fullmatch(said) else set()
    if len({label.isdigit() for label in labels}) > 1:  # as in `C) 18`
        labels = set()
    known = not options or labels <= options.keys()
    if len(labels) == 1 and known:
        return labels
    if len(owners := {label for label, own in options.items() if same(said, own)}) == 1:
        return owners
    if found := (known and labels) or _with_label(said, options, same):
        return found
    run = said.removesuffix(".")
    if (
        len(set(run)) == len(run) > 1
        and set(run) <= set(options or ascii_uppercase[:10])
        and run.isalpha()
    ):
        return set(run)
    if labels:
        return labels
    raise Unreadable(f"{said[:40]!r} is not one choice, such as B")


def _with_label(said: str, options: Options, same: Callable[[str, str], bool]) -> set[str] | None:
    """Read a label with its option's text, or with words that name no other option."""
    first, _, rest = said.partition(" ")
    if first in options and rest and same(rest, options[first]):
        return {first}
    if (last := _LABEL_LAST.fullmatch(said)) and same(last[1], options.get(last[2].upper(), "")):
        return {last[2].upper()}
    if not (found := _LABELLED.fullmatch(said)):
        return None
    label, rest = (found[1] or found[2]).upper(), found[3]
    if (options and label not in options) or re.fullmatch("[0-9]++ ?[-, ] ?[0-9]++", said):
        return None
    own = options.get(label, "").removesuffix(".")
    if own and same(rest, own):
        return {label}
    if own and re.match(rf"{re.escape(own)}(?!\w|\.[0-9])", rest, re.IGNORECASE):
        rest = rest[len(own) :]
        following = re.sub(r"^[\s,;.]*+(?:and )?", "", rest)
        if _LABELLED.fullmatch(following) and len(following) < len(said):
            later = {other: option for other, option in options.items() if other != label}
            if others := later and _with_label(following, later, same):
                return {label, *others}
    elif any(same(rest, option) for option in options.values()):
        return None
    doubted = _TAKEN_BACK.match(rest) or _names_another(label, rest, options)
    return None if doubted else {label}


def _names_another(label: str, rest: str, options: Options) -> bool:
    """Say whether the words after a label offer another option, by its label or by its text."""
    for other, option in options.items():
        offered = rf"\b(?:or|maybe|perhaps|actually|answer is) {re.escape(option)}(?!\w)"
        if other != label and option and re.search(offered, rest, re.IGNORECASE):
            return True
    if not options and _BOTH.fullmatch(rest):
        return False
    labels = (options.keys() or set("123456789" if label.isdigit() else _USUAL)) - {label}
    return any(
        found[0].upper() in labels and _is_label(found, follows=label)
        for found in _STANDING_ALONE.finditer(rest)
    )


def _is_label(found: re.Match[str], *, follows: str) -> bool:
    """Say whether a lone letter is a label, and not as in `vitamin C`, `E. coli` or `A cat`."""
    name, start = found[0], found.start()
    before, after = found.string[max(0, start - 12) : start], found.string[found.end() :][:30]
    if after.startswith(")"):
        return not re.search(r"\w\($", before)
    if not name.isupper():
        return bool(re.search(r"\b(?:or|answer is) $", before)) and not after.strip(".")
    if _SPECIES.match(after):
        return False
    if re.match(r"[.:] \S", after) and ord(name) == ord(follows[0]) + 1:
        return True
    goes_on = re.match(r"\.? (?!(?:or|and|is)\b)\w", after)
    return bool(_CUE.search(before)) and not (goes_on and (start == 0 or name + after[0] == "A "))
