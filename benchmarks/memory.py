"""The peak memory of a whole run on a CPU, beside what `--dry-run` estimates for it.

    python benchmarks/memory.py wide deep long
    python benchmarks/memory.py prompted --set trainer.kind=verl --set trainer.cpu_ranks=1

Random Llamas take two GRPO steps of two passes, and every sequence is as long as it may be. With
--no-estimate, it measures whichever gym-core is first on PYTHONPATH, such as an earlier release.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from gym_core import Environment, Params, Reward, Rollout, Verdict

# width, layers, vocabulary, prompt tokens, response tokens, sequences in a pass
SIZES = {
    "wide": (1024, 8, 32_000, 32, 96, 2),
    "deep": (256, 24, 8_000, 32, 352, 4),
    "long": (128, 12, 64_000, 64, 1984, 2),
    "prompted": (128, 12, 64_000, 1984, 64, 2),
}


@dataclass(frozen=True)
class Words:
    numbers: list[int]


class Count(Params):
    count: int = 10


class Filler(Environment[Count, Words]):
    """A prompt of so many one-token words."""

    def params(self, difficulty: int) -> Count:
        return Count()

    def generate(self, params: Count, rng: Random) -> Words:
        return Words([rng.randrange(1000) for _ in range(params.count)])

    def prompt(self, problem: Words) -> str:
        return " ".join(f"w{number}" for number in problem.numbers)

    def verify(self, problem: Words, answer: str) -> Verdict:
        return Verdict.exact(answer == str(problem.numbers[0]))


class Arbitrary(Reward):
    """Rollouts differ in it, so that each one is trained on."""

    def value(self, rollout: Rollout, state: Any) -> float:
        return Random(rollout.turns[0].text).random()


def save_model(folder: Path, width: int, layers: int, vocabulary: int) -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast, logging

    logging.disable_progress_bar()
    words = Tokenizer(models.WordLevel({f"w{n}": n for n in range(vocabulary)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    named = {"unk_token": "w0", "eos_token": f"w{vocabulary - 1}"}
    PreTrainedTokenizerFast(tokenizer_object=words, **named).save_pretrained(folder)
    heads = {"num_attention_heads": width // 64, "num_key_value_heads": width // 128}
    shape = {"hidden_size": width, "intermediate_size": 3 * width, "num_hidden_layers": layers}
    rest = {
        "vocab_size": vocabulary,
        "max_position_embeddings": 8192,
        "eos_token_id": vocabulary - 1,
    }
    config = AutoConfig.for_model("llama", **heads, **shape, **rest)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    (folder / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ m.content }} {% endfor %}"
    )


def write_config(folder: Path, prompt: int, response: int, sequences: int) -> Path:
    trainer = {"kind": "local", "gpus": 0, "algorithm": "grpo", "steps": 2, "rollouts": 2}
    trainer |= {"prompts": sequences, "micro_batch": sequences, "generation_batch": 2 * sequences}
    trainer |= {"max_prompt_tokens": prompt, "max_response_tokens": response}
    config = {
        "model": str(folder / "model"),
        "plugins": [__file__],
        "environments": [{"name": "filler", "params": {"count": prompt - 10}}],
        "curriculum": {"kind": "static", "levels": 0},
        "reward": "arbitrary",
        "eval": {"problems": sequences, "levels": 0},
        "trainer": trainer,
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


def peak_gib(command: list[str]) -> float:
    """Over the run's processes together, each with its share of the pages that they share."""
    peak = resident = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        root = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.Error):
                every = [root, *root.children(recursive=True)]
                # The proportional size is slow to read, so it is read only at a new peak.
                if (now := sum(each.memory_info().rss for each in every)) > 1.005 * resident:
                    resident = now
                    peak = max(peak, sum(each.memory_full_info().pss for each in every))
            time.sleep(0.2)
        if run.returncode:
            sys.exit(run.communicate()[1].decode())
    return peak / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description="Peak memory beside its estimate.")
    parser.add_argument("sizes", nargs="+", choices=SIZES)
    parser.add_argument("--set", action="append", default=[], help="as for gym-core train")
    parser.add_argument("--no-estimate", action="store_true")
    arguments = parser.parse_args()
    print("| size | measured, GiB | estimated, GiB | estimate ÷ measured |\n|---|---|---|---|")
    for name in arguments.sizes:
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            save_model(folder / "model", *SIZES[name][:3])
            config = write_config(folder, *SIZES[name][3:])
            command = [sys.executable, "-m", "gym_core", "train", str(config)]
            command += [f"--out={folder / 'run'}", *(f"--set={each}" for each in arguments.set)]
            measured, beside = peak_gib(command), "| |"
            if not arguments.no_estimate:
                dry = subprocess.check_output([*command, "--dry-run", "--json"])
                estimated = json.loads(dry)["memory"]["peak_gib"]
                beside = f"{estimated:.2f} | {estimated / measured:.2f} |"
        print(f"| `{name}` | {measured:.2f} | {beside}", flush=True)


if __name__ == "__main__":
    main()
