"""Resolve a config into plugins. Every fault in it is found here, before any model loads."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from gym_core.config.equipment import equip, resolved_tools
from gym_core.config.sampled import on_a_few
from gym_core.config.schema import BenchmarkEntry, Block, Config, EnvironmentEntry, Eval
from gym_core.config.source import REHEARSAL, template_text
from gym_core.config.trainer_settings import TrainerSettings
from gym_core.contracts.curriculum import Curriculum
from gym_core.contracts.environment import Environment, Environments
from gym_core.contracts.rollout import Reward
from gym_core.contracts.settings import Settings
from gym_core.contracts.task import Task, derive_seed
from gym_core.contracts.trainer import Setup, Trainer
from gym_core.episodes.starting import history_of
from gym_core.errors import InputError, Key, Obstacles, under
from gym_core.plugins import loader, registry
from gym_core.plugins.rewards import Sum
from gym_core.validation import explained
from gym_core.workers.activities import activity
from gym_core.workers.limits import Limits

log = logging.getLogger(__name__)

_OBJECTIVE_PLUGINS: tuple[registry.Kind, ...] = ("advantage", "loss")
_SAMPLING = {"samples", "temperature", "top_p"}
_UNDER_ALLOTMENTS = {"algorithm": "grpo"}  # DAPO's refill and penalty are for its own groups
T = TypeVar("T")
SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass(frozen=True)
class Scope:
    """All that a session needs of a config. One that only scores has no curriculum or reward."""

    config: Config
    """Resolved: every glob expanded and every default written out."""
    environments: Environments
    eval_environments: Environments
    names: Mapping[str, str]
    """The plugin's name behind each environment id."""
    curricula: Sequence[Curriculum] = ()
    reward: Reward | None = None
    benchmarks: Environments = field(default_factory=dict)
    """The environments of `eval.benchmarks`."""

    @cached_property
    def all_environments(self) -> Environments:
        return {**self.eval_environments, **self.benchmarks, **self.environments}

    def setup(self, folder: Path) -> Setup:
        files = map(Path, self.config.plugins)
        return Setup(
            model=self.config.model,
            template=self.config.chat.template,
            template_kwargs=self.config.chat.template_kwargs,
            seed=self.config.seed,
            environments=self.all_environments,
            folder=folder,
            plugin_files=tuple(file for file in files if file not in loader.unimported),
        )

    @property
    def outline(self) -> dict[str, list[str]]:
        """What a session's state is tied to."""
        kinds = [block["kind"] for block in self.config.curriculum]
        return {"environments": sorted(self.environments), "curriculum": kinds}

    @property
    def allotting(self) -> list[int]:
        """The places of the curricula that set the sizes of groups."""
        tasks = [Task(id, 0) for id in self.environments]
        return [n for n, each in enumerate(self.curricula) if any(map(each.allot, tasks))]

    @property
    def label(self) -> dict[str, bool]:
        """What marks each logged line, where no real model is trained."""
        return {}

    def seed_of(self, position: int) -> int:
        return derive_seed(self.config.seed, "context", position)

    def steps_of(self, position: int) -> int:
        return int(self.curricula[position].settings.steps or self.config.trainer["steps"])


@dataclass(frozen=True, kw_only=True)
class Plan(Scope):
    """The scope of a run of `train`, which has a trainer and a reward."""

    reward: Reward = field()
    trainer: type[Trainer]
    trainer_settings: TrainerSettings
    objective: Mapping[str, Any]
    """Any `advantage` and `loss` that the trainer's block names."""
    rehearsal: bool = False

    def setup(self, folder: Path) -> Setup:
        return replace(super().setup(folder), rehearsal=self.rehearsal, **self.objective)

    @property
    def label(self) -> dict[str, bool]:
        flags = {"simulated": self.trainer.simulated, REHEARSAL: self.rehearsal}
        return {name: True for name, holds in flags.items() if holds}


def resolve(data: Mapping[str, Any]) -> Plan:
    plan = draft(data, found := Obstacles())
    found.raise_any()
    assert plan
    return plan


