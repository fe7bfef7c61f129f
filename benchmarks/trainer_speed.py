"""The `local` trainer beside TRL's GRPOTrainer: rollouts trained each second, and peak memory.

    pip install trl
    hf download HuggingFaceTB/SmolLM2-135M-Instruct --include "*.json" --include "*.safetensors"
    python benchmarks/trainer_speed.py [WORKLOAD]...

Both sides get the same weights, sorting prompts, verifier, limit on responses, micro-batch and
fused AdamW, in fp32, with one GRPO update a step and no KL term. TRL generates with transformers,
and has its activation checkpointing and extra padding off. `WORKLOADS` gives the sizes. The tiny
model is a Llama of 2 layers and width 64, after a warm start. `smol-bf16` has never been run.

Each side has a process of its own with one CPU thread, and they take turns, a step at a time. A
step is generation, scoring and the update, with no logging or saving, and the first is not timed.
The rates count every sampled rollout, including those with no advantage, which `local` skips.
It runs offline, and needs Linux for the memory figures.
"""

import argparse
import multiprocessing
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import gym_core

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROLLOUTS = 8
LEARNING_RATE = 1e-6  # so low that both sides sample from much the same policy throughout


@dataclass(frozen=True)
class Workload:
    model: str
    prompts: int
    response_tokens: int
    micro_batch: int
    steps: int
    """Timed ones, after one that is not."""
    all_signal: bool
    """A rollout's place in its group is added to its reward, so none can be skipped or merged."""
    bf16: bool = False
    full: bool = False
    """No response stops before the limit, so both sides have equally many tokens."""


WORKLOADS = {
    "tiny": Workload("tiny", 16, 24, 128, steps=20, all_signal=False),
    "tiny-signal": Workload("tiny", 16, 24, 128, steps=20, all_signal=True),
    "smol-signal": Workload(SMOL, 2, 24, 8, steps=2, all_signal=True),
    "smol-bf16": Workload(SMOL, 4, 24, 8, steps=2, all_signal=True, bf16=True),
    "smol-long": Workload(SMOL, 1, 192, 4, steps=1, all_signal=True, full=True),
}
USUAL = ("tiny", "tiny-signal", "smol-signal")
SORTING: dict[str, Any] = {"settings": {"start": 2}, "params": {"max_value": 19}}


class Side:
    """What the two trainers have in common: the problems, the reward and the clocks."""

    def __init__(self, work: Workload, pipe: Connection) -> None:
        self.work, self._pipe = work, pipe
        self._sorting = gym_core.make("sorting", **SORTING["settings"])
        indices = range((work.steps + 1) * work.prompts)
        self._problems = [
            self._sorting.problem(self._sorting.task(2 + index % 7, SORTING["params"], index=index))
            for index in indices
        ]
        self.messages = [
            [{"role": "user", "content": self._sorting.question(problem)}]
            for problem in self._problems
        ]
        self._tokens: list[int] = []
        self._signal: list[bool] = []

    def rewards(self, index: int, texts: Sequence[str], tokens: Sequence[int]) -> list[float]:
        scores = [self._sorting.score(self._problems[index], text).score for text in texts]
        if self.work.all_signal:
            scores = [score + 2**place for place, score in enumerate(scores)]
        self._tokens += tokens
        self._signal.append(len(set(scores)) > 1)
        return scores

    def imported(self) -> None:
        self._libraries = memory("VmRSS")

    def await_turn(self) -> None:
        self._pipe.send(None)
        self._pipe.recv()
        self._tokens, self._signal = [], []
        self._start = process_time(), perf_counter()

    def end_turn(self) -> None:
        figures = {
            "cpu": process_time() - self._start[0],
            "wall": perf_counter() - self._start[1],
            "rollouts": len(self._tokens),
            "tokens": fmean(self._tokens),
            "signal": fmean(self._signal),
            "peak": memory("VmHWM"),
            "libraries": self._libraries,
        }
        self._pipe.send(figures)


def memory(field: str) -> float:
    """In MB. `getrusage` would give the parent's peak where that is higher."""
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def ours(work: Workload, pipe: Connection) -> None:
    from gym_core import Group, Request, Rollout, Setup, Task, TrainerSettings, Verdict
    from gym_core_local.trainer import Local

    side = Side(work, pipe)
    side.imported()
    settings = TrainerSettings(
        algorithm="grpo",
        max_response_tokens=work.response_tokens,
        micro_batch=work.micro_batch,
        generation_batch=work.prompts * ROLLOUTS,
        precision="bf16" if work.bf16 else "fp32",
        gpus=0,
    )
    trainer = Local(settings, Setup(work.model, {}, 0, {}))
    trainer._learner.set_learning_rate(LEARNING_RATE)
    if work.full:
        trainer.chat.stop_ids.clear()
    for step in range(work.steps + 1):
        side.await_turn()
        indices, groups = range(step * work.prompts, (step + 1) * work.prompts), []
        requests = [Request(tuple(side.messages[index]), seed=index) for index in indices]
        sampled = trainer.generate(requests, samples=ROLLOUTS, temperature=1)
        for index, replies in zip(indices, sampled, strict=True):
            rewards = side.rewards(index, [r.text for r in replies], [r.tokens for r in replies])
            rollouts = zip(replies, rewards, strict=True)
            # An update reads the reward, and not the verdict.
            graded = (Rollout((reply,), Verdict.correct(), reward) for reply, reward in rollouts)
            groups.append(Group(Request((), task=Task("sorting")), tuple(graded)))
        trainer.update(groups)
        side.end_turn()


