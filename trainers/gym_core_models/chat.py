"""Between chat messages and token ids, by the model's own template."""

import json
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any, Self

from gym_core import (
    Demonstration,
    InputError,
    Reply,
    Request,
    RunError,
    Setup,
    TrainerSettings,
    Unreadable,
)
from gym_core.parse import calls, reasoning
from gym_core_models import conversation
from gym_core_models.controls import BREAK, Controls
from gym_core_models.conversation import Messages
from gym_core_models.loading import Pretrained
from gym_core_models.tokenizer import load_tokenizer, tokenizer_source
from gym_core_models.tool_template import ToolTemplate

Ids = tuple[int, ...]

_PROBE = "Probe reply"
_ANALYSIS = "<|channel|>analysis<|message|>{}<|end|><|start|>assistant"
_REMEMBERED = 256


@dataclass(frozen=True)
class ChatSpec:
    """All that builds the same chat in another process."""

    tokenizer: str
    template: str | None
    template_kwargs: Mapping[str, Any]
    stop_ids: Sequence[int]
    settings: TrainerSettings
    positions: int | None
    set_by: str = ""
    """The setting behind `positions`, where that is below the model's own."""

    @classmethod
    def of(cls, model: Pretrained, settings: TrainerSettings, setup: Setup) -> Self:
        templating = setup.template, setup.template_kwargs
        return cls(tokenizer_source(model), *templating, model.stop_ids, settings, model.positions)


