"""The loop as one object: draw requests, score their rollouts, record the groups, end a step.

It evaluates when asked, and logs all of this if it has a folder. `TrainingRun` adds stages,
checkpoints and signals around it, and `OutsideRun` opens one for someone else's trainer.
"""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from time import perf_counter
from typing import Any, Self

from gym_core.config.plan import Scope
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Group, Request, task_of
from gym_core.contracts.verdict import plain_number
from gym_core.episodes.play import PROMPT_LIMIT, Played
from gym_core.errors import InputError, RunError
from gym_core.problems.held_out import HeldOut
from gym_core.problems.trained import Trained
from gym_core.records import cost, rates
from gym_core.records.reader import METRICS, ROLLOUTS
from gym_core.records.writer import RunFolder, group_lines
from gym_core.training import evaluation, scoring
from gym_core.training.drawing import Drawing
from gym_core.training.evaluation import TestSet
from gym_core.training.faults import Faults
from gym_core.training.state import FORMAT, SessionState
from gym_core.workers.hosts import release_idle_hosts
from gym_core.workers.pool import release_idle_workers

log = logging.getLogger(__name__)

Event = dict[str, Any]


class Session:
    """A config's environments, curricula and reward. Open one with `gym_core.session`."""

    def __init__(
        self,
        scope: Scope,
        state: SessionState,
        folder: RunFolder | None = None,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> None:
        self._scope, self._state, self._folder, self._on_event = scope, state, folder, on_event
        self._faults = Faults(scope, state, folder)
        trained = Trained(state.trained) if state.trained else None
        self._held_out = HeldOut(scope, trained, state.unmade)
        self._drawing = Drawing(self._held_out, state, self._faults)
        self._groups: list[Group] = []
        self._parameters: int | None = None
        for curriculum in scope.curricula:
            curriculum._caps = state.caps
        if state.curriculum is not None:
            self._drawing.curriculum.state = state.curriculum

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held_out.streams.ahead.close()
        release_idle_workers()
        release_idle_hosts()

    @property
    def held_out(self) -> list[Request]:
        """The problems of the config's `eval` block. None was drawn, and `draw` gives none."""
        return list(self._held_out.problems)

    def draw(self, count: int) -> list[Request]:
        """Return the curriculum's next tasks. One that fails, or does not fit, is replaced."""
        return self._drawing.fill(count, None)

    def score(self, request: Request, replies: Played) -> Group:
        """Verify and reward a request's rollouts. Each is a text, a `Reply` or a `Play`."""
        return self.score_all([request], [replies])[0]

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        """Score many requests at once, which keeps every worker process busy."""
        return scoring.score_all(self._scope, requests, replies, self._state.reward)

    def record(self, groups: Iterable[Group]) -> None:
        """Take every group once, before any filtering. It may be from an earlier step's draw."""
        before = len(self._groups)
        for group in groups:
            self._groups.append(group)
            self._state.tokens += sum(rollout.tokens for rollout in group.rollouts)
            own = group.request.id is None or group.request.id >= self._state.first_draw
            if own and not (group.failed or group.request.hint):
                self._drawing.curriculum.observe(group)
        if before < self._drawing.drawn <= len(self._groups):
            self._drawing.look_ahead(moved=True)

    def carry(self, requests: Sequence[Request]) -> None:
        """Name the requests drawn and not recorded, which a resumed session draws first."""
        self._drawing.carry(requests)

    def end_step(self) -> Event:
        """Let the curriculum move, and give the step's figures. Raise if errors are too many."""
        state, (event, cause) = self._state, self._close_step({})
        last = state.position + 1 == len(self._scope.curricula)
        if not last and state.stage_step >= self._scope.steps_of(state.position):
            self._next_curriculum()
            state.stage, state.stage_step = state.stage + 1, 0
        if cause:
            raise RunError(cause)
        return event

    def state(self) -> dict[str, Any]:
        """Return JSON, from which `gym_core.session` makes one that draws what this one would."""
        whole = {"format": FORMAT, "of": self._scope.outline, "state": self._saved()}
        copy: dict[str, Any] = json.loads(json.dumps(whole, default=plain_number))
        return copy

    def _saved(self) -> dict[str, Any]:
        curriculum, trained = self._drawing.curriculum.state, str(self._held_out.trained)
        return vars(self._state) | {"curriculum": curriculum, "trained": trained}

    def _close_step(
        self, metrics: Mapping[str, Any], *, supervised: bool = False
    ) -> tuple[Event, str | None]:
        """Log the step with a trainer's metrics. Return its event, and any cause to stop."""
        state, groups, drawing, cause = self._state, self._groups, self._drawing, None
        state.step, state.stage_step, self._groups = state.step + 1, state.stage_step + 1, []
        self._faults.passed_over(self._held_out.streams.failures)
        figures: Event = {"kind": "imitate"}
        if not supervised:
            lost = {"generator_errors": drawing.unmade, "unfit": drawing.unfit}
            read = sum(group.prompt_tokens for group in groups)
            errors = self._faults.in_groups(groups) + drawing.unmade
            cause = self._faults.end_step(errors, len(groups) + drawing.unmade)
            drawing.drawn = drawing.unmade = drawing.unfit = 0
            if self._scope.reward:
                sound = [group for group in groups if not group.failed]
                state.reward = self._scope.reward.update(state.reward, sound)
            figures = {
                "kind": "reinforce",
                **rates.step_measures(groups),
                **{name: count for name, count in lost.items() if count},
                "held_out_overlap": self._note_undrawn(groups),
                "tokens": state.tokens,
                "generated_tokens": sum(r.tokens for group in groups for r in group.rollouts),
                **({"prompt_tokens": read} if read else {}),
                "envs": drawing.curriculum.describe(),
            }
            if drawing.hints and (hinted := drawing.hints.end_step(groups)):
                figures["hints"] = hinted
            if PROMPT_LIMIT in figures["failures"]:
                drawing.cap_outgrown(groups)
        drawing.curriculum.end_step()
        if self._folder:
            count = self._scope.config.sample_groups
            kept = groups if count == "all" else groups[:count]
            self._folder.append(ROLLOUTS, group_lines(self._scope, state.step, kept))
        figures |= metrics
        return self._emit("step", figures | _cost(figures, self._parameters)), cause

    def _note_undrawn(self, groups: Sequence[Group]) -> int:
        """Record the caller's own requests as trained on. Return how many were held out."""
        self._drawing.problems.note(own := [g.request for g in groups if g.request.id is None])
        if leaked := [each for each in own if self._held_out.key(each) in self._held_out.keys]:
            self._held_out.withdraw(leaked)
            vars(self).pop("_tests", None)
        return len(leaked)

    def _next_curriculum(self) -> None:
        self._state.position += 1
        self._state.first_draw = self._drawing.next_id

    def _take_stock(self) -> None:
        """Note each data set's rows, and refuse one whose rows are not those that were dealt."""
        for id, deck in self._drawing.problems.decks.items():
            now = {"rows": deck.rows, "digest": deck.digest}
            was = self._state.data.get(id, now)
            if was["digest"] != deck.digest:
                counts = f"it had {was['rows']:,} rows, and has {deck.rows:,}"
                cause = "rows were edited or moved" if was["rows"] == deck.rows else counts
                raise InputError(
                    f"the file of {id} has changed since training began: {cause}. Put it back, or "
                    "go on in a branch, with --from"
                )
            held_out = sum(task_of(each).environment == id for each in self._held_out.problems)
            matched = max(0, deck.left_out - held_out)
            if matched and was is now:
                log.warning("%s: %d rows match an evaluation set, and are left out", id, matched)
            apart = {"held_out": held_out, "left_out": matched, "bad_rows": deck.bad_rows}
            self._state.data[id] = {**now, **apart}

    @cached_property
    def _tests(self) -> list[TestSet]:
        """The held-out problems that fit the model, and then each benchmark."""
        state, refusal = self._state, self._drawing.refusal
        state.left_out = evaluation.unfit_seeds(self._held_out, state.left_out, refusal)
        evaluation.check_benchmarks(sets := evaluation.benchmark_sets(self._held_out), refusal)
        unfit = set(state.left_out)
        fitting = [request for request in self._held_out.problems if request.seed not in unfit]
        return [TestSet(None, fitting, self._scope.config.eval), *sets]

    def _evaluate(self, policy: Policy) -> Event:
        """Score the policy on every test set, and log the results."""
        start, scope, state = perf_counter(), self._scope, self._state
        sets = {test.id: self._attempt(policy, test) for test in self._tests}
        groups = sets.pop(None)
        measures = {**rates.eval_measures(groups, scope.eval_environments), "tokens": state.tokens}
        if sets:
            measures["sets"] = {id: rates.set_measures(each) for id, each in sets.items()}
        if state.left_out:
            measures["unfit"] = len(state.left_out)
        if self._folder:
            self._folder.write_eval(state.step, group_lines(scope, state.step, groups))
            if sets:
                results = group_lines(scope, state.step, chain(*sets.values()))
                self._folder.write_eval(state.step, results, sets=True)
        state.evaluation_due = False
        return self._emit("eval", {**measures, "time": {"eval": perf_counter() - start}})

    def _attempt(self, policy: Policy, test: TestSet) -> list[Group]:
        unmade = self._faults.passed_over(self._held_out.streams.failures)
        groups = evaluation.evaluate(self._scope, policy, test, self._state.reward)
        self._faults.in_evaluation(groups, unmade)
        return groups

    def _emit(self, kind: str, fields: Mapping[str, Any]) -> Event:
        event = {"event": kind, "step": self._state.step, "stage": self._state.stage}
        event |= {**self._scope.label, **fields}
        if self._folder:
            self._folder.append(METRICS, [event])
        self._on_event(event)
        return event


def _cost(step: Mapping[str, Any], parameters: int | None) -> Event:
    """Return a step's tokens of each kind and its FLOPs, if the model's size is known."""
    if not parameters:
        return {}
    names = ("prompt_tokens", "generated_tokens", "trained_tokens")
    tokens = {name: step.get(name, 0) for name in names}
    return {**tokens, "flops": cost.flops(parameters, *tokens.values())}
