"""Find the answer in a response. Every scan here is linear in the length of the text."""

import re
from contextlib import suppress

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.decoration import check_braces, peeled, plain
from gym_core.parse.numbers import integer
from gym_core.parse.reasoning import outside_reasoning

INSTRUCTION = "Put the final answer in <answer></answer> tags."
MAX_RESPONSE_CHARS = 2_000_000

_MAX_LAYERS = 8
_MAX_MENTIONS = 100
_MENTIONS = frozenset(("", "...", "…", "and"))  # between tags that are spoken of, and not used
# Bare numbers, after text that has no mark of any kind. Most answers need no more reading.
_USUAL = re.compile(r"[^<\[]*+<answer>([0-9](?:[0-9 ,\n-]*+(?<=[0-9]))?)</answer>\s*+")
_NUMBERS = re.compile(r"[0-9\s,.\[\]()-]*+")
_ONE_NUMBER = re.compile(r"[=≈]|\\approx|\A-?[1-9][0-9]{0,2}(?:[, {}\\!]++[0-9]{3})++\Z")
_BRACES = re.compile(r"\\boxed ?\{|\\[{}\\]|[{}]")
_OR = re.compile(r"[\s,$*(]*+(?:\\text\{\s*+)?or(?: else| maybe| perhaps| possibly)?[\s,$*}]*+")
_HEDGED = "the response gives two answers, joined by 'or'"


def wrap(answer: str) -> str:
    """A whole response that gives `answer`."""
    return f"<answer>{answer}</answer>"


def extract(response: str) -> str:
    """The last answer outside the reasoning, without the decoration around it."""
    answer = readings(response)[-1]
    if not answer:
        raise Unreadable("the answer is empty")
    return answer


def verbatim(response: str) -> str:
    """What the last answer tags hold. Lines keep their indentation, and a lone one loses it."""
    check_length(response)
    answer = _last_tagged(outside_reasoning(response))
    if answer is None or not answer.strip():
        raise Unreadable("no complete <answer></answer> outside the reasoning")
    return answer.strip("\r\n") if "\n" in answer.strip() else answer.strip()


def readings(response: str) -> list[str]:
    """That answer as it was written, and then with each layer of decoration taken off."""
    check_length(response)
    start = response.rfind("</think>") + 8 if response.startswith("<think>") else 0
    if usual := _USUAL.fullmatch(response, start if start != 7 else 0):
        return [usual[1]]
    text = outside_reasoning(response)
    answer = _last_tagged(text)
    if answer is None or not answer.strip():
        boxed = _last_boxed(text)
        answer = answer if boxed is None else boxed
    if answer is None:
        raise Unreadable("no complete <answer></answer> or \\boxed{} outside the reasoning")
    return _layers(answer)


def undecorated(text: str) -> str:
    """Return a text without the boxes, bold marks and the like that stand around all of it.

    A text that is nothing but such a mark, as `$` is, stays.
    """
    return next(filter(None, reversed(_layers(text))), "")


def _layers(answer: str) -> list[str]:
    layers = [answer := answer.strip()]
    while len(layers) <= _MAX_LAYERS and (inner := peeled(answer)) != answer:
        layers.append(answer := inner.strip())
    return layers


def check_length(response: str) -> None:
    if len(response) > MAX_RESPONSE_CHARS:
        raise OverLimit(f"the response is longer than {MAX_RESPONSE_CHARS:,} characters")


def plainer(answer: str, *, wholly: bool) -> list[str]:
    """Other spellings of an answer: without its parts' decoration, and as a bare number.

    Unless `wholly`, only those that are numbers: in other text, a quote or a star may be meant.
    """
    bare = answer if _NUMBERS.fullmatch(answer) else plain(answer)
    found = [bare] if bare not in ("", answer) and (wholly or _NUMBERS.fullmatch(bare)) else []
    if _ONE_NUMBER.search(bare):
        with suppress(Unreadable):
            found.append(str(integer(bare)))
    return found


def _last_tagged(text: str) -> str | None:
    mention, end = None, len(text)
    for _ in range(_MAX_MENTIONS):
        if (end := text.rfind("<answer>", 0, max(0, text.rfind("</answer>", 0, end)))) < 0:
            break
        answer = text[end + 8 : text.find("</answer>", end)]
        if answer.strip() in _MENTIONS:
            mention = answer if mention is None else mention
            continue
        before = text.rfind("</answer>", max(0, end - 40), end)
        hedged = before >= 0 and _OR.fullmatch(text, before + 9, end)
        if hedged and not text.endswith(f">{answer}", 0, before):
            raise Unreadable(_HEDGED)
        return answer
    return mention


def _last_boxed(text: str) -> str | None:
    first = text.find("\\boxed")
    if first < 0:
        return None
    check_braces(text[first:])
    earlier = last = None
    opened: list[re.Match[str] | None] = []  # each open box; None for a plain brace
    for match in _BRACES.finditer(text, first):
        if match[0].startswith("\\boxed"):
            opened.append(match)
        elif match[0] == "{":
            opened.append(None)
        elif match[0] == "}" and opened and (box := opened.pop()):
            spoken_of = (
                match.start() - box.end() < 9
                and text[box.end() : match.start()].strip() in _MENTIONS
            )
            if not (last and spoken_of):
                earlier, last = last, (box, match)
    if last is None:
        return None
    answer = text[last[0].end() : last[1].start()]
    hedged = earlier and _OR.fullmatch(text, earlier[1].end(), last[0].start())
    if earlier and hedged and answer != text[earlier[0].end() : earlier[1].start()]:
        raise Unreadable(_HEDGED)
    return answer
