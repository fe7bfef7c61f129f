"""Tell a model's reasoning from what it says after it. Every scan is linear in the text."""

import re

_HARMONY = "<|channel|>"
FINAL_CHANNEL = "<|channel|>final<|message|>"

CLOSING = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel>": "<channel|>",  # Gemma 4
    _HARMONY: "<|channel|>final",  # gpt-oss, whose other channels are all reasoning
    "<seed:think>": "</seed:think>",  # Seed-OSS
    "<mm:think>": "</mm:think>",  # MiniMax
}
"""Each mark that opens reasoning, with the one that closes it."""

_OPENING = {mark: pair[0] for pair in CLOSING.items() for mark in pair}
_MARK = re.compile("|".join(map(re.escape, _OPENING)))
_FRAME = re.compile(
    r"<\|channel\|>\w+|<\|channel>thought|<\|start\|>assistant|<\|(?:message|end)\|>|"
    + _MARK.pattern
)
_LEFT_OPEN = {**{mark: mark for mark in CLOSING}, "<|channel>thought": "<|channel>"}


def outside_reasoning(response: str) -> str:
    """What follows the last reasoning, up to any that is opened and never closed.

    The first mark decides the format, so one of another format that it quotes closes nothing.
    """
    while found := _MARK.search(response):
        opening = _OPENING[found[0]]
        _, closed, response = response.rpartition(CLOSING[opening])
        if closed and opening == _HARMONY:
            response = response.partition("<|message|>")[2]
        response = response.partition(opening)[0]
    return response


def apart(response: str) -> tuple[str, str]:
    """Return a response's reasoning, without its marks, and what it says outside that."""
    if not has_marks(response):
        return "", response
    said = outside_reasoning(response)
    before, _, after = response.rpartition(said) if said else (response, "", "")
    return _FRAME.sub("", before + after).strip(), said.strip()


def left_open(prompt: str) -> str:
    """The mark with which a chat template's prompt opens the reasoning, if it does."""
    prompt = prompt.rstrip()
    return next((mark for end, mark in _LEFT_OPEN.items() if prompt.endswith(end)), "")


def reopened(response: str) -> str:
    """A response to a prompt that opened the reasoning, with that mark put back."""
    found = _MARK.search(response)
    opening = _OPENING[found[0]] if found else "<think>"
    return response if response.lstrip().startswith(opening) else opening + response


def marked(response: str, opens_think: bool | None, *, cut_off: bool) -> str:
    """Put back the opening mark if the template gave it, or may have and the text was cut off."""
    may_be_a_draft = opens_think is None and cut_off and not has_marks(response)
    return reopened(response) if opens_think or may_be_a_draft else response


def has_marks(response: str) -> bool:
    return _MARK.search(response) is not None


def ending(response: str) -> str:
    """The text that would close the reasoning at a response's end. Empty if none is open."""
    found = _MARK.search(response)
    if not found:
        return ""
    closing = CLOSING[opening := _OPENING[found[0]]]
    if response.rfind(opening) <= response.rfind(closing):
        return ""
    return (
        f"<|end|><|start|>assistant{FINAL_CHANNEL}" if opening == _HARMONY else f"\n{closing}\n\n"
    )
