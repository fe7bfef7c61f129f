"""The engineer's prompt: the task, the chosen context modules, and the form of the reply."""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gym_core import Context
from gym_core_engineer.evidence import Evidence, by_knob, rates
from gym_core_engineer.settings import EngineerSettings, Module
from gym_core_engineer.space import SHARE, Config, Space

_ADVICE = """\
- Problems that the model sometimes solves teach the most. Ones that it always or never solves \
teach little.
- Keep some easier problems, so that it does not forget them.
- Change the config in measured steps, and where the results give a reason to."""


@dataclass(frozen=True)
class Briefing:
    space: Space
    settings: EngineerSettings
    context: Context
    rounds: Sequence[dict[str, Any]]
    """The finished rounds, each with its `config`, `explanation` and `evidence`."""

    def text(self) -> str:
        modules: dict[Module, tuple[str, Callable[[], Iterator[str]]]] = {
            "failures": ("Validation results", self._failures),
            "guidelines": ("Guidelines", self._guidelines),
            "history": ("Earlier rounds", self._history),
            "summary": ("Your last explanation", self._summary),
            "training": ("Training", self._training),
        }
        chosen = [section for name, section in modules.items() if name in self.settings.variant]
        sections = [("Task", self._task), *chosen, ("Your reply", self._form)]
        return "\n\n".join("\n".join([f"## {title}", *lines()]) for title, lines in sections)

    def _task(self) -> Iterator[str]:
        space = self.space
        summary = inspect.cleandoc(type(space.environment).__doc__ or "").partition("\n")[0]
        yield (
            "A language model is being trained by reinforcement learning on generated problems. "
            f"Design the problems for its next round. The environment is {space.environment.id}. "
            f"{summary}"
        ).strip()
        values = ", ".join(map(str, space.values))
        yield f"There is a row for each {space.axis}: {values}. {space.axis_description}".strip()
        yield "For each row you set:"
        yield f"- {SHARE}: its share of the problems. The shares sum to 1."
        for knob in space.knobs:
            yield f"- {knob.name}: {knob.in_words()}. {knob.description}".strip()
        if fixed := [
            f"{k} = {v}" for k, v in space.fixed.items() if v is not None and v is not False
        ]:
            yield f"These cannot change: {', '.join(fixed)}."

    def _failures(self) -> Iterator[str]:
        evidence = self.rounds[-1]["evidence"]
        yield "A valid answer solves its problem, and an optimal one is also the best."
        yield f"In all: {rates(evidence)}."
        yield from (f"- {line}" for line in self._breakdown(evidence))
        for name, bands in by_knob(evidence).items():
            yield f"By {name}, over all rows:"
            for band in (each for each in bands if each["problems"]):
                values = " to ".join(dict.fromkeys((str(band["from"]), str(band["to"]))))
                yield f"- {_line(f'{name} {values}', band)}"

    def _breakdown(self, evidence: Evidence) -> Iterator[str]:
        return (_line(f"{self.space.axis} {row['value']}", row) for row in evidence)

    def _guidelines(self) -> Iterator[str]:
        yield _ADVICE
        if advice := self.space.environment.guidelines:
            yield inspect.cleandoc(advice)

    def _history(self) -> Iterator[str]:
        # A round that kept round 0's config would show it too.
        hidden = None if "initial_config" in self.settings.variant else self.rounds[0]["config"]
        for number, past in enumerate(self.rounds):
            shown = "not shown" if past["config"] == hidden else self._json(past["config"])
            yield f"- Round {number}. Config: {shown}. Result: {rates(past['evidence'])}."
            if past is self.rounds[-1] and "failures" in self.settings.variant:
                yield "  Its results by row are those above."
            else:
                yield from (f"  - {line}" for line in self._breakdown(past["evidence"]))

    def _summary(self) -> Iterator[str]:
        said = [past["explanation"] for past in self.rounds if past["explanation"]]
        yield json.dumps(said[-1], ensure_ascii=False) if said else "You have given none yet."

    def _training(self) -> Iterator[str]:
        settings, trainer = self.settings, self.context.trainer
        yield (
            f"You are designing round {len(self.rounds)}; the last is round {settings.rounds - 1}. "
            f"A round is {settings.epochs} epochs over {settings.instances} problems."
        )
        if settings.training_details == "full":
            yield (
                f"The objective is {trainer.algorithm.upper()}: each problem gets "
                f"{trainer.rollouts} responses of up to {trainer.max_response_tokens} tokens, and "
                "the model moves toward those whose reward is above their mean. The learning rate "
                f"is {trainer.learning_rate:g}."
            )
            yield f"The reward: {self.context.reward}"

    def _form(self) -> Iterator[str]:
        names = [SHARE, *(knob.name for knob in self.space.knobs)]
        row = ", ".join(f'"{name}": ...' for name in names)
        rows = ", ".join(f'"{value}": {{{row}}}' for value in self.space.values)
        yield "Reply with one JSON object of this form, with a short explanation of your choice:"
        yield f'{{"explanation": "...", "config": {{{rows}}}}}'

    def _json(self, config: Config) -> str:
        axis = self.space.axis
        rounded = ({**row, SHARE: round(row[SHARE], 3)} for row in config)
        return json.dumps({str(row.pop(axis)): row for row in rounded})


def _line(label: str, counts: dict[str, Any]) -> str:
    failures = ", ".join(f"{name} {count}" for name, count in counts["failures"].items())
    return (
        f"{label}, {counts['problems']} problems: {rates([counts])}. "
        f"Failures: {failures or 'none'}."
    )
