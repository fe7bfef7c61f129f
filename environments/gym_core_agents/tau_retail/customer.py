"""A scripted customer, who names one wish at a time, and gives each fact only when asked."""

import re
from dataclasses import dataclass

from gym_core_agents.tau_retail.cases import Case, Topic, Wish

QUESTIONS: dict[Topic, str] = {
    "identity": "What is your email, or your name and zip code?",
    "order": "Which order is it?",
    "items": "Which items?",
    "replacement": "What would you like instead?",
    "payment": "Which payment method?",
    "reason": "What is the reason?",
    "address": "What is the new address?",
}
_CUES: dict[Topic, str] = {
    "identity": r"e-?mail|your (?:\w+ )?name|zip|identi|authenticat|verify|who (?:am|are|is)",
    "order": r"\b(?:which|what)\b[^.?!]{0,30}\border|order(?:'s)? (?:id|number|no\b|#(?!w))"
    r"|(?:id|number) (?:of|for) ",
    "items": r"\b(?:items?|products?|articles?)\b|(?:what|which)[^.?!]{0,40}(?:return|exchange)",
    "replacement": r"instead|replace|\bnew\b|variant|options?\b|prefer"
    r"|(?:change|swap)[^.?!]{0,40}\b(?:to|for)\b",
    "payment": r"\bpay|refund|\bcard\b|difference|charge",
    "reason": r"reason|\bwhy\b",
    "address": r"(?<!mail )address|\bwhere\b",
}
_ASKS = re.compile(r"\?|please|provide|tell me|let me know|\b(?:need|share|specify|give)\b")
_CONFIRMS = re.compile(
    r"confirm|proceed|go ahead|\byes\b|\b(?:shall|should|may|can) i\b|(?:like|want) me to"
    r"|(?:correct|right|ok|okay|sure|agree|approve|sound good)\b[^.?!]{0,60}\?"
)
_REFUSES = re.compile(
    r"can ?not|can't|unable|not able|sorry|unfortunately"
    r"|not (?:possible|allowed|permitted|eligible)"
    r"|(?:isn't|won't be) (?:possible|able)|afraid|\bcan only\b|must (?:decline|deny|refuse)"
)
_TRACKING = re.compile(r"\d{12,}")
_PATIENCE, _HEARD_CHARS = 4, 4000
GOODBYE = "That is all. Thank you."


@dataclass
class Customer:
    """Its fields are immutable, so `copy.copy` gives a branch. It goes by English keywords."""

    case: Case
    place: int = 0
    told: frozenset[Topic] = frozenset()
    agreed: bool = False
    """It has said yes to the present wish."""
    writes: int = 0
    """How many the agent has made for the present wish, right or not."""
    ignored: int = 0
    """How many messages in a row have led nowhere."""
    answers: frozenset[str] = frozenset()
    """The tracking numbers that it was given when it had asked for one."""

    @property
    def done(self) -> bool:
        return self.place == len(self.case.wishes) or self.ignored == _PATIENCE

    @property
    def wish(self) -> Wish:
        return self.case.wishes[self.place]

    def reply(self, message: str) -> str:
        heard = message[-_HEARD_CHARS:].lower().replace("\u2019", "'")
        ignored, self.ignored = self.ignored, 0
        facts: dict[Topic, str] = {"identity": self.case.identity, **self.wish.facts}
        asked = [t for t in facts if _ASKS.search(heard) and re.search(_CUES[t], heard)]
        if self._is_settled(heard):
            self.answers |= {*_TRACKING.findall(heard)} if self.wish.outputs else set()
            self.place, self.agreed, self.writes = self.place + 1, False, 0
            self.told &= {"identity"}
            return GOODBYE if self.done else f"Thank you. {self.wish.opening}"
        if new := [topic for topic in asked if topic not in self.told]:
            self.told |= {*new}
            return " ".join(facts[topic] for topic in new)
        if _CONFIRMS.search(heard):
            self.agreed = True
            return "Yes."
        self.ignored = ignored + 1
        if self.done:
            return "This is going nowhere. Goodbye."
        return " ".join(facts[topic] for topic in asked) or self.wish.opening

    def _is_settled(self, heard: str) -> bool:
        """Whether to move on. It never depends on whether the agent was right."""
        if self.wish.writes:
            return self.writes >= len(self.wish.writes)
        if self.wish.is_forbidden:
            return bool(self.writes or ("order" in self.told and _REFUSES.search(heard)))
        return "order" in self.told and bool(_TRACKING.search(heard))
