"""Write run folders and eval folders. Checkpoints and models appear whole or not at all."""

import errno
import json
import logging
import os
import shlex
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from gym_core.config.plan import Scope
from gym_core.config.trainer_settings import Keep
from gym_core.config.yaml_text import write_yaml
from gym_core.contracts.rollout import Group, Request, Rollout, prompt_of, task_of
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import plain_number
from gym_core.episodes.play import is_equipped
from gym_core.errors import InputError, RunError, dotted
from gym_core.records import files, reader
from gym_core.records.checkpoints import Checkpoint, kept_of, last_saved
from gym_core.records.reader import CONFIG, FORMAT, HELD_OUT, LOGS, METRICS, SUMMARY, StoredRun

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RunFolder(StoredRun):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.curriculum = path / "checkpoint" / "live"
        self.stand_in = path / "stand-in"
        self._config = path / CONFIG
        self.command = shlex.join(["gym-core", "train", str(self._config), "--out", str(path)])
        """The command that resumes it as it was."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for this process. One that holds anything but a run is refused."""
        with files.locked(self.path, self._config, "a run", lambda: bool(self.stored_config())):
            try:
                yield
            except OSError as error:
                if error.errno in _NO_ROOM:
                    raise self._unwritten(f"to {self.path}", error) from None
                raise

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Give a path that is free for the length of the block, in a folder that is `locked`."""
        _remove(path := self.path / f"parent{files.PARTIAL}")
        try:
            yield path
        finally:
            _remove(path)

    def check_usable(self) -> None:
        """Refuse, without writing anything, a folder that `locked` would refuse for its files."""
        files.check_usable(self.path, self._config, "a run", lambda: bool(self.stored_config()))

    def clear_rehearsal(self) -> None:
        """Remove what an earlier rehearsal wrote here, and nothing else."""
        if self.rehearsal:
            for name in (*LOGS, HELD_OUT, SUMMARY):
                (self.path / name).unlink(missing_ok=True)
            for name in ("checkpoint", "evals", "rounds", "tensorboard", "model", "stand-in"):
                _remove(self.path / name)

    def start(
        self, config: Mapping[str, Any], stamps: Mapping[str, Any], *, new_curve: bool
    ) -> None:
        """Make the folder ready to go on from its last checkpoint, under this config."""
        checkpoint, saved = self.checkpoint(), last_saved(self)
        (self.path / SUMMARY).unlink(missing_ok=True)
        step = saved["state"].get("step", 0)
        self.go_on(config, stamps, step, saved["log_sizes"], new_curve=new_curve)
        _remove(self.curriculum)
        if checkpoint and (checkpoint / "curriculum").exists():
            shutil.copytree(checkpoint / "curriculum", self.curriculum)
        self.curriculum.mkdir(parents=True, exist_ok=True)

    def go_on(
        self,
        config: Mapping[str, Any],
        stamps: Mapping[str, Any],
        step: int,
        sizes: Mapping[str, int],
        *,
        new_curve: bool,
    ) -> None:
        """Rewind to a step, at which the logs had these sizes. What came later is set aside.

        With `new_curve`, so are the earlier evaluations, which no longer compare with later ones.
        """
        if not self._config.exists():  # it makes the folder ours, so nothing may come before it
            self.write_config(config, stamps)
        logs = [log for name in LOGS if (log := self.path / name).exists()]
        longer = [log for log in logs if log.stat().st_size > sizes.get(log.name, 0)]
        results = [each for each in self.every_result() if new_curve or reader.step_of(each) > step]
        if longer or results:
            earlier = self._new_attempt()
            for log in longer:
                with log.open("rb") as file, (earlier / log.name).open("wb") as kept:
                    file.seek(sizes.get(log.name, 0))
                    shutil.copyfileobj(file, kept)
                files.sync(earlier / log.name)
                os.truncate(log, sizes.get(log.name, 0))
            for later in (*results, *self.path.glob(SUMMARY)):
                later.rename(_with_folder(earlier / later.relative_to(self.path)))
        (self.path / METRICS).touch()
        start, size = self.curve_start, sizes.get(METRICS, 0)
        start = {"step": step, "byte": size} if new_curve or start["byte"] > size else start
        self.write_config(config, {**stamps, **({"curve_start": start} if start["byte"] else {})})

    def sizes_at(self, step: int) -> dict[str, int]:
        """Return how long each log was at the end of this step."""
        ends = {name: reader.lines_with_ends(self.path / name) for name in LOGS}
        return {
            name: max((end for line, end in own if line["step"] <= step), default=0)
            for name, own in ends.items()
        }

    def set_aside(self) -> Path | None:
        """Keep all that an earlier attempt logged, to start afresh, and say where."""
        log = self.path / METRICS
        if not (log.exists() and log.stat().st_size):
            return None
        folder = self._new_attempt()
        for name in (SUMMARY, "evals", "rounds", HELD_OUT, *reversed(LOGS)):
            if (self.path / name).exists():
                (self.path / name).rename(folder / name)
        return folder

    def _new_attempt(self) -> Path:
        places = (self.path / "earlier" / f"attempt-{number}" for number in count(1))
        (folder := next(place for place in places if not place.exists())).mkdir(parents=True)
        shutil.copyfile(self._config, folder / CONFIG)
        return folder

    def copy_history(self, parent: Checkpoint, ids: Collection[str], *, evaluations: bool) -> None:
        """Copy the parent's logs up to its checkpoint, less the errors of dropped environments."""
        run, first = parent.run, parent.run.curve_start["byte"]

        def wanted(name: str, size: int) -> Iterator[str]:
            ends = takewhile(lambda each: each[1] <= size, reader.lines_with_ends(run.path / name))
            end = 0
            for line, end in ends:
                dropped = name.endswith(reader.ERRORS) and line["id"] not in ids
                if not dropped and (line.get("event") != "eval" or (evaluations and end > first)):
                    yield files.json_lines([line])
            if end < size:
                logging.getLogger(__name__).warning(
                    "%s has lost lines, so the branch's copy lacks them too", run.path / name
                )

        for name, size in parent.saved["log_sizes"].items():
            if name in LOGS:
                files.write(self.path / name, wanted(name, size))
        _remove(self.path / "evals")
        for results in run.every_result() if evaluations else ():
            if reader.step_of(results) <= parent.step:
                shutil.copyfile(results, _with_folder(self.path / results.relative_to(run.path)))
        for stage in range(parent.saved["state"]["stage"] + 1):
            if (run.path / (name := f"rounds/stage-{stage}")).exists():
                shutil.copytree(run.path / name, self.path / name, dirs_exist_ok=True)

    def append(self, log: str, records: Iterable[Mapping[str, Any]]) -> None:
        files.append(self.path / log, records)

    def write_round(self, stage: int, texts: Mapping[str, str]) -> None:
        folder = self.path / "rounds" / f"stage-{stage}"
        _remove(folder)
        folder.mkdir(parents=True)
        for name, text in texts.items():
            files.write(folder / name, text)

    def write_eval(
        self, step: int, records: Iterable[Mapping[str, Any]], *, sets: bool = False
    ) -> None:
        path = _with_folder(self.results(step, sets=sets))
        files.write(path, (files.json_lines([record]) for record in records))

    def write_held_out(self, plan: Scope, requests: Iterable[Request]) -> None:
        records = ({**plan.label, **problem_fields(plan, r), "sampling": r.seed} for r in requests)
        files.write(self.path / HELD_OUT, (files.json_lines([record]) for record in records))

    def export(self, write: Callable[[Path], None], add: Callable[[Path], None]) -> None:
        partial = self.path / (self.model.name + files.PARTIAL)
        with self._building(partial, "the model"):
            write(partial)
            if partial.exists():
                add(partial)
                _remove(self.model)
                files.publish(partial, self.model)

    def save(self, state: Mapping[str, Any], save_trainer: Callable[[Path], object]) -> None:
        partial = self.path / "checkpoint" / files.PARTIAL
        step = state["step"]
        with self._building(partial, f"the checkpoint of step {step}"):
            (partial / "trainer").mkdir(parents=True)
            save_trainer(partial / "trainer")
            shutil.copytree(self.curriculum, partial / "curriculum")
            logs = [log for name in LOGS if (log := self.path / name).exists()]
            for path in (*logs, self.path):
                files.sync(path)
            sizes = {log.name: log.stat().st_size for log in logs}
            record = {"format": FORMAT, "state": state, "log_sizes": sizes}
            text = json.dumps(record, default=plain_number)
            (partial / "state.json").write_text(text, encoding="utf-8")
            files.publish(partial, self.checkpoint_path(step))

    def prune(self, keep: Keep, scores: Mapping[int, float]) -> None:
        """Delete the checkpoints that are not kept, renaming each first in case of a kill.

        Those of an earlier curve stay, since its scores no longer say which was best.
        """
        steps, partial = self.checkpoints(), self.path / "checkpoint" / files.PARTIAL
        _remove(partial)
        for step in sorted(set(steps) - kept_of(steps, scores, keep)):
            if not keep.best or step > self.curve_start["step"]:
                _remove(self.checkpoint_path(step).rename(partial))

    def write_config(self, config: Mapping[str, Any], stamps: Mapping[str, Any]) -> None:
        files.write(self._config, write_yaml({"format": FORMAT, **config, **stamps}))

    @contextmanager
    def _building(self, partial: Path, what: str) -> Iterator[None]:
        """Leave nothing half written. safetensors and torch raise errors of their own."""
        _remove(partial)
        try:
            yield
        except Exception as error:
            fault = self._unwritten(what, error)
            shutil.rmtree(partial, ignore_errors=True)
            raise fault from error

    def _unwritten(self, what: str, error: Exception) -> RunError:
        free, last = shutil.disk_usage(self.path).free, self.checkpoint()
        kept = f"The checkpoint {last} is whole" if last else "There is no checkpoint yet"
        return RunError(
            f"could not write {what}: {error}. The disk had {free / 1e6:,.0f} MB free. {kept}. "
            "If the disk is full, make room and run the same command"
        )


