"""Decoding with `LlamaStep`, beside transformers' own forward pass over the same weights.

    python benchmarks/llama_step.py

The weights are random, and no response stops early. The two sides take turns on one thread.
Each shape decodes 8 rows and then 64, and the gain on the small one is larger with 8.
"""

from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import torch
from transformers import AutoConfig, AutoModelForCausalLM, logging

from gym_core import TrainerSettings
from gym_core_models.loading import Pretrained
from gym_core_models.network import Network
from gym_core_models.sampling import Job, sample

# width, layers, heads, key heads, inner width, vocabulary
SHAPES = {
    "the study's transformer": (64, 2, 4, 4, 128, 128),
    "SmolLM2-135M": (576, 30, 9, 3, 1536, 49_152),
}
ROWS, PROMPT, RESPONSE, TURNS = (8, 64), 16, 24, 5
_KEYS = (
    *("hidden_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads"),
    *("intermediate_size", "vocab_size"),
)


def network_of(folder: Path, shape: tuple[int, ...]) -> Network:
    config = AutoConfig.for_model("llama", **dict(zip(_KEYS, shape, strict=True)))
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    settings = TrainerSettings(gpus=0)
    source = Pretrained(str(folder), settings)
    return Network(source, settings, torch.device("cpu"))


def seconds(network: Network, rows: int) -> float:
    jobs = [Job(tuple(range(PROMPT)), Random(row), RESPONSE) for row in range(rows)]
    start = process_time()
    sample(network, None, jobs, 1.0, ())
    return process_time() - start


def main() -> None:
    torch.set_num_threads(1)
    logging.disable_progress_bar()
    print("| shape | rows | ours, ms | transformers, ms | ratio |\n|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        with TemporaryDirectory() as folder:
            network = network_of(Path(folder), shape)
            step = network._llama_step
            for rows in ROWS:
                times: tuple[list[float], list[float]] = [], []
                for _ in range(TURNS):
                    for side, taken in zip((step, None), times, strict=True):
                        network._llama_step = side
                        taken.append(1000 * seconds(network, rows))
                ours, theirs = map(median, times)
                print(f"| {name} | {rows} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
