"""The bundled configs' models in their published shapes, with no weights.

Each has Qwen's real vocabulary and its family's real chat template, from the packages of
recipes-requirement.txt. They are laid out as a hub cache, so the configs run unchanged.

Run as a script, it downloads the small models' real configs and tokenizers.
"""

import shutil
from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers import AutoConfig, PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import TikTokenConverter

from run_folders import ROOT

PACKAGES = ROOT / ".venv-verl/published"
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"  # noqa: E501
BAR = "\N{FULLWIDTH VERTICAL LINE}"
QWEN = {"special": ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], "eos": 2, "bos": None}
ROLES = ("end▁of▁sentence", "User", "Assistant", "begin▁of▁sentence")
DEEPSEEK = {"special": [f"<{BAR}{name}{BAR}>" for name in ROLES], "eos": 0, "bos": 3}
SIZES = (
    *("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers"),
    *("num_attention_heads", "num_key_value_heads", "max_position_embeddings"),
    "tie_word_embeddings",
)
MODELS = {
    "ProRL-1.5B-v2": ("deepseek_r1_distill", 151936, 1536, 8960, 28, 12, 2, 131072, False),
    "open-thoughts/OpenThinker3-1.5B": ("qwen2_5", 151936, 1536, 8960, 28, 12, 2, 32768, True),
    "Qwen/Qwen2.5-3B-Instruct": ("qwen2_5", 151936, 2048, 11008, 36, 16, 2, 32768, True),
    "Qwen/Qwen2.5-7B-Instruct": ("qwen2_5", 152064, 3584, 18944, 28, 28, 4, 32768, False),
    "Qwen/Qwen3-4B": ("qwen3", 151936, 2560, 9728, 36, 32, 8, 40960, True),
}


@cache
def vocabulary():
    file = PACKAGES / "qwen_agent/utils/qwen.tiktoken"
    return TikTokenConverter(str(file), WORDS, extra_special_tokens=[]).converted()


def save(name, folder):
    template, *sizes = MODELS[name]
    marks = DEEPSEEK if template.startswith("deepseek") else QWEN
    ends = {
        f"{end}_token": marks["special"][marks[end]]
        for end in ("eos", "bos")
        if marks[end] is not None
    }
    core = vocabulary().from_str(vocabulary().to_str())
    core.add_special_tokens(marks["special"])
    core.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    jinja = (PACKAGES / f"trl/chat_templates/{template}.jinja").read_text()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, chat_template=jinja, pad_token=marks["special"][0], **ends
    )
    tokenizer.save_pretrained(folder)
    kind, own = ("qwen3", {"head_dim": 128}) if template == "qwen3" else ("qwen2", {})
    AutoConfig.for_model(
        kind,
        architectures=[f"{kind.title()}ForCausalLM"],
        eos_token_id=tokenizer.eos_token_id,
        dtype="bfloat16",
        **dict(zip(SIZES, sizes, strict=True)),
        **own,
    ).save_pretrained(folder)
    return Path(folder)


def provide(name, hub_cache):
    """Put the model where a config that is run from the working folder finds it."""
    if "/" not in name:
        return save(name, name)
    repository, commit = Path(hub_cache, "models--" + name.replace("/", "--")), "0" * 40
    shutil.rmtree(repository, ignore_errors=True)
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    return save(name, repository / "snapshots" / commit)


if __name__ == "__main__":
    for size in ("135M", "360M"):
        name, files = f"HuggingFaceTB/SmolLM2-{size}-Instruct", ["*config.json", "tokenizer.json"]
        snapshot_download(name, allow_patterns=files)