def draft(data: Mapping[str, Any], found: Obstacles) -> Plan | None:
    """Resolve what can be resolved, and put every fault in `found`.

    After a fault the plan lacks that part, and is fit only for finding more faults. It is None
    if not even its trainer is known.
    """
    if not (config := _sound_part(data, _validated, found)):
        return None
    scope = _scope(config, found, drawing=True)
    curricula, reward, blocks = _curricula_and_reward(scope, found)
    loaded = _sound_part(config.trainer, partial(loader.configured, "trainer"), found, "trainer")
    if not loaded:
        return None
    trainer, settings, blocks["trainer"] = loaded
    with found.noting():
        _require_model(config, trainer)
    objective: dict[str, Any] = {}
    for kind in _OBJECTIVE_PLUGINS:
        if (block := getattr(settings, kind)) is not None:
            with found.noting("trainer", kind):
                plugin, its_settings, blocks["trainer"][kind] = loader.configured(kind, block)
                objective[kind] = plugin(its_settings)
    if trainer.takes_allotments(settings) and not (settings.names_objective or found):
        settings = _left_to(curricula, settings, blocks)
    scope = replace(scope, config=scope.config.model_copy(update=blocks))
    parts: dict[str, Any] = vars(scope) | {"curricula": curricula, "reward": reward}
    plan = Plan(**parts, trainer=trainer, trainer_settings=settings, objective=objective)
    if not trainer.takes_allotments(settings) and plan.allotting:
        reason = (
            f"sets the sizes of groups, which this `{config.trainer['kind']}` trainer cannot heed. "
            "`local` can, and so can `verl` unless an override hands it the objective"
        )
        found.add(InputError(reason, ("curriculum", plan.allotting[0])))
    if settings.observation_loss:
        with found.noting("trainer", "observation_loss"):
            _require_observations(plan.environments)
    return plan


def _left_to(
    curricula: Sequence[Curriculum], trainer: TrainerSettings, blocks: dict[str, Any]
) -> TrainerSettings:
    """Let curricula choose the update, and write their choices into the resolved blocks."""
    rollouts = trainer.rollouts if "rollouts" in trainer.model_fields_set else None
    for curriculum, block in zip(curricula, blocks["curriculum"], strict=True):
        if own := curriculum.own_update(rollouts):
            curriculum.settings = _with_defaults(curriculum.settings, own)
            block.update(own)
            trainer = _with_defaults(trainer, _UNDER_ALLOTMENTS)
            blocks["trainer"] |= _UNDER_ALLOTMENTS
    return trainer


def _with_defaults(settings: SettingsT, values: Mapping[str, Any]) -> SettingsT:
    """Change values and leave them unstated, so that a stored run's own take their place."""
    changed = settings.model_copy(update=values)
    changed.model_fields_set.intersection_update(settings.model_fields_set)
    return changed


def _require_observations(environments: Mapping[str, Environment[Any, Any]]) -> None:
    """Refuse a loss on observations where some, or all, would be in no training sequence."""
    for id, each in environments.items():
        if each.in_steps and not each._equip and history_of(each) is not None:
            raise InputError(f"needs whole conversations, so give {id} the setting `history: all`")
    if not any(each.in_steps or each._equip for each in environments.values()):
        raise InputError("is for episodes, and no environment here is played in steps")


def _sound_part(
    block: Mapping[str, Any], read: Callable[[Block], T], found: Obstacles, *above: str
) -> T | None:
    """Read the block, leaving out each key that is refused. None if it cannot do without one."""
    rest = dict(block)
    while True:
        try:
            return read(rest)
        except InputError as error:
            key = error.key[0] if error.key else None
            # Once a key is left out, a complaint about the whole block may be due to that.
            if len(rest) == len(block) or key in rest:
                found.add(InputError(error.reason, (*above, *error.key)))
            if key not in rest:
                return None
            del rest[key]


def _validated(data: Mapping[str, Any]) -> Config:
    with explained():
        return Config.model_validate(data)


def without_a_trainer(data: Mapping[str, Any], *, skip_imitation: bool) -> Scope:
    """Resolve a config for someone else's loop, in which a curriculum can only draw tasks."""
    scope = resolve_scope({"trainer": {}, **data})
    curricula, reward, blocks = _curricula_and_reward(scope, found := Obstacles())
    found.raise_any()
    kept = []
    for position, curriculum in enumerate(curricula):
        block = blocks["curriculum"][position]
        if type(curriculum).sample is Curriculum.sample:
            if not skip_imitation:
                reason = (
                    f"{block['kind']} is supervised, and this trainer would skip it. Run it with "
                    "`gym-core train` first, start from that model, and take it out of this config"
                )
                raise InputError(reason, ("curriculum", position))
            log.warning("a session gives no supervised data, so it leaves out %s", block["kind"])
        elif type(curriculum).next_stage is not Curriculum.next_stage:
            reason = f"{block['kind']} works with the model between stages, so it needs `train`"
            raise InputError(reason, ("curriculum", position))
        else:
            kept.append(position)
    if not kept:
        raise InputError("has none that draws tasks, as `frontier` does", ("curriculum",))
    blocks["curriculum"] = [blocks["curriculum"][position] for position in kept]
    blocks["trainer"] = shared_settings(scope.config).model_dump(mode="json")
    config = scope.config.model_copy(update=blocks)
    return replace(scope, config=config, curricula=[curricula[n] for n in kept], reward=reward)


