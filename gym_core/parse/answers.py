"""Find the answer in a response. Every scan here is linear in the length of the text."""

import re
from itertools import accumulate

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.reasoning import outside_reasoning

INSTRUCTION = "Put the final answer in <answer></answer> tags."
MAX_RESPONSE_CHARS = 2_000_000
MAX_BRACES = 250_000  # in the text that is searched for the end of a box

_MAX_LAYERS = 8
_BRACES = re.compile(r"\\boxed ?\{|\\[{}\\]|[{}]")
_ESCAPED = re.compile(r"\\[{}\\]")
_NOT_BRACES = bytes(set(range(256)) - set(b"{}"))
_DEPTH_CHANGES = bytes.maketrans(b"{}", b"\x01\xff")
_FENCE_LANGUAGE = re.compile(r"```[A-Za-z][\w+-]{0,20}[ \t]*\r?\n(?=\s*[^`\s])")
_WRAPPERS = (
    ("```", "```"),
    ("`", "`"),
    ("**", "**"),
    ("__", "__"),
    ("$$", "$$"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
)
_COMMANDS = ("\\boxed{", "\\text{", "\\textbf{", "\\mathbf{")


def wrap(answer: str) -> str:
    """A whole response that gives `answer`."""
    return f"<answer>{answer}</answer>"


def extract(response: str) -> str:
    """The last answer outside the reasoning, without its decoration."""
    answer = readings(response)[-1]
    if not answer:
        raise Unreadable("the answer is empty")
    return answer


def readings(response: str) -> list[str]:
    """That answer as it was written, and then with each layer of decoration taken off."""
    if len(response) > MAX_RESPONSE_CHARS:
        raise OverLimit(f"the response is longer than {MAX_RESPONSE_CHARS:,} characters")
    text = outside_reasoning(response)
    answer = _last_tagged(text)
    if answer is None:
        answer = _last_boxed(text)
    if answer is None:
        raise Unreadable("no complete <answer></answer> or \\boxed{} outside the reasoning")
    layers = [answer.strip()]
    while len(layers) <= _MAX_LAYERS and (inner := _peel(layers[-1])) != layers[-1]:
        layers.append(inner.strip())
    return layers


def _last_tagged(text: str) -> str | None:
    _, opened, rest = text.rpartition("</answer>")[0].rpartition("<answer>")
    return rest.partition("</answer>")[0] if opened else None


def _last_boxed(text: str) -> str | None:
    first = text.find("\\boxed")
    if first < 0:
        return None
    _check_braces(text[first:])
    span = None
    opened: list[int | None] = []  # where each open box's content starts; None for a plain brace
    for match in _BRACES.finditer(text, first):
        if match[0].startswith("\\boxed"):
            opened.append(match.end())
        elif match[0] == "{":
            opened.append(None)
        elif match[0] == "}" and opened and (start := opened.pop()) is not None:
            span = slice(start, match.start())
    return None if span is None else text[span]


def _peel(answer: str) -> str:
    """Remove the outermost layer of decoration, if there is one."""
    if answer[-1:].isalnum():  # every layer ends in a sign
        return answer
    if answer.endswith(".") and not answer.endswith(".."):
        return answer[:-1]
    if answer.endswith("```") and (fence := _FENCE_LANGUAGE.match(answer)):
        return answer[fence.end() : -3]
    for left, right in _WRAPPERS:
        if answer.startswith(left) and answer.endswith(right):
            return answer[len(left) : -len(right)]
    for command in _COMMANDS:
        if answer.startswith(command) and answer.endswith("}"):
            inner = answer[len(command) : -1]
            if _balanced(inner):
                return inner
    return answer


def _balanced(text: str) -> bool:
    if "{" not in text and "}" not in text:
        return True
    _check_braces(text)
    # As signed bytes, since a loop over the braces would run again for every layer.
    plain = _ESCAPED.sub("", text).encode(errors="replace")
    changes = memoryview(plain.translate(_DEPTH_CHANGES, _NOT_BRACES)).cast("b")
    return sum(changes) == 0 and min(accumulate(changes), default=0) >= 0


def _check_braces(text: str) -> None:
    if sum(map(text.count, ("{", "}", "\\\\"))) > MAX_BRACES:
        raise OverLimit(f"the answer has more than {MAX_BRACES:,} braces and line ends of LaTeX")
