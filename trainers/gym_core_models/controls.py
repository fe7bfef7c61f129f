"""Keep text from becoming a control token, such as one that ends a turn.

A break goes into each such token before the template is rendered. The tokenizer reads the text on
either side of a break by itself, and never sees the break, so the model gets the same characters.
"""

import re
from collections.abc import Collection, Mapping
from itertools import groupby
from typing import Any, overload

from gym_core_models.conversation import AS_WRITTEN

BREAK = "\ufdd0"  # Unicode keeps it for a program's own use
_OF_A_REPLY = re.compile(r"(?i)think|channel|call|function|arg|param|python_tag|dsml|<\|\"\|>")
_OF_A_PROMPT = re.compile(r"</?(?:think|tool_call)>")


class Controls:
    """A tokenizer's special tokens, and any other added tag that its template writes."""

    def __init__(self, tokenizer: Any) -> None:
        template, added = str(tokenizer.chat_template), tokenizer.added_tokens_decoder.values()
        special = {each.content for each in added if each.special}
        tags = {each.content for each in added if each.content[:1] in "<["}
        every = special | {tag for tag in tags if tag in template}
        # A model's own turn keeps its marks of reasoning and calls, and a prompt may ask for them.
        asked_for = {token for token in every - special if _OF_A_PROMPT.fullmatch(token)}
        self._patterns = {
            "assistant": _starts({token for token in every if not _OF_A_REPLY.search(token)}),
            "user": _starts(every - asked_for),
            "system": _starts(every - asked_for),
        }
        self._strictest = _starts(every)

    @overload
    def broken(self, value: str, role: str = ...) -> str: ...
    @overload
    def broken(self, value: object, role: str = ...) -> Any: ...
    def broken(self, value: Any, role: str = "tool") -> Any:
        """Return text, or JSON that holds text, with a break in each of its control tokens."""
        if isinstance(value, str):
            return self._patterns.get(role, self._strictest).sub(rf"\g<0>{BREAK}", value)
        if isinstance(value, Mapping):
            return {self.broken(key): self.broken(each) for key, each in value.items()}
        return [self.broken(each) for each in value] if isinstance(value, list | tuple) else value

    def message(self, message: Mapping[str, Any]) -> dict[str, Any]:
        roles = dict.fromkeys(("content", AS_WRITTEN), message["role"])
        return {key: self.broken(each, roles.get(key, "tool")) for key, each in message.items()}


def _starts(tokens: Collection[str]) -> re.Pattern[str]:
    """Match each token's first character. Thousands are grouped by their first two, for speed."""
    branches = [
        f"{re.escape(head[0])}(?={re.escape(head[1])}(?:{'|'.join(re.escape(t[2:]) for t in its)}))"
        for head, its in groupby(sorted(t for t in tokens if len(t) > 1), key=lambda t: t[:2])
    ]
    return re.compile("|".join(branches) or "(?!)")
