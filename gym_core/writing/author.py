"""The model that writes. Each of its replies is kept, so that no request is paid for twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Reply, Request
from gym_core.contracts.task import derive_seed
from gym_core.errors import RunError
from gym_core.parse.reasoning import outside_reasoning
from gym_core.records import files
from gym_core.writing.folder import read_record
from gym_core.writing.requests import TooLong, Unanswered


@dataclass
class Author:
    model: str
    policy: Policy
    temperature: float
    seed: int
    stopping: Event = field(default_factory=Event)

    def ask(self, place: Path, role: str, prompt: str) -> str:
        """Return the reply without its reasoning, and keep both in the folder `place`."""
        file = place / f"{role}.json"
        prompt = prompt.encode(errors="backslashreplace").decode()  # it quotes a candidate's text
        kept = read_record(file) if file.exists() else {}
        if kept.get("prompt") != prompt:
            reply = self._reply(prompt, derive_seed(self.seed, *place.parts[-2:], role))
            tokens = _tokens([reply], kept.get("tokens", {}))
            kept = {"model": self.model, "prompt": prompt, "reply": reply.text}
            place.mkdir(parents=True, exist_ok=True)
            files.write_json(file, kept | {"cut_off": reply.cut_off, "tokens": tokens})
        return outside_reasoning(kept["reply"])

    def _reply(self, prompt: str, seed: int) -> Reply:
        if self.stopping.is_set():
            raise Unanswered("the command is ending")
        request = Request(({"role": "user", "content": prompt},), seed)
        try:
            ((reply,),) = self.policy.generate([request], temperature=self.temperature)
        except RunError as error:
            raise Unanswered(str(error), lasting=True) from None
        if reply.too_long:
            raise TooLong(f"the request and --max-tokens do not fit the context: {reply.error}")
        if reply.error:
            raise Unanswered(f"{self.model} gave no reply: {reply.error}")
        return reply


class Counted(Policy):
    """A policy whose tokens go into the report."""

    def __init__(self, policy: Policy, file: Path) -> None:
        self._policy, self._file = policy, file

    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        groups = self._policy.generate(requests, samples=samples, temperature=temperature)
        earlier = read_record(self._file)["tokens"] if self._file.exists() else {}
        replies = [reply for group in groups for reply in group]
        files.write_json(self._file, {"tokens": _tokens(replies, earlier)})
        return groups


def _tokens(replies: Sequence[Reply], earlier: dict[str, int]) -> dict[str, int]:
    now = {
        "requests": len(replies),
        "prompt": sum(each.prompt_tokens for each in replies),
        "generated": sum(each.tokens for each in replies),
    }
    return {kind: count + earlier.get(kind, 0) for kind, count in now.items()}
