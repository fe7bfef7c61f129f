"""Imitation against implicit world modelling at equal updates, and then multi-turn GRPO.

    python benchmarks/early_experience.py 0 1 2

A small transformer learns Sokoban from scratch. Finished runs under runs/ are read, not repeated.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

import gym_core
from gym_core.contracts.episode import INSTRUCTION
from gym_core.experience.forks import SYSTEM
from gym_core.records.rates import change_interval, share_interval

ROOT = Path("runs/early_experience")
DEMONSTRATIONS, UPDATES, RL_STEPS = 1024, 1200, 60
SUPERVISED = {"steps": UPDATES, "batch": 32, "levels": 0, "learning_rate": 1e-3}
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)


def new_model(folder: Path, seed: int) -> str:
    """A cell, an action and each fixed sentence is one token."""
    special = ["<unk>", "<end>", "<system>", "<user>", "<assistant>"]
    words = [
        *special,
        *"#-.$*@+\n",
        "up",
        "down",
        "left",
        "right",
        "Action:",
        "<answer>",
        "</answer>",
    ]
    core = Tokenizer(models.WordLevel({word: id for id, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Split(
        Regex(r"<[^<>]*>|[A-Za-z]+:?|[^ ]"), "removed", invert=True
    )
    sokoban = gym_core.make("sokoban")
    reasons = (
        "a wall is in the way",
        "the box cannot move that way",
        "give up, down, left or right",
    )
    refusals = [f"That action is not allowed: {reason}." for reason in reasons]
    core.add_special_tokens(special)
    core.add_tokens(
        [sokoban.episode(sokoban.sample().problem).goal, INSTRUCTION, SYSTEM, *refusals]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", chat_template=TEMPLATE
    )
    shape = {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
    }
    torch.manual_seed(seed)
    config = AutoConfig.for_model(
        "llama", vocab_size=len(tokenizer), bos_token_id=None, eos_token_id=1, **shape
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def train(name: str, seed: int, model: str, curriculum: dict[str, Any]) -> Path:
    trainer = {
        "kind": "local",
        "gpus": 0,
        "algorithm": "grpo",
        "prompts": 16,
        "learning_rate": 1e-4,
    }
    trainer |= {
        "max_response_tokens": 4,
        "micro_batch": 256,
        "generation_batch": 512,
        "save_every": 0,
    }
    config = {
        "seed": seed,
        "model": model,
        "environments": "sokoban",
        "curriculum": curriculum,
        "eval": {"every": 0, "problems": 400, "levels": [0, 1]},
        "trainer": trainer,
        "sample_groups": 0,
    }
    return Path(gym_core.train(config, out=ROOT / f"{name}-seed{seed}", quiet=True)["run"])


def solved(run: Path, level: int) -> list[bool]:
    lines = map(json.loads, max(run.glob("evals/*")).read_text().splitlines())
    return [line["status"] == "correct" for line in lines if line["difficulty"] == level]


def next_state(runs: list[Path], stage: int) -> str:
    lines = (line for run in runs for line in (run / "metrics.jsonl").read_text().splitlines())
    events = [
        e for e in map(json.loads, lines) if e["event"] == "world_model" and e["stage"] == stage + 1
    ]
    total = sum(event["transitions"] for event in events)
    return f"{100 * sum(event['correct'] for event in events) / total:.0f}" if total else ""


def row(title: str, runs: list[Path], baseline: list[Path] | None) -> list[str]:
    cells = [title]
    for level in (0, 1):
        results = [solved(run, level) for run in runs]
        pooled = [each for result in results for each in result]
        low, high = share_interval(sum(pooled), len(pooled))
        each_seed = ", ".join(f"{100 * fmean(result):.0f}" for result in results)
        cells.append(f"{100 * fmean(pooled):.1f} [{100 * low:.1f}, {100 * high:.1f}] ({each_seed})")
        before = [each for run in baseline or () for each in solved(run, level)]
        moves = [new - old for old, new in zip(before, pooled, strict=False)]
        low, high = change_interval(moves.count(1), moves.count(-1), len(moves))
        cells.append(
            f"{100 * fmean(moves):+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]" if moves else ""
        )
    return [*cells, " → ".join(filter(None, (next_state(runs, stage) for stage in (0, 1))))]


def main() -> None:
    parser = argparse.ArgumentParser(description="Imitation, IWM and GRPO on Sokoban.")
    parser.add_argument("seeds", type=int, nargs="+")
    seeds = parser.parse_args().seeds
    torch.set_num_threads(1)
    starts = {seed: new_model(ROOT / f"new-seed{seed}", seed) for seed in seeds}
    rows, imitated = [], {}
    for count in (DEMONSTRATIONS, DEMONSTRATIONS // 8):
        shared = {**SUPERVISED, "demonstrations": count}
        kinds: dict[str, dict[str, Any]] = {
            "imitation": {},
            "iwm": {"proposals": "random", "validation": 50},
        }
        runs = {
            kind: [
                train(f"{kind}-{count}", s, starts[s], {"kind": kind, **shared, **more})
                for s in seeds
            ]
            for kind, more in kinds.items()
        }
        imitated[count] = runs["imitation"]
        rows.append(row(f"imitation, {count}", runs["imitation"], None))
        rows.append(row(f"IWM, {count}", runs["iwm"], runs["imitation"]))
    before = imitated[DEMONSTRATIONS // 8]
    static = {"kind": "static", "levels": 0, "steps": RL_STEPS}
    after = [
        train("grpo", s, str(run / "model"), static) for s, run in zip(seeds, before, strict=True)
    ]
    rows.append(row(f"imitation, {DEMONSTRATIONS // 8}, then GRPO", after, before))
    header = [
        "method, demonstrations",
        "4×4, %",
        "against imitation",
        "5×5, %",
        "against imitation",
        "next state, %",
    ]
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
