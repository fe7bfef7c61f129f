"""The four things that a GRPOTrainer is given, around one session."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from datasets import Dataset
from transformers import TrainerCallback

from gym_core import InputError, OutsideRun
from gym_core_models.chat import Chat, ChatSpec
from gym_core_trl import private
from gym_core_trl.ranks import Ranks
from gym_core_trl.rows import rows_of

_STATE = "gym_core"
_PLACES = 100_000
_MOST_LOGGED = 20  # environments


class Gym(TrainerCallback):
    """`GRPOTrainer(model, args=…, **Gym(config).arguments)`. With `out`, it writes a run folder.

    A data loader reads ahead, so its rows are blank. Problems are drawn when they are played.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | Mapping[str, Any],
        out: str | os.PathLike[str] | None = None,
    ) -> None:
        self._config, self._out, self._stack = config, out, ExitStack()
        self._ranks: Ranks | None = None
        self._figures: dict[str, float] = {}
        OutsideRun(config)  # a fault in it should come before the model loads
        private.accept_sampling_masks()

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "train_dataset": Dataset.from_dict({"prompt": [""] * _PLACES}),
            "rollout_func": self._roll_out,
            "reward_funcs": [gym_core],
            "callbacks": [self],
        }

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._stack.close()
        self._ranks = None

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if ranks := self._ranks:
            # TRL writes this into trainer_state.json, which makes a checkpoint hold the curriculum.
            state.stateful_callbacks[_STATE] = ranks.led(lambda: self._end_step(ranks))

    def on_train_end(self, *_: Any, **__: Any) -> None:
        if self._out and (ranks := self._ranks):
            ranks.led(lambda: self._run.finish(ranks))
        self._stack.close()

    def _roll_out(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        if not trainer.model.training:
            raise InputError("give TRL no eval_dataset; the config's `eval` block takes its place")
        if not (ranks := self._ranks):
            self._ranks = ranks = Ranks(trainer)
            ranks.led(lambda: self._open(ranks))
        rows, figures = ranks.led(lambda: self._play(ranks))
        own = rows[trainer.accelerator.process_index * len(prompts) :][: len(prompts)]
        columns: dict[str, Any] = {name: [row[name] for row in own] for name in own[0]}
        # A rollout that failed before its first reply has one token, which was not sampled.
        sampler = (
            [each or [0.0] for each in columns["logprobs"]] if any(columns["logprobs"]) else None
        )
        masks = columns.pop("candidates")
        columns[private.SAMPLING_MASK] = [each or [[0]] for each in masks] if any(masks) else None
        return {**columns, "logprobs": sampler, "gym_figures": figures}

    def _open(self, ranks: Ranks) -> None:
        trainer = ranks.trainer
        args, saved = trainer.args, trainer.state.stateful_callbacks.get(_STATE)
        if trainer.state.global_step and not saved:
            logging.getLogger(__name__).warning(
                "the checkpoint has no curriculum, so it starts anew"
            )
        as_trl_has_it = {
            "model": trainer.model.config.name_or_path,
            "trainer.temperature": args.temperature,
            "trainer.steps": trainer.state.max_steps,
            "trainer.prompts": args.generation_batch_size // args.num_generations,
            "trainer.rollouts": args.num_generations,
            "trainer.max_response_tokens": args.max_completion_length or ranks.context,
        }
        run = OutsideRun(
            self._config, self._out, saved, overrides=as_trl_has_it, refusal=ranks.refusal
        )
        self._run = self._stack.enter_context(run)
        if run.setup.template:
            raise InputError(
                "has no effect in TRL; give the tokenizer its template", ("chat", "template")
            )
        options = {**run.setup.template_kwargs, **trainer.chat_template_kwargs}
        # With no limit, a response takes the room that is left, so a prompt need only leave some.
        room = {"max_response_tokens": args.max_completion_length or 1}
        settings = run.settings.model_copy(update=room)
        spec = ChatSpec("", None, options, trainer.eos_token_ids, settings, ranks.context)
        ranks.chat = Chat(spec, private.tokenizer(trainer))
        self._evaluate(ranks)

    def _play(self, ranks: Ranks) -> tuple[list[dict[str, Any]], dict[str, float]]:
        run = self._run
        requests = run.draw(run.settings.prompts)
        groups = run.score_all(requests, ranks.play(requests, samples=run.settings.rollouts))
        run.record(groups)
        step, figures, self._figures = run.end_step(), self._figures, {}
        figures |= {name: step[name] for name in ("accuracy", "effective_prompt_ratio", "errors")}
        figures |= {f"rewards/{id}": value for id, value in step.get("rewards", {}).items()}
        for id, levels in list(step["envs"].items())[:_MOST_LOGGED]:
            figures |= {f"{id}/{name}": value for name, value in levels.items()}
        return [row for group in groups for row in rows_of(group)], figures

    def _end_step(self, ranks: Ranks) -> dict[str, Any]:
        self._evaluate(ranks)
        return self._run.state()

    def _evaluate(self, ranks: Ranks) -> None:
        if self._out and (accuracy := self._run.evaluate(ranks)) is not None:
            self._figures["held_out_accuracy"] = accuracy


def gym_core(
    gym_reward: list[float | None],
    gym_figures: list[dict[str, float | None]],
    log_metric: Callable[[str, float], None],
    **_: Any,
) -> list[float | None]:
    """Hand TRL the rewards and the figures. It logs a reward under its function's name."""
    for name, value in gym_figures[0].items():
        if value is not None:
            log_metric(f"gym/{name}", value)
    return gym_reward
