import pytest
import torch

import tiny_model
from gym_core import Setup, TrainerSettings
from gym_core_local.trainer import Local
from gym_core_models.network import MASKABLE

torch.set_num_threads(1)  # tiny tensors are slower on two

_WINDOWED = {"tie_word_embeddings": False, "layer_types": ["sliding_attention", "full_attention"]}
ARCHITECTURES = {
    **{kind: {"kind": kind} for kind in sorted(MASKABLE)},  # gpt2: learned positions, and dropout
    "gemma": {"kind": "gemma", "tie_word_embeddings": False},
    "gemma2": {"kind": "gemma2", "final_logit_softcapping": 2.0, **_WINDOWED},
    "gemma3_text": {"kind": "gemma3_text", "sliding_window": 64, **_WINDOWED},
    "granite": {"kind": "granite", "logits_scaling": 2.0},
    "qwen3_moe": {
        "kind": "qwen3_moe",
        "num_experts": 4,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 16,
    },
    "smollm3": {"kind": "smollm3", "no_rope_layer_interval": 2},
    "unusual llama": {
        "attention_bias": True,
        "mlp_bias": True,
        "hidden_act": "gelu",
        "head_dim": 8,
        "num_key_value_heads": 4,
        "rms_norm_eps": 0.01,
        "rope_parameters": {"rope_type": "yarn", "factor": 4.0, "rope_theta": 100.0},
    },
    "narrow window": {"kind": "gemma3_text", "sliding_window": 4, **_WINDOWED},
    "outgrown window": {"kind": "gemma3_text", "sliding_window": 13, **_WINDOWED},
    "only windows": {"kind": "mistral", "sliding_window": 4},
    "convolution": {"kind": "lfm2", "layer_types": ["conv", "full_attention"]},
    "recurrent": {
        "kind": "qwen3_5_text",
        "layer_types": ["linear_attention", "full_attention"],
        **dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2),
        **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 16),
    },
    "alibi": {"kind": "bloom", "tie_word_embeddings": False},
}


@pytest.fixture(scope="session", params=ARCHITECTURES)
def architecture(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("architecture")
    return tiny_model.save(folder, initializer_range=0.2, **ARCHITECTURES[request.param])


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Random weights, large enough that the next token depends on the prompt."""
    return tiny_model.save(tmp_path_factory.mktemp("model"), initializer_range=0.2)


@pytest.fixture
def local(model):
    def build(model=model, template_kwargs=None, template=None, **settings):
        settings = TrainerSettings(**{"max_response_tokens": 10, "gpus": 0, **settings})
        return Local(settings, Setup(model, template_kwargs or {}, 0, {}, template=template))

    return build
