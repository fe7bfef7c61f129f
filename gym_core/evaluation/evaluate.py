"""`eval`: grade the responses that the folder holds, ask for those it lacks, and tally them all."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any

from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Request, task_of
from gym_core.contracts.task import derive_seed, sample_seed
from gym_core.errors import InputError, RunError, unknown
from gym_core.evaluation.subject import Subject
from gym_core.problems.requests import as_stored
from gym_core.records import files, rates
from gym_core.records.reader import SUMMARY, lines
from gym_core.records.writer import EvalFolder, problem_fields, rollout_fields
from gym_core.training.evaluation import stream
from gym_core.training.scoring import graded_again

log = logging.getLogger(__name__)

_GRADED_AT_ONCE = 256
Progress = Callable[[int, int], None]
"""Told how many responses are settled, and how many are wanted."""


@dataclass(frozen=True)
class Evaluation:
    subject: Subject
    requests: Sequence[Request]
    samples: int
    by: Sequence[str]
    max_tokens: int | None = None

    @property
    def _limit(self) -> int:
        return self.max_tokens or self.subject.settings.max_response_tokens

    def run(self, out: Path | None, progress: Progress) -> dict[str, Any]:
        self._check_knobs()
        identity = self._identity()
        folder = EvalFolder(out or self._usual_folder(identity))
        stored, tasks = folder.stored_identity(), self._tasks_digest()
        evaluation, digest = self, stored.get("problems_digest", identity["problems_digest"])
        redrawn = (
            digest != identity["problems_digest"] and stored.get("tasks_digest", tasks) == tasks
        )
        if redrawn and (requests := self._stored_requests(folder)):
            evaluation, identity["problems_digest"] = replace(self, requests=requests), digest
        if "tasks_digest" in stored or not stored:
            # The same problems are the same job, also once their file has moved.
            same = digest == identity["problems_digest"]
            identity["tasks_digest"] = stored.get("tasks_digest", tasks) if same else tasks
        return evaluation._complete(folder, identity, progress)

    def _complete(
        self, folder: EvalFolder, identity: Mapping[str, Any], progress: Progress
    ) -> dict[str, Any]:
        with folder.opened(identity):
            self._grade_again(folder)
            done = {(line["index"], line["sample"]) for line in lines(folder.responses)}
            wanted = [(i, n) for i in range(len(self.requests)) for n in range(self.samples)]
            missing = [job for job in wanted if job not in done]
            had = len(wanted) - len(missing)
            progress(had, len(wanted))
            try:
                if missing:
                    with self.subject.policy(folder.path) as policy:
                        self._ask(policy, missing, folder, lambda n: progress(had + n, len(wanted)))
            except RunError as error:
                if not (had and self.subject.endpoint):
                    raise
                log.warning("%s", error)  # those left may be just the ones that always fail
            summary = self.subject.as_sent(self._summarise(folder))
            files.write_json(folder.path / SUMMARY, summary)
        return summary

    def _grade_again(self, folder: EvalFolder) -> None:
        """Grade the stored responses again, since the verifier may have been mended.

        A simulator's verdict stands. An episode that an error cut short is played again.
        """
        scope, changed = self.subject.scope, 0

        def graded() -> Iterator[str]:
            nonlocal changed
            kept = lines(folder.responses)
            stored = (line for line in kept if not ("turns" in line and line["status"] == "error"))
            while batch := list(islice(stored, _GRADED_AT_ONCE)):
                logged = [(self.requests[line["index"]], line) for line in batch]
                verdicts = graded_again(scope, logged, template_known=not self.subject.endpoint)
                for line, verdict in zip(batch, verdicts, strict=True):
                    if verdict:
                        changed += (
                            verdict.status != line["status"] or verdict.score != line["score"]
                        )
                        line.update(asdict(verdict))
                yield files.json_lines(batch)

        files.write(folder.responses, graded())
        if changed:
            log.warning("%d stored responses get another verdict than they had", changed)

    def _ask(
        self,
        policy: Policy,
        jobs: Sequence[tuple[int, int]],
        folder: EvalFolder,
        progress: Callable[[int], None],
    ) -> None:
        scope = self.subject.scope
        sampling: dict[str, Any] = {"max_tokens": self._limit, "top_p": scope.config.eval.top_p}
        label = {"simulated": True} if self.subject.simulated else {}
        requests = (
            replace(request, seed=sample_seed(request.seed, sample), **sampling)
            for index, sample in jobs
            for request in [self.requests[index]]
        )
        rollouts = stream(scope, policy, requests, scope.config.eval.temperature)
        for count, (place, rollout) in enumerate(rollouts, 1):
            index, sample = jobs[place]
            request = self.requests[index]
            line = {"index": index, "sample": sample, **label, **problem_fields(scope, request)}
            if error := rollout.turns[-1].error:
                files.append(folder.failed, [{**line, "error": error}])
            else:
                files.append(folder.responses, [{**line, **rollout_fields(rollout)}])
            progress(count)

    def _summarise(self, folder: EvalFolder) -> dict[str, Any]:
        tallies = [rates.Tally(task_of(request)) for request in self.requests]
        for line in lines(folder.responses):
            if line["sample"] < self.samples:
                tally = tallies[line["index"]]
                tally.add(line["status"], line["score"], line["failures"], cut_off=line["cut_off"])
        by_id: defaultdict[str, list[rates.Tally]] = defaultdict(list)
        for tally in tallies:
            by_id[tally.task.environment].append(tally)
        whole = rates.rates(tallies, self.samples)
        if errors := whole["statuses"].get("error"):
            log.warning("a verifier failed on %d responses, which count in no rate", errors)
        if whole["cut_off"] > whole["responses"] / 10:
            log.warning("%d responses were cut off; consider --max-tokens", whole["cut_off"])
        return {
            "folder": str(folder.path),
            "model": self.subject.model,
            "simulated": self.subject.simulated,
            "samples": self.samples,
            "temperature": self.subject.scope.config.eval.temperature,
            "failed_requests": whole["unanswered"],
            **whole,
            "environments": {id: self._broken_down(id, each) for id, each in by_id.items()},
        }

    def _broken_down(self, id: str, tallies: Sequence[rates.Tally]) -> dict[str, Any]:
        declared = self.subject.scope.all_environments[id].breakdown
        varying = rates.varying(tallies)
        knobs = self.by or [knob for knob in varying if knob in ("level", *(declared or varying))]
        pair = (self.by or declared)[:2]
        rows = partial(rates.by_knobs, tallies, samples=self.samples)
        return {
            **rates.rates(tallies, self.samples),
            "breakdown": [row for knob in knobs for row in rows([knob])],
            "crossed": rows(pair) if len(pair) == 2 else [],
            "margins": [row for knob in pair for row in rows([knob])],
        }

    def _check_knobs(self) -> None:
        if not self.requests:
            raise InputError("there are no problems to evaluate on")
        known = {"level", *(knob for request in self.requests for knob in task_of(request).params)}
        for knob in self.by:
            if knob not in known:
                raise InputError(unknown("knob", knob, known))

    def _identity(self) -> dict[str, Any]:
        digest, scope = blake2b(digest_size=8), self.subject.scope
        for request in self.requests:
            digest.update(json.dumps([request.seed, problem_fields(scope, request)]).encode())
        return {
            **self.subject.identity(),
            "temperature": scope.config.eval.temperature,
            **({"top_p": top_p} if (top_p := scope.config.eval.top_p) < 1 else {}),
            **({"equipment": equipment} if (equipment := self._equipment()) else {}),
            "max_tokens": self._limit,
            "problems": len(self.requests),
            "problems_digest": digest.hexdigest(),
        }

    def _equipment(self) -> dict[str, Any]:
        """Return the tools, agents and judges, which decide a result as much as the model does."""
        scope, found = self.subject.scope, {}
        tested = scope.config.eval
        for entry in (*scope.config.environments, *(tested.environments or ()), *tested.benchmarks):
            own = entry.model_dump(
                mode="json", include={"tools": True, "agent": {"command"}, "max_turns": True}
            )
            if judge := entry.settings.get("judge"):
                own["judge"] = {k: v for k, v in judge.items() if k in ("model", "body")}
            if own:
                found[str(entry.id)] = own
        return found

    def _tasks_digest(self) -> str:
        """Hash what was asked for, whatever a generator makes of it. Old folders may lack it."""
        environments = self.subject.scope.eval_environments.values()
        asked: list[object] = [
            [each.settings.model_dump(mode="json"), each.pinned, each.span] for each in environments
        ]
        asked += [(task.level, task.seed) for task in map(task_of, self.requests)]
        return blake2b(json.dumps(asked).encode(), digest_size=8).hexdigest()

    def _stored_requests(self, folder: EvalFolder) -> list[Request]:
        """Return the requests with the folder's own problems, if those are of the same tasks."""
        requests = list(self.requests)
        answered = lines(folder.responses) if folder.responses.exists() else ()
        for index, line in {line["index"]: line for line in answered}.items():
            task = task_of(requests[index]) if index < len(requests) else None
            if not task or task.seed is None:  # a file's problems were changed on purpose
                return []
            if (task.level, task.seed) != (line["difficulty"], line["seed"]):
                return []
            stored = as_stored(self.subject.scope, line, index)
            requests[index] = replace(stored, seed=requests[index].seed)
        log.warning("an environment has changed, so %s keeps its stored problems", folder.path)
        return requests

    def _usual_folder(self, identity: Mapping[str, Any]) -> Path:
        """Name a folder that the same command finds again, and no other does."""
        url = self.subject.endpoint.url if self.subject.endpoint else ""
        name = re.sub(r"[^\w.]+", "-", Path(identity["model"] or "simulated").name)[:60]
        return Path("runs", f"eval-{name}-{derive_seed(json.dumps(identity), url) % 16**8:08x}")