def shared_settings(config: Config) -> TrainerSettings:
    """Read the keys of the `trainer` block that every trainer has, without building one."""
    shared = {k: v for k, v in config.trainer.items() if k in TrainerSettings.model_fields}
    with under("trainer"), explained():
        return TrainerSettings.model_validate(shared)


def _curricula_and_reward(
    scope: Scope, found: Obstacles
) -> tuple[list[Curriculum], Reward | None, dict[str, Any]]:
    """Build the curricula and the reward, and return their blocks with every default too."""
    curricula, blocks, reward = [], [], None
    # A curriculum is judged against its environments, so a fault of theirs would come again here.
    complete = not any(each.key[:1] == ("environments",) for each in found)
    for position, block in enumerate(scope.config.curriculum):
        with found.noting("curriculum", position):
            plugin, settings, resolved = loader.configured("curriculum", block)
            if complete:
                curricula.append(plugin(settings, scope.environments))
            blocks.append(resolved)
    resolved = scope.config.reward
    with found.noting("reward"):
        plugin, settings, resolved = loader.configured("reward", resolved)
        reward = plugin(settings)
    if isinstance(reward, Sum):
        resolved["parts"] = reward.blocks
    return curricula, reward, {"curriculum": blocks, "reward": resolved}


def resolve_trainer(config: Config) -> tuple[type[Trainer], TrainerSettings, Block]:
    with under("trainer"):
        trainer, settings, block = loader.configured("trainer", config.trainer)
    _require_model(config, trainer)
    return trainer, settings, block


def _require_model(config: Config, trainer: type[Trainer]) -> None:
    if not config.model and not trainer.simulated:
        raise InputError("is required: a Hugging Face model's name, or a folder", ("model",))


def resolve_scope(data: Mapping[str, Any], *, drawing: bool = True, every: bool = False) -> Scope:
    """Build a config's environments. Unless they are for `drawing`, no data set is read.

    With `every`, all are evaluated on by default, even where a run would take only a few.
    """
    scope = _scope(_validated(data), found := Obstacles(), drawing=drawing, every=every)
    found.raise_any()
    return scope


def _scope(config: Config, found: Obstacles, *, drawing: bool, every: bool = False) -> Scope:
    """Build the scope, without the parts whose faults it puts in `found`."""
    files = []
    for file in config.plugins:
        with found.noting("plugins"):
            files.append(str(loader.add_file(Path(file), config.confined)))
    if written := config.chat.template:
        template = None
        with found.noting("chat", "template"):
            template = template_text(written)
        chat = config.chat.model_copy(update={"template": template})
        config = config.model_copy(update={"chat": chat})

    build = partial(_environments, limits=config.limits, found=found, drawing=drawing)
    entries, environments = build(config.environments, ("environments",), {})
    evaluation, eval_environments = config.eval, environments
    names = {id: entry.name for id, entry in entries.items()}
    if evaluation.benchmark is None and evaluation.environments is None and not every:
        evaluation = on_a_few(evaluation, entries)
    if evaluation.benchmark is not None:
        eval_environments = {}
        with found.noting("eval", "benchmark"):
            if evaluation.environments is not None:
                raise InputError("give either a benchmark or eval.environments, not both")
            name, environment = _benchmark(evaluation.benchmark, entries, config.limits)
            eval_environments, names[environment.id] = {environment.id: environment}, name
            evaluation = evaluation.model_copy(update={"benchmark": name})
    elif evaluation.environments is not None:
        # A bare name may be the id of a trained environment that could not be built.
        lost = {each.id or each.name for each in config.environments} - {*entries} if found else ()
        wanted = [None if each.name in lost else each for each in evaluation.environments]
        listed, eval_environments = build(wanted, ("eval", "environments"), entries)
        evaluation = evaluation.model_copy(update={"environments": list(listed.values())})
        names |= {id: entry.name for id, entry in listed.items()}
    with found.noting("eval", "levels"):
        for environment in eval_environments.values() if drawing else ():
            environment.levels(*evaluation.levels)
    sets, benchmarks = _benchmarks(config, names, found)
    names |= {str(entry.id): entry.name for entry in sets}
    evaluation = evaluation.model_copy(update={"benchmarks": sets})
    with found.noting("eval"):
        evaluation = evaluation.model_copy(update=_sampling(config.eval, {}, {}))
    update = {"plugins": files, "environments": list(entries.values()), "eval": evaluation}
    resolved = config.model_copy(update=update)
    return Scope(resolved, environments, eval_environments, names, benchmarks=benchmarks)


