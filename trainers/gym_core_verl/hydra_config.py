"""verl's own config, composed from the trainer's settings and then from its `overrides`."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from difflib import get_close_matches
from importlib.util import find_spec
from math import gcd
from pathlib import Path
from typing import Any

import hydra
from omegaconf import OmegaConf
from verl.trainer.ppo.core_algos import get_adv_estimator_fn
from verl.trainer.ppo.utils import need_critic
from verl.utils.config import omega_conf_to_dataclass, validate_config
from verl.workers.config import HFModelConfig

from gym_core import InputError, Obstacles, Setup
from gym_core_models.chat import Chat
from gym_core_models.loading import Pretrained
from gym_core_verl import vllm_limits
from gym_core_verl.hardware import Hardware
from gym_core_verl.settings import VerlSettings

_ACTOR, _MODEL, _ROLLOUT = (f"actor_rollout_ref.{part}" for part in ("actor", "model", "rollout"))
_KEY = ("trainer", "overrides")
_MISSING = object()
_MODEL_FIELDS = [field.name for field in fields(HFModelConfig)]  # building one would load files
_PADDING_TOKENS = 128  # the length of the samples with which verl evens out a batch
_REHEARSAL = {
    f"{_ROLLOUT}.enforce_eager": True,
    f"{_ROLLOUT}.enable_sleep_mode": False,
    f"{_ROLLOUT}.max_num_batched_tokens": 2048,
    f"{_ROLLOUT}.engine_kwargs.vllm.distributed_executor_backend": "uni",
}

# What gym-core does itself, by the start of verl's keys for it. An override would have no effect.
_REPLACED = {
    "model_engine": "gym-core trains on FSDP2",
    "data.": "prompts come from the curriculum, worded by the `chat` block",
    "reward.": "rewards come from the verifier and the `reward` block",
    "custom_reward_function.": "rewards come from the verifier and the `reward` block",
    "critic.": "GRPO and DAPO have no critic",
    "algorithm.filter_groups.": "use trainer.refill, draw_prompts and max_refills",
    "trainer.v1.": "a curriculum needs the synchronous trainer",
    "trainer.total_": "use trainer.steps",
    "trainer.default_": "checkpoints go to the run folder",
    "trainer.resume_": "the same command resumes",
    "trainer.val_": "use the `eval` block",
    f"{_ROLLOUT}.val_kwargs.": "use the `eval` block",
    f"{_ROLLOUT}.multi_turn.": "gym-core has its own agent loop",
    f"{_ROLLOUT}.prompt_length": "use trainer.max_prompt_tokens",
    f"{_ROLLOUT}.response_length": "use trainer.max_response_tokens",
    f"{_MODEL}.custom_chat_template": "use chat.template",
    f"{_MODEL}.tokenizer_path": "put the tokenizer in the model's folder",
    f"{_MODEL}.lora": "use trainer.lora",
    f"{_ACTOR}.checkpoint.": "gym-core writes the checkpoints",
    "actor_rollout_ref.ref.": "the actor's workers compute the reference",
}


def compose(
    settings: VerlSettings,
    setup: Setup,
    hardware: Hardware,
    model: Pretrained | None = None,
    chat: Chat | None = None,
) -> Any:
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        config = hydra.compose("ppo_trainer")
    owned = {key: (name, value) for name, key, value in _mapped(settings, setup, hardware)}
    ours, found = _defaults(settings, hardware), Obstacles()
    with found.noting():
        ours |= vllm_limits.limits(settings, hardware, model, chat, setup.long_requests)
    ours |= {key: value for key, (_, value) in owned.items()}
    for key, value in ours.items():
        OmegaConf.update(config, key, value, force_add=True)
    for written, value in settings.overrides.items():
        with found.noting():
            if (key := written.lstrip("+")) in owned:
                name = owned[key][0]
                reason = f"is set by {name}" if name else "is set by gym-core, which depends on it"
                raise InputError(reason, (*_KEY, written))
            _check_override(config, written, value)
            OmegaConf.update(config, key, value, merge=False, force_add=True)
    correction = config.algorithm.rollout_correction
    theirs = correction.rollout_is or correction.rollout_rs or correction.bypass_mode
    if theirs or settings.corrected.importance_cap:  # whatever an override says
        config.actor_rollout_ref.rollout.calculate_log_probs = True
    with found.noting():
        _validate(config, hardware)
    found.raise_any()
    return config


def mini_batch_size(rows: int, settings: VerlSettings, ranks: int) -> int:
    """Return the groups that hold that many rows, in equal parts for the ranks."""
    unit = ranks // gcd(ranks, settings.rollouts)
    return -(-rows // (settings.rollouts * unit)) * unit


def _mapped(
    settings: VerlSettings, setup: Setup, hardware: Hardware
) -> Iterator[tuple[str | None, str, Any]]:
    """Yield the keys that no override may change: gym-core's name, verl's, and the value."""
    yield "model", f"{_MODEL}.path", str(setup.model)
    yield "seed", f"{_ROLLOUT}.seed", setup.seed % 2**31
    rows = -(-settings.prompts // settings.updates_per_step) * settings.rollouts
    groups = mini_batch_size(rows, settings, hardware.ranks)
    for name, key, value in [
        ("prompts", "data.train_batch_size", settings.prompts),
        ("rollouts", f"{_ROLLOUT}.n", settings.rollouts),
        ("temperature", f"{_ROLLOUT}.temperature", settings.temperature),
        ("max_prompt_tokens", "data.max_prompt_length", settings.max_prompt_tokens),
        ("max_response_tokens", "data.max_response_length", settings.max_response_tokens),
        ("learning_rate", f"{_ACTOR}.optim.lr", settings.learning_rate),
        ("weight_decay", f"{_ACTOR}.optim.weight_decay", settings.weight_decay),
        ("max_grad_norm", f"{_ACTOR}.optim.clip_grad", settings.max_grad_norm),
        ("max_grad_norm", f"{_ACTOR}.grad_clip", settings.max_grad_norm),
        ("updates_per_step", f"{_ACTOR}.ppo_mini_batch_size", groups),
        ("clip_low", f"{_ACTOR}.clip_ratio", settings.clip[0]),
        ("clip_low", f"{_ACTOR}.clip_ratio_low", settings.clip[0]),
        ("clip_high", f"{_ACTOR}.clip_ratio_high", settings.clip[1]),
        ("kl", f"{_ACTOR}.use_kl_loss", settings.kl > 0),
        ("kl", f"{_ACTOR}.kl_loss_coef", settings.kl),
        ("gpus", "trainer.n_gpus_per_node", hardware.ranks_per_node),
        ("gpus", "trainer.device", "cuda" if hardware.gpus else "cpu"),
        ("nodes", "trainer.nnodes", hardware.nodes),
        ("rollout", f"{_ROLLOUT}.name", hardware.rollout),
        ("steps", "trainer.total_training_steps", settings.steps),
        ("save_every", "trainer.save_freq", -1),
        ("address", "ray_kwargs.ray_init.address", None),
        ("address", "ray_kwargs.ray_init.include_dashboard", None),
        ("address", "ray_kwargs.ray_init.resources", None),
    ]:
        yield f"trainer.{name}", key, value
    yield "eval.every", "trainer.test_freq", -1
    if settings.entropy_bonus:
        yield "trainer.entropy_bonus", f"{_ACTOR}.calculate_entropy", True
    if lora := settings.lora:
        yield "trainer.lora", f"{_MODEL}.lora_rank", lora.rank
        yield "trainer.lora", f"{_MODEL}.lora_alpha", lora.alpha
        yield "trainer.lora", f"{_MODEL}.target_modules", list(lora.modules or ()) or "all-linear"
    if hardware.rollout == "vllm":
        receiver = "gym_core_verl.weight_transfer.Receiver"
        yield None, f"{_ROLLOUT}.engine_kwargs.vllm.worker_extension_cls", receiver
    for key, fixed in {
        f"{_MODEL}.lora.merge": bool(settings.lora),
        f"{_ACTOR}.strategy": "fsdp2",
        f"{_ACTOR}.fsdp_config.strategy": "fsdp2",
        f"{_ACTOR}.use_dynamic_bsz": True,
        f"{_ACTOR}.shuffle": False,
        f"{_ROLLOUT}.agent.default_agent_loop": "gym_core",
        f"{_ROLLOUT}.agent.agent_loop_config_path": str(Path(__file__).with_name("agents.yaml")),
        "transfer_queue.enable": True,
        "trainer.use_v1": True,
    }.items():
        yield None, key, fixed


def _defaults(settings: VerlSettings, hardware: Hardware) -> dict[str, Any]:
    gpu = bool(hardware.gpus)
    bf16 = settings.precision == "bf16" or (settings.precision == "auto" and gpu)
    flash = gpu and bf16 and find_spec("flash_attn") is not None
    longest = max(settings.max_prompt_tokens + settings.max_response_tokens, _PADDING_TOKENS)
    mean = "seq-mean-token-mean" if settings.objective.averaging == "rollouts" else "token-mean"
    vllm = hardware.rollout == "vllm"
    helpers = hardware.ranks if vllm and gpu else 1
    asked = settings.gradient_checkpointing
    checkpointing = gpu if asked == "auto" else asked
    return {
        **(_REHEARSAL if hardware.rehearses_vllm else {}),
        "algorithm.adv_estimator": "grpo",
        f"{_ACTOR}.loss_agg_mode": mean,
        f"{_ACTOR}.ppo_max_token_len_per_gpu": settings.micro_batch * longest,
        f"{_ACTOR}.use_torch_compile": gpu,
        f"{_ACTOR}.fsdp_config.use_torch_compile": gpu,
        f"{_ACTOR}.fsdp_config.mixed_precision": {"param_dtype": "bf16" if bf16 else "fp32"},
        f"{_MODEL}.override_config.attn_implementation": "flash_attention_2" if flash else "sdpa",
        f"{_MODEL}.use_remove_padding": flash,
        f"{_MODEL}.enable_gradient_checkpointing": checkpointing,
        f"{_ROLLOUT}.dtype": "bfloat16" if bf16 else "float32",
        f"{_ROLLOUT}.max_num_seqs": settings.generation_batch,
        f"{_ROLLOUT}.tensor_model_parallel_size": 1,
        f"{_ROLLOUT}.calculate_log_probs": True,
        f"{_ROLLOUT}.agent.num_workers": helpers,
        "transfer_queue.backend.SimpleStorage.num_data_storage_units": helpers,
        "reward.num_workers": 0,
        "trainer.logger": ["console"],
        "trainer.project_name": "gym-core",
        "trainer.experiment_name": "run",
        "trainer.val_before_train": False,
        "trainer.resume_mode": "disable",
    }


def _check_override(config: Any, written: str, value: Any) -> None:
    key, known = written.lstrip("+"), dict(_entries(OmegaConf.to_container(config)))
    reason = next((why for start, why in _REPLACED.items() if key.startswith(start)), None)
    now = known.get(key, _MISSING)
    if reason:
        reason = f"has no effect here: {reason}"
    elif now is _MISSING:
        within_open = any(key.startswith(f"{name}.") for name in _open(known))
        if not (within_open or (written != key and key.split(".")[0] in known)):
            (nearest,) = get_close_matches(key[:200], known, n=1, cutoff=0)
            reason = f"verl has no such key; did you mean {nearest}? A leading + adds a new one"
    elif isinstance(now, dict) and now:
        reason = f"is a section of verl's config; set its keys, such as {key}.{next(iter(now))}"
    elif isinstance(now, int | float) and isinstance(value, str) and "${" not in value:
        reason = f"should be like {now!r}, not the text {value[:80]!r}"
    if reason:
        raise InputError(reason, (*_KEY, written))


def _open(known: Mapping[str, Any]) -> list[str]:
    """Return the sections that pass any key on to another library."""
    passed_on = (f"{_MODEL}.override_config", f"{_ROLLOUT}.engine_kwargs.vllm")
    return [*passed_on, *(name for name, value in known.items() if value == {})]


def _entries(section: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        yield f"{above}{name}", value
        if isinstance(value, dict):
            yield from _entries(value, f"{above}{name}.")


def _validate(config: Any, hardware: Hardware) -> None:
    try:
        OmegaConf.resolve(config)
        if need_critic(config):
            raise ValueError("this advantage estimator needs a critic, which is not supported")
        get_adv_estimator_fn(config.algorithm.adv_estimator)
        if novel := set(config.actor_rollout_ref.model) - {"_target_", *_MODEL_FIELDS}:
            raise ValueError(f"{_MODEL} takes no {', '.join(sorted(novel))}")
        validate_config(config, use_reference_policy=False, use_critic=False)
        rollout = omega_conf_to_dataclass(config.actor_rollout_ref.rollout)
    except Exception as error:  # verl asserts, and Hydra wraps whatever its dataclasses raise
        raise InputError(f"verl refuses the config: {error}", _KEY) from None
    shards = rollout.tensor_model_parallel_size
    can_split = hardware.rollout == "vllm" and hardware.gpus
    if hardware.ranks % shards or (shards > 1 and not can_split):
        reason = f"{hardware.ranks} ranks of {hardware.rollout} rollouts cannot split in {shards}s"
        raise InputError(reason, (*_KEY, f"{_ROLLOUT}.tensor_model_parallel_size"))