def trl(work: Workload, pipe: Connection) -> None:
    import torch
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback, TrainerCallback
    from trl.trainer.grpo_config import GRPOConfig
    from trl.trainer.grpo_trainer import GRPOTrainer

    side = Side(work, pipe)
    side.imported()

    def reward(completions: Any, completion_ids: Any, index: Any, **_: Any) -> list[Any]:
        texts = [completion[0]["content"] for completion in completions]
        tokens = [len(ids) for ids in completion_ids]
        groups = (slice(start, start + ROLLOUTS) for start in range(0, len(texts), ROLLOUTS))
        return [each for at in groups for each in side.rewards(index[at][0], texts[at], tokens[at])]

    class Turns(TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            side.await_turn()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            side.end_turn()

    with TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            loss_type="grpo",
            beta=0,
            num_generations=ROLLOUTS,
            max_completion_length=work.response_tokens,
            per_device_train_batch_size=work.micro_batch,
            gradient_accumulation_steps=work.prompts * ROLLOUTS // work.micro_batch,
            max_steps=work.steps + 1,
            learning_rate=LEARNING_RATE,
            lr_scheduler_type="constant",
            weight_decay=0.01,
            optim="adamw_torch_fused",
            generation_kwargs={"min_new_tokens": work.response_tokens} if work.full else None,
            use_cpu=True,
            bf16=work.bf16,
            activation_checkpointing=False,
            disable_dropout=True,
            pad_to_multiple_of=None,
            shuffle_dataset=False,
            logging_strategy="no",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        rows = [{"prompt": each, "index": index} for index, each in enumerate(side.messages)]
        trainer = GRPOTrainer(
            AutoModelForCausalLM.from_pretrained(work.model, dtype=torch.float32),
            reward,
            config,
            Dataset.from_list(rows),
            processing_class=AutoTokenizer.from_pretrained(work.model),
            callbacks=[Turns()],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()


def tiny_sorter(folder: Path) -> str:
    """The tests' Llama, taught to sort about half of the time."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import tiny_model

    ends = [tiny_model.WORDS.index(word) for word in ("<eos>", "<end>")]
    imitation = {"steps": 150, "batch": 64, "levels": [0, 8], "learning_rate": 3e-3}
    config = {
        "model": tiny_model.save(folder / "new", num_key_value_heads=4, eos_token_id=ends),
        "environments": [{"name": "sorting", **SORTING}],
        "curriculum": {"kind": "imitation", **imitation},
        "eval": {"every": 0, "problems": 1},
        "trainer": {"kind": "local", "gpus": 0, "max_response_tokens": 24, "micro_batch": 64},
    }
    return str(gym_core.train(config, out=folder / "run", quiet=True)["model"])


def race(work: Workload) -> list[list[dict[str, float]]]:
    """Each side's figures for each timed step."""
    context, pipes, processes = multiprocessing.get_context("spawn"), [], []
    sides: tuple[Callable[[Workload, Connection], None], ...] = (ours, trl)
    for side in sides:
        near, far = context.Pipe()
        processes.append(context.Process(target=side, args=(work, far), daemon=True))
        processes[-1].start()
        far.close()
        pipes.append(near)
    steps: list[list[dict[str, float]]] = [[] for _ in sides]
    for _ in range(work.steps + 1):
        for pipe in pipes:
            pipe.recv()  # both are idle
        for pipe, figures in zip(pipes, steps, strict=True):
            pipe.send(None)
            figures.append(pipe.recv())
    for process in processes:
        process.join()
    return [figures[1:] for figures in steps]


def row(name: str, sides: list[list[dict[str, float]]]) -> list[str]:
    def mean(key: str) -> list[float]:
        return [fmean(step[key] for step in steps) for steps in sides]

    def pair(values: Sequence[float], form: str) -> str:
        return " / ".join(format(value, form) for value in values)

    def rates(clock: str) -> str:
        a, b = (count / time for count, time in zip(mean("rollouts"), mean(clock), strict=True))
        return f"{pair((a, b), ',.0f' if b > 100 else '.2f')} = {a / b:.1f}×"

    last = [steps[-1] for steps in sides]
    return [
        name,
        pair(mean("tokens"), ".1f"),
        pair(mean("signal"), ".0%"),
        rates("cpu"),
        rates("wall"),
        pair([step["peak"] for step in last], ",.0f"),
        pair([step["peak"] - step["libraries"] for step in last], ",.0f"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="The local trainer beside TRL's GRPOTrainer.")
    parser.add_argument("workloads", nargs="*", default=USUAL, help=", ".join(WORKLOADS))
    names = parser.parse_args().workloads
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"no workload is called {min(unknown)}")
    switches = ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS")
    threads = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
    os.environ.update(dict.fromkeys((*switches, *threads), "1"))

    print("Each cell gives local / TRL.\n")
    print("| workload | tokens a response | groups with signal | rollouts a CPU second ", end="")
    print("| rollouts a second | peak MB | peak MB above the imports |\n" + "|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        for name in names:
            work = WORKLOADS[name]
            if work.model == "tiny":
                work = replace(work, model=tiny_sorter(Path(folder)))
            print(f"| {' | '.join(row(name, race(work)))} |", flush=True)


if __name__ == "__main__":
    main()