def _with_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


class EvalFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.responses = path / "responses.jsonl"
        self.failed = path / "failed.jsonl"
        self._identity = path / "eval.json"

    @contextmanager
    def opened(self, identity: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder, which must be new or belong to this very evaluation."""
        with files.locked(self.path, self._identity, "an evaluation", self._identity.exists):
            begun = self.responses.exists() and self.responses.stat().st_size > 0
            claim(self._identity, {"format": FORMAT, **identity}, begun=begun)
            self.failed.unlink(missing_ok=True)
            self._drop_torn_line()
            yield

    def stored_identity(self) -> dict[str, Any]:
        """Return what was evaluated. It is empty for a new folder, and for a damaged one."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._identity.read_bytes()))
        return {}

    def _drop_torn_line(self) -> None:
        self.responses.touch()
        with self.responses.open("rb") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
        os.truncate(self.responses, whole)


def as_sent(record: Mapping[str, Any], body: Mapping[str, Any]) -> dict[str, Any]:
    """Return the record, with the values that an endpoint's `body` sends in place of its own."""
    sent = {
        key: body[key] for key in ("model", "temperature", "top_p", "max_tokens") if key in body
    }
    if body.get("max_completion_tokens"):
        sent["max_tokens"] = body["max_completion_tokens"]
    return {name: sent.get(name, value) for name, value in record.items()}


def claim(marker: Path, identity: Mapping[str, Any], *, begun: bool) -> None:
    """Record which job a folder holds. Once that has begun, any other is refused."""
    try:
        stored = json.loads(marker.read_bytes()) if begun else identity
        stored, identity = (as_sent(each, each.get("body", {})) for each in (stored, identity))
    except (ValueError, AttributeError):
        raise InputError(f"{marker} is damaged") from None
    changes = reader.differences(stored, identity)
    if listed := "".join(f"\n  {dotted(key)}: {old!r} -> {new!r}" for key, old, new in changes):
        raise InputError(f"{marker.parent} holds another job; choose a new --out:{listed}")
    files.write_json(marker, identity)


def task_fields(scope: Scope, task: Task) -> dict[str, Any]:
    names = {"env": scope.names[task.environment], "id": task.environment}
    return {**names, "difficulty": task.level, "params": task.params, "seed": task.seed}


def problem_fields(scope: Scope, request: Request) -> dict[str, Any]:
    task = task_of(request)
    problem = scope.all_environments[task.environment].dump(request.problem)
    return {**task_fields(scope, task), "problem": problem, "prompt": prompt_of(request)}


def rollout_fields(rollout: Rollout) -> dict[str, Any]:
    turns = rollout.turns
    fields = {"response": turns[-1].text, **asdict(rollout.verdict)}
    fields |= {"tokens": rollout.tokens, "cut_off": rollout.cut_off}
    if rollout.reasons:
        fields["reasons"] = rollout.reasons
    if turns[0].hint:
        fields["hint"] = turns[0].hint
    if rollout.request and is_equipped(rollout.request):
        fields["answered"] = rollout.answer is not None
        fields["response"] = turns[-1].text if rollout.answer is None else rollout.answer
    if rollout.observations:
        pairs = zip(rollout.observations, turns, strict=False)
        fields["turns"] = [{"observation": seen, "response": turn.text} for seen, turn in pairs]
    return fields


def group_lines(plan: Scope, step: int, groups: Iterable[Group]) -> Iterator[dict[str, Any]]:
    for group in groups:
        shared = {"step": step, **plan.label, **problem_fields(plan, group.request)}
        for rollout in group.rollouts:
            parts = {"rewards": rollout.rewards} if rollout.rewards else {}
            yield {**shared, **rollout_fields(rollout), "reward": rollout.reward, **parts}
