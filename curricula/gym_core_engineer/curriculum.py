"""Rounds of train, validate and redesign."""

import json
import logging
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from gym_core import (
    Context,
    Curriculum,
    Environment,
    Forecast,
    InputError,
    Reinforce,
    Task,
    TrainerSettings,
)
from gym_core_engineer import evidence, mirror, pool, projection, rule
from gym_core_engineer.consultation import Outcome, consult
from gym_core_engineer.prompt import Briefing
from gym_core_engineer.reading import Refused
from gym_core_engineer.repair import repair
from gym_core_engineer.settings import EngineerSettings
from gym_core_engineer.space import SHARE, Config, Space

log = logging.getLogger(__name__)

_WAY_OUT = "Try `engineer: rule`, or a stronger model as its `endpoint`"


class Engineer(Curriculum):
    """Its state holds each round's config and evidence, and how many tasks this round has drawn."""

    Settings = EngineerSettings
    settings: EngineerSettings
    rehearsable = True

    def __init__(
        self, settings: EngineerSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        if len(environments) != 1:
            raise InputError(f"the engineer designs one environment, and there are {len(self.ids)}")
        self._space = Space(settings, environments[self.ids[0]])
        if settings.mirror and len(self._space.values) < 2:
            raise InputError("the test needs two values of the axis or more", ("mirror",))
        self._given = self._read_initial()
        self._rows: list[int] = []
        self._seed = ""
        self.state = {"rounds": [], "drawn": 0}

    def validation_tasks(self, seed: int) -> list[Task]:
        """As many for each row, with knobs drawn over their whole ranges."""
        space, rng = self._space, Random(f"{seed}:validation")
        return [
            space.task(projection.nearest_valid(space, space.draw(anchor, rng), anchor))
            for anchor in space.anchors
            for _ in range(self.settings.validation)
        ]

    def next_stage(self, context: Context) -> Reinforce | None:
        settings, rounds = self.settings, self.state["rounds"]
        if settings.mirror and not rounds:
            self._test_engineer(context)
        if context.round >= settings.rounds:
            return None
        if len(rounds) == context.round:  # or else this round was designed before a resume
            rounds.append(self._redesign(context) if rounds else self._first_round(context))
            self.state["drawn"] = 0
        self._seed = f"{context.seed}:{context.round}"
        self._rows = pool.row_of([row[SHARE] for row in rounds[-1]["config"]], settings.instances)
        return Reinforce(self._round_steps(context.trainer))

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        settings, redesigns = self.settings, max(self.settings.rounds - 1, 0)
        total = settings.rounds * self._round_steps(trainer)
        validated = len(self._space.values) * settings.validation * turns
        tokens = redesigns * validated * trainer.max_response_tokens
        if settings.engineer not in ("checkpoint", "initial"):
            return Forecast(total, total, settings.rounds, tokens)
        replies = redesigns * (1 + settings.retries) + settings.mirror * 2 * mirror.PAIRS
        tokens += replies * settings.max_tokens
        return Forecast(total, total, settings.rounds, tokens, settings.max_tokens)

    def sample(self, rng: Random) -> Task:
        rounds, size = self.state["rounds"], self.settings.instances
        instance = pool.visit(self._seed, self.state["drawn"], size)
        self.state["drawn"] += 1
        row = rounds[-1]["config"][self._rows[instance]]
        return self._space.task(row, index=(len(rounds) - 1) * size + instance)

    def inherit(self, state: Mapping[str, Any], ids: Sequence[str]) -> None:
        space, self.state = self._space, dict(state)
        for config in (each["config"] for each in state["rounds"]):
            old, new = (
                [(set(r), r.get(space.axis)) for r in rows] for rows in (config, space.anchors)
            )
            if old != new or any(map(space.fault, config)):
                raise InputError(
                    "the parent's rounds do not fit this environment, values and knobs. Export its "
                    "model, and start a run with that"
                )

    def _round_steps(self, trainer: TrainerSettings) -> int:
        draws = self.settings.instances * self.settings.epochs
        return self.settings.steps or -(-draws // trainer.prompts)

    def _read_initial(self) -> Config | None:
        if self.settings.initial is None:
            return None
        space, faults = self._space, list[str]()
        rows = [(None, list(row.items())) for row in self.settings.initial]
        try:
            config = repair(space, rows, space.anchors, faults)
        except Refused as refusal:
            raise InputError(str(refusal), ("initial",)) from None
        faults += (f"{space.label(row)}: {why}" for row in config if (why := space.fault(row)))
        if faults:
            raise InputError(f"would need a repair: {faults[0]}", ("initial",))
        return config

    def _test_engineer(self, context: Context) -> None:
        result = mirror.measure(self._space, self.settings, context)
        context.log("mirror", result)
        if not result["passed"]:
            log.warning(
                "the engineer does not follow the evidence: shown results and their mirror image, "
                "it moved its shares with them in %d of %d pairs. %s",
                *(result["followed"], result["pairs"], _WAY_OUT),
            )

    def _first_round(self, context: Context) -> dict[str, Any]:
        """All that could stop a later round is checked now, before any training."""
        space = self._space
        if self.settings.endpoint and not context.simulated:
            self.settings.endpoint.key()
        tasks = [space.task(row) for row in (*space.anchors, *(self._given or ()))]
        for task in tasks + self.validation_tasks(context.seed):
            if reason := context.refusal(task):
                raise InputError(
                    f"the engineer's range holds {dict(task.params)}, where {reason}. Narrow its "
                    "values or knobs, or raise the limit"
                )
        config = self._given or projection.project(
            space,
            projection.random_config(space, Random(context.seed)),
            space.anchors,
            context.refusal,
            [],
        )
        context.log_round({"source": "initial", "config": space.as_mix(config)}, {})
        return {"config": config, "explanation": "", "evidence": None}

    def _redesign(self, context: Context) -> dict[str, Any]:
        space, settings, rounds = self._space, self.settings, self.state["rounds"]
        last, outcome = rounds[-1]["config"], Outcome()
        groups = context.evaluate(self.validation_tasks(context.seed))
        rounds[-1]["evidence"] = evidence.gather(space, groups)
        files = {"evidence.json": _json(rounds[-1]["evidence"])}
        if settings.engineer == "rule":
            wanted = rule.propose(space, last, rounds[-1]["evidence"])
            outcome.config = projection.project(
                space, wanted, last, context.refusal, outcome.repairs
            )
            outcome.explanation = rule.EXPLANATION
        elif settings.engineer != "none":
            prompt = Briefing(space, settings, context, rounds).text()
            outcome = consult(space, settings, context, prompt, last)
            files |= {"prompt.txt": prompt, "attempts.json": _json(outcome.attempts)}
            files["reply.txt"] = outcome.attempts[-1]["reply"]
            if outcome.config:
                self._warn_if_blind(context.round, outcome.config)
        refusals = [attempt["refused"] for attempt in outcome.attempts if attempt["refused"]]
        if refusals and outcome.config is None:
            log.warning(
                "round %d keeps the last config: none of the engineer's %d replies was usable. "
                "The last was refused because %s",
                context.round,
                len(refusals),
                refusals[-1],
            )
        config = outcome.config or last
        designer = "rule" if settings.engineer == "rule" else "engineer"
        record = {
            "source": designer if outcome.config else "kept",
            "config": space.as_mix(config),
            "previous": space.as_mix(last),
            "validation": evidence.rates(rounds[-1]["evidence"]),
            "attempts": len(outcome.attempts),
            "refusals": refusals,
            "repairs": outcome.repairs,
            "explanation": outcome.explanation,
        }
        context.log_round(record, files)
        return {"config": config, "explanation": outcome.explanation, "evidence": None}

    def _warn_if_blind(self, number: int, config: Config) -> None:
        last = self.state["rounds"][-1]
        if sign := mirror.blindness(self._space, config, last["config"], last["evidence"]):
            log.warning(
                "round %d's proposal seems to ignore the evidence: %s. %s", number, sign, _WAY_OUT
            )


def _json(value: Any) -> str:
    return json.dumps(value, indent=2) + "\n"
