"""The one value that a sentence states."""

import re

from gym_core_data.maths import wording

_SHORT = 200

_FORMULA = r"\$\$(.+?)\$\$|\$((?:\\.|[^$\\])++)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]"
_NUMERAL = (
    r"(?<![\w.])(-?(?:\\?\$|[€£¥₹])?[0-9]++(?:[.,/][0-9]++)*+(?: ?\\?%|°)?)(?![0-9A-Za-z]{3})"
)
_MENTION = re.compile(f"{_FORMULA}|{_NUMERAL}", re.DOTALL)
_COPULA = re.compile(r"\b(?:is|it's|are|was|were|be|equals)\b|:(?=\s)", re.IGNORECASE)
_FINAL = re.compile(r"final answer(?: is\b:?|\s?:)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])|(?<=\.\$)|(?<=\.\$\$)|(?<=\.\\\]))\s+(?=[A-Z<])")
_HEDGE = re.compile(r"\b(?:or|either|maybe|perhaps|possibly|might|else|alternatively)\b", re.I)
_SIGNS = re.compile(r"[=<>≤≥≠±+*^√\\]|[-−–]\s*+$")
_WORD = re.compile(r"[^\W\d_²³]++(?:['’][a-z]++)?|/")
_DENIAL = re.compile(
    r"\b(?:not|never|cannot|\w++['’]t|wrong|incorrect|false|unlikely|impossible|doubt)\b", re.I
)
_OPEN_END = re.compile(r"\band (?:up|above|beyond|below|more|less|higher|lower)\b")
_IDLE = re.compile(
    r"\b(?:so|thus|hence|therefore|then|indeed|just|simply|only|still|now|also|finally|in total"
    r"|exactly|precisely|approximately|about|roughly|equal to|given by|(?:an? )?(?:total|sum) of"
    r"|total|result|answer)\b",
    re.IGNORECASE,
)
# Before a value, a preposition makes it a bound or a point of reference.
_RELATING = frozenset(
    """above below beyond past near nearly almost around within from off without besides save
    to towards toward against versus like before after until since less more fewer times up apart
    opposite behind of""".split()  # noqa: SIM905
)
_SUBJECT = re.compile(r"((?:[^\W\d_]++(?:'s)?,? ){1,12}?)(?:is|are|equals):? (.+)", re.DOTALL)


def complement(sentence: str) -> str | None:
    """Return what follows `is` in a plain sentence such as `The least value is 5`."""
    found = _SUBJECT.fullmatch(sentence)
    denied = found and set(found[1].lower().split()) & (wording.DOUBT - {"least", "most", "other"})
    return found[2] if found and not denied else None


def stated(prose: str) -> str | None:
    """Return the value of the last sentence that has any, if it is stated with no doubt."""
    if not re.search(r"[A-Za-z]{2}", prose) or prose.count("\\(") + prose.count("\\[") > 200:
        return None
    *earlier, last = _FINAL.split(prose)
    sentences = [each for each in _SENTENCE_END.split(last) if _MENTION.search(each)]
    short = len(last) <= _SHORT
    if not sentences or (short and len(sentences) > 1):
        return None
    sentence = sentences[0 if earlier else -1]
    # What is denied before the last `is` may stand, as in "it is not 4, it is 5".
    clause = next((p for p in reversed(_COPULA.split(sentence)) if _MENTION.search(p)), sentence)
    before, _, after = (last if short else sentence).rpartition(clause)
    doubted = wording.DOUBT.intersection(_words(_MENTION.sub(" ", f"{clause} {after}")))
    if doubted or _HEDGE.search(before) or (_DENIAL.search(before) and not _MENTION.search(before)):
        return None
    opening = sentence[: sentence.rfind(clause)]
    return _with_its_words(clause, after_copula=opening[-1:].isalpha())


def _with_its_words(clause: str, *, after_copula: bool) -> str | None:
    """Return a clause's one value with the words that follow it, as in `5 \\text{kg}`."""
    mentions = list(_MENTION.finditer(clause))
    values = [found for found in mentions if not _text(found).isalpha()] or mentions
    if len(set(map(_text, values))) != 1:
        return None
    last = values[-1]
    lead, rest = (
        _MENTION.sub(" ", part) for part in (clause[: last.start()], clause[last.end() :])
    )
    changed = wording.ARITHMETIC.intersection(_words(rest)) - {"squared", "cubed"}
    bounded = _OPEN_END.search(rest) or _SIGNS.search(rest)
    words = _WORD.findall(re.split(r"[,;.!:]|\band\b", rest)[0])[: wording.MAX_WORDS]
    ends_a_name = not words and re.search(r"\b[A-Z]\w*+ $", _IDLE.sub(" ", lead[-40:]))
    if changed or bounded or ends_a_name or not _only_leads_up(lead, after_copula):
        return None
    return rf"{_text(last)} \text{{{' '.join(words)}}}" if words else _text(last)


def _only_leads_up(lead: str, after_copula: bool) -> bool:
    """Say whether the words before a value leave it as it is.

    After `is`, only idle words may stand. Otherwise they must be a subject and a verb, as in
    `She has`: one word alone makes the value part of a name, as in `March 2020`.
    """
    words = _words(_IDLE.sub(" ", lead))
    if _SIGNS.search(lead) or wording.ARITHMETIC.intersection(words):
        return False
    if after_copula or not words:
        return not words
    return len(words) > 1 and words[-1] not in _RELATING


def _text(mention: re.Match[str]) -> str:
    return mention[mention.lastindex or 0].strip()


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))