def _benchmarks(
    config: Config, taken: Collection[str], found: Obstacles
) -> tuple[list[BenchmarkEntry], Environments]:
    entries: list[BenchmarkEntry] = []
    built: dict[str, Environment[Any, Any]] = {}
    for position, written in enumerate(config.eval.benchmarks):
        with found.noting("eval", "benchmarks", position):
            for name in registry.match(written.name, written.allow):
                id = written.id or (f"{name}-benchmark" if name in taken else name)
                if id in taken or id in built:
                    raise InputError(f"the id {id!r} is taken; give this entry its own `id`")
                entry = written.model_copy(update={"name": name, "id": id})
                # One that is only named is read by a run's preflight. A session may never need it.
                made = build_entry(entry, config.limits, drawing=any(entry.settings.values()))
                if type(made).benchmark is Environment.benchmark:
                    raise InputError(f"{name} has no benchmark; name it in eval.environments")
                own = entry.model_dump(include=_SAMPLING, exclude_none=True)
                sampling = _sampling(config.eval, getattr(made, "sampling", {}), own)
                entries.append(entry.model_copy(update=_written_out(made) | sampling))
                built[id] = made
    return entries, built


def _sampling(block: Eval, usual: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Take a set's `own` values first, then those that the block states, then its `usual`."""
    given = {**usual, **block.model_dump(include=_SAMPLING & block.model_fields_set), **own}
    several = given.get("samples", 1) > 1
    if several and given.get("temperature") == 0:
        raise InputError(
            "greedy responses are all the same; raise it, or take 1 sample", ("temperature",)
        )
    return {"samples": 1, "temperature": float(several), "top_p": 1.0, **given}


def build_entry(entry: EnvironmentEntry, limits: Limits, *, drawing: bool) -> Environment[Any, Any]:
    made = loader.build_environment(
        entry.name,
        entry.settings,
        entry.params,
        entry.id,
        allow=entry.allow,
        limits=limits,
        span=entry.levels,
        sandbox=entry.sandbox,
    )
    made._weight = entry.weight
    with activity("preparing the environments"):
        if drawing:
            made.task(0)  # a data set reads its file now, so that a fault is placed at its entry
        equip(made, entry, limits, start=drawing)
    return made


def _written_out(made: Environment[Any, Any]) -> dict[str, Any]:
    """Return the keys of an environment's entry that have defaults, with those filled in."""
    settings = made.settings.model_dump(mode="json")
    return {"id": made.id, "settings": settings, **resolved_tools(made)}


def _benchmark(
    name: str, trained: Mapping[str, EnvironmentEntry], limits: Limits
) -> tuple[str, Environment[Any, Any]]:
    """Build the benchmark's environment, worded as it is in training, and with no pins."""
    name = registry.find("environment", name).name
    like = next((each for each in trained.values() if each.name == name), None)
    entry = like or EnvironmentEntry(name=name)
    allow = {permit for each in trained.values() for permit in each.allow}
    environment = loader.build_environment(
        name,
        entry.settings,
        {},
        f"{name}-benchmark",
        allow=allow,
        limits=limits,
        sandbox=entry.sandbox,
    )
    if type(environment).benchmark is Environment.benchmark:
        raise InputError(f"{name} has no benchmark")
    equip(environment, entry, limits, start=False)
    return name, environment


def _environments(
    entries: Sequence[EnvironmentEntry | None],
    key: Key,
    trained: Mapping[str, EnvironmentEntry],
    *,
    limits: Limits,
    found: Obstacles,
    drawing: bool,
) -> tuple[dict[str, EnvironmentEntry], Environments]:
    """Return resolved entries and their environments, by id. A name may be an id in `trained`."""
    resolved: dict[str, EnvironmentEntry] = {}
    built: dict[str, Environment[Any, Any]] = {}
    for position, written in enumerate(entries):
        with found.noting(*key, position):
            for entry in _expand(written, trained) if written else ():
                made = build_entry(entry, limits, drawing=drawing)
                entry = entry.model_copy(update=_written_out(made))
                twin = trained.get(made.id, entry).model_copy(update={"weight": entry.weight})
                if made.id in built or twin != entry:
                    raise InputError(f"the id {made.id!r} is taken; give this entry its own `id`")
                resolved[made.id], built[made.id] = entry, made
    return resolved, built


def _expand(
    entry: EnvironmentEntry, trained: Mapping[str, EnvironmentEntry]
) -> list[EnvironmentEntry]:
    bare = entry.model_fields_set == {"name"}
    names = (
        [entry.name]
        if bare and entry.name in trained
        else registry.match(entry.name, entry.allow, entry.settings.get("path"))
    )

    def named(name: str) -> EnvironmentEntry:
        levels = None if entry.levels else registry.levels_in(entry.name, name, entry.allow)
        return entry.model_copy(update={"name": name} | ({"levels": levels} if levels else {}))

    return [trained[name] if bare and name in trained else named(name) for name in names]