class Chat:
    def __init__(self, spec: ChatSpec, tokenizer: Any = None) -> None:
        """A `tokenizer` that is given is taken as it is, with its own template."""
        self.spec, self._settings = spec, spec.settings
        self.tokenizer, self.mended = tokenizer, False
        if tokenizer is None:
            self.tokenizer, self.mended = load_tokenizer(spec.tokenizer, spec.template)
        if not self.tokenizer.chat_template:
            raise InputError(
                "its tokenizer has no chat template. For a base model, set chat.template to "
                "`plain`, to a Jinja file or to Jinja text"
            )
        # A run asks whether a prompt fits before it asks for replies, so a request keeps its ids.
        self._of_request: dict[int, tuple[Ids, str]] = {}
        # The prompts and replies of a group's episodes often agree.
        self._prompt = lru_cache(_REMEMBERED)(self._tokenise)
        self._text = lru_cache(_REMEMBERED)(self._decode)
        self._taking = lru_cache(_REMEMBERED)(lambda tools: self._tools.taking(json.loads(tools)))
        self._controls = Controls(self.tokenizer)
        self._header, self.end_of_turn = self._find_frame()
        self.stop_ids = {self.end_of_turn, self.tokenizer.eos_token_id, *spec.stop_ids} - {None}

    def ask(self, request: Request) -> tuple[Ids, str]:
        """Return `prompt_of` a request, once that leaves room for the longest response."""
        return self._fitted(request, self.response_limit(request))

    def response_limit(self, request: Request) -> int:
        """Return the most tokens that a reply may have, after any hint.

        Papers give benchmarks the whole context. That means the room left, if it is half of it.
        """
        limit, positions = request.max_tokens, self.spec.positions
        if limit and positions and limit >= positions and not self.spec.set_by:
            room = positions - len(self.prompt_of(request)[0])
            return room if room >= limit / 2 else limit
        limit = limit or self._settings.max_response_tokens
        if not request.hint:
            return limit
        opening = self.prompt_of(request)[1]
        if len(self.target(request.hint.response, opening)) > limit:
            raise RunError("its hint is of a response that would be cut off")
        return limit - len(self._hint(request, opening))

    def refusal(self, request: Request) -> str | None:
        try:
            self.ask(request)
        except RunError as error:
            return str(error)
        return None

    def pair(self, demonstration: Demonstration) -> tuple[Ids, Ids]:
        """Return the ids of a prompt, and of the response to imitate."""
        prompt, opening = self._fitted(demonstration.request, 0)
        target = self._native_call(demonstration, opening)
        target = target or self.target(demonstration.response, opening)
        self._check_positions(len(prompt), len(target))
        return prompt, target

    def target(self, response: str, opening: str) -> Ids:
        """Return the ids that a model would sample to give `response` and stop."""
        return (*self._encode(self._framed(response, opening)), self.end_of_turn)

    def _framed(self, response: str, opening: str) -> str:
        if self._header and not opening:
            thoughts, said = (self._controls.broken(each) for each in reasoning.apart(response))
            return (_ANALYSIS.format(thoughts) if thoughts else "") + self._header + said
        response = self._controls.broken(response, "assistant")
        if not opening:
            return response
        closing = reasoning.CLOSING[opening]
        return response.removeprefix(opening) if closing in response else f"{closing}\n\n{response}"

    def thinking_limit(self, request: Request) -> int | None:
        """Return the budget for reasoning. A request with a schema, a hint or no task has none."""
        budget = self._settings.thinking_tokens
        free = not request.task or request.schema or request.hint
        return budget if budget and not free and budget < self.response_limit(request) else None

    def end_of_thinking(self, opening: str, response: Sequence[int]) -> Ids:
        """Return the ids that close the response's reasoning, if that is still open."""
        return self._encode(reasoning.ending(opening + self._text(tuple(response))))

    def reply(
        self,
        prompt: Ids,
        opening: str,
        response: Sequence[int],
        forced: range = range(0),
        log_probs: Sequence[float] = (),
        request: Request | None = None,
    ) -> Reply:
        stopped, hint = response[-1] in self.stop_ids, self._hint(request, opening)
        surprises = [-value for place, value in enumerate(log_probs) if place not in forced]
        if hint:  # the sampler read it as the prompt's end, and it is the start of the response
            prompt, response, forced = prompt[: -len(hint)], (*hint, *response), range(len(hint))
            log_probs = [*[0.0] * len(hint), *log_probs] if log_probs else ()
        text = opening + self._text(tuple(response[:-1] if stopped else response))
        return Reply(
            text,
            len(response) - len(forced),
            cut_off=not stopped,
            template_known=True,
            prompt_ids=prompt,
            response_ids=tuple(response),
            forced=forced,
            log_probs=tuple(log_probs),
            prompt_tokens=len(prompt) + len(hint) - _already_read(prompt, request),
            surprisal=max(0.0, sum(surprises)) if surprises else None,
            hint=opening + self._text(hint) if hint else "",
        )

    def prompt_of(self, request: Request) -> tuple[Ids, str]:
        """Return the prompt's ids, and any mark of reasoning that the template leaves open."""
        if (key := id(request)) not in self._of_request:
            ids, opening = self._continued(request)
            self._of_request[key] = (*ids, *self._hint(request, opening)), opening
            weakref.finalize(request, self._of_request.pop, key, None).atexit = False
        return self._of_request[key]

    def _hint(self, request: Request | None, opening: str) -> Ids:
        """Return the ids that begin the reply. At least the last is left to the model."""
        if not (request and request.hint):
            return ()
        whole = self.target(request.hint.response, opening)
        return whole[: min(int(request.hint.share * len(whole)), len(whole) - 1)]

    def _fitted(self, request: Request, response_tokens: int) -> tuple[Ids, str]:
        ids, opening = self.prompt_of(request)
        if request.max_tokens is None and len(ids) > self._settings.max_prompt_tokens:
            task = request.task
            origin = f" of {task.environment} at level {task.level}" if task else ""
            raise RunError(
                f"a prompt{origin} has {len(ids)} tokens, and prompts are never truncated; raise "
                f"trainer.max_prompt_tokens from {self._settings.max_prompt_tokens}"
            )
        self._check_positions(len(ids), response_tokens)
        return ids, opening

    def _continued(self, request: Request) -> tuple[Ids, str]:
        """Tokenise a request. Earlier turns keep their ids, unless the template rewrites them."""
        messages = list(map(self._renderable, conversation.messages_of(request)))
        tools = self._controls.broken(request.tools)
        if request.agent:
            self._tools  # noqa: B018  its program may bring tools, so the trial comes first
        if last := request.extends:
            said = last.response_ids if last.cut_off else last.response_ids[:-1]
            if rest := self._after(said, messages, tools):
                return (*last.prompt_ids, *said, *self._encode(rest)), reasoning.left_open(rest)
        return self._prompt(json.dumps([messages, tools], default=dict))

    def _after(self, said: Ids, messages: Messages, tools: Messages) -> str:
        """Return the text that follows the last reply, or nothing if the template rewrites that.

        A template would spell a call in its own way, so only its results are taken from there.
        """
        turn = max(n for n, each in enumerate(messages) if each["role"] == "assistant")
        if messages[turn].get("tool_calls"):
            return self._template_for(tools).after_calls(
                messages[turn], messages[turn + 1 :], tools
            )
        before = self._conversation(messages[:turn], tools)
        before += self._controls.broken(self._text(said), "assistant")
        text = self._conversation(messages, tools)
        return text[len(before) :] if text.startswith(before) else ""

    def _renderable(self, message: Mapping[str, Any]) -> conversation.Message:
        if self._header and message["role"] == "assistant":  # gpt-oss's template refuses channels
            message = conversation.reasoning_apart(message)
        return self._controls.message(message)

    def _conversation(self, messages: Messages, tools: Messages) -> str:
        if tools or any(each.get("tool_calls") for each in messages):
            return self._template_for(tools).text(messages, tools)
        return self._render(messages)

    def _native_call(self, demonstration: Demonstration, opening: str) -> Ids:
        """Return the ids of a response's calls as the template writes them, if it has any."""
        if not (tools := self._controls.broken(demonstration.request.tools)):
            return ()
        template = self._template_for(tools)
        with suppress(Unreadable, ValueError):
            written = calls.as_message(demonstration.response, tools, "call001")
            (reply,) = conversation.messages_of(Request((written,)))
            if reply.get("tool_calls"):
                reply[conversation.AS_WRITTEN] = demonstration.response
                text, stop, whole = template.spoken(self._renderable(reply), tools)
                before = "" if whole else self._framed(reply["content"], opening)
                read = calls.calls_in(calls.said(text.replace(BREAK, "")), tools)
                if read == calls.calls_in(calls.said(demonstration.response), tools):
                    return self._encode(before + text + stop)  # some templates escape no quotes
        return ()

    def _template_for(self, tools: Messages) -> ToolTemplate:
        return self._taking(json.dumps(tools))

    @cached_property
    def _tools(self) -> ToolTemplate:
        return ToolTemplate.by_trial(self._render, [self._text((id,)) for id in self.stop_ids])

    def _check_positions(self, prompt: int, response: int) -> None:
        positions, set_by = self.spec.positions, self.spec.set_by
        if positions and prompt + response > positions:
            whose = "a context of" if set_by else "the model's"
            raise RunError(
                f"a prompt of {prompt} tokens and a response of {response} do not fit {whose} "
                f"{positions} positions; {f'raise {set_by}, or ' if set_by else ''}lower the limit "
                "on responses, or the levels"
            )

    def _render(self, messages: Messages, tools: Messages = (), *, asking: bool = True) -> str:
        try:
            text: str = self.tokenizer.apply_chat_template(
                [dict(message) for message in messages],
                tokenize=False,
                add_generation_prompt=asking,
                **{**self.spec.template_kwargs, **({"tools": list(tools)} if tools else {})},
            )
        except Exception as error:  # a template may raise anything, as for a system message
            if self.spec.template:
                raise InputError(f"cannot be rendered: {error}", ("chat", "template")) from None
            raise InputError(f"the model's chat template refused the messages: {error}") from None
        return text

    def _tokenise(self, messages_and_tools: str) -> tuple[Ids, str]:
        text = self._conversation(*json.loads(messages_and_tools))
        return self._encode(text), reasoning.left_open(text)

    def _decode(self, ids: Ids) -> str:
        # Special tokens stay: some tokenizers count `</think>` among them.
        text: str = self.tokenizer.decode(list(ids), clean_up_tokenization_spaces=False)
        return text

    def _encode(self, text: str) -> Ids:
        encode = partial(self.tokenizer.encode, add_special_tokens=False)
        return tuple(chain.from_iterable(map(encode, text.split(BREAK))))

    def _find_frame(self) -> tuple[str, int]:
        """Find the header that a reply must begin with, and its closing token: not always eos."""
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _PROBE}]
        before, _, after = self._render(turns, asking=False).rpartition(_PROBE)
        added = self.tokenizer.added_tokens_decoder
        special = [id for id in self._encode(after) if id in added and added[id].special]
        end: int | None = special[0] if special else self.tokenizer.eos_token_id
        if end is None:
            raise InputError("its tokenizer has no token that ends a reply")
        header = reasoning.FINAL_CHANNEL
        asked = self._render(turns[:1])
        return header if before.endswith(header) and not asked.endswith(header) else "", end


def _already_read(prompt: Ids, request: Request | None) -> int:
    """Count the tokens of the episode's last turn, if this prompt goes on from them."""
    if not (request and (last := request.extends)):
        return 0
    known = (*last.prompt_ids, *last.response_ids)
    return len(known) if prompt[: len(known) - 1] == known[:-1] else 0
