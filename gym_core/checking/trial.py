"""One environment under check: its problems, the tries on them, and what is found."""

import reprlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from shlex import join
from typing import Any, Literal, get_args

from gym_core.checking import probes
from gym_core.config.yaml_text import write_value
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict
from gym_core.errors import Crashed, InputError, NotStarted, Overrun, RunError, Unsolved, unknown
from gym_core.parse import answers
from gym_core.plugins import loader
from gym_core.plugins.registry import PluginSpec
from gym_core.workers.isolation import solve
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Pool

Fault = Literal[
    "load",
    "reference",
    "spoiled",
    "spelling",
    "guessable",
    "leak",
    "shortcut",
    "credit",
    "hedging",
    "fooled",
    "raises",
    "hangs",
    "executes",
    "nondeterministic",
    "json",
    "duplicates",
    "conflicts",
    "copied",
    "options",
    "unread",
    "flat",
    "slow",
]
FAULTS: tuple[Fault, ...] = get_args(Fault)
PROBLEMS = 64
LEVELS = (0, 1, 2, 4, 8)
_SHOWN = reprlib.Repr()
_SHOWN.maxstring = 70
shown = _SHOWN.repr

FEWEST = 8
"""A share of fewer problems says too little."""


@dataclass(frozen=True)
class Finding:
    fault: Fault
    level: int | None
    message: str
    command: str
    """A shell command that finds it again."""
    example: Mapping[str, Any] | None = None
    """Where an answer shows it, a line for `gym-core score`."""
    rows: Sequence[str] = ()
    """Each row of a data set that has the fault, as its place and the cause."""


@dataclass(frozen=True)
class LevelResult:
    level: int
    status: Literal["passed", "failed", "unchecked"]
    faults: tuple[Fault, ...]
    cheap_rules: Mapping[str, Mapping[str, float]]
    """For each that the environment declares, the share that is `right`, and its mean `score`."""


@dataclass(frozen=True)
class Result:
    env: str
    findings: tuple[Finding, ...]
    has_reference: bool
    levels: tuple[LevelResult, ...] = ()

    @property
    def status(self) -> Literal["passed", "failed", "unchecked"]:
        if self.findings:
            return "failed"
        return "passed" if self.has_reference else "unchecked"

    def record(self) -> dict[str, Any]:
        return {"env": self.env, "ok": not self.findings, "status": self.status, **asdict(self)}


@dataclass(frozen=True)
class Subject:
    """What to check, and how."""

    spec: PluginSpec
    settings: Mapping[str, Any] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    levels: Sequence[int] | None = None
    problems: int = PROBLEMS
    """At the lowest level tried. Every other level has a quarter of this."""
    seed: int = 0
    faults: Collection[Fault] = FAULTS
    files: Sequence[str] = ()
    """The plugin files that a command would have to name."""
    more_rules: Callable[[str], Mapping[str, str]] | None = None
    """Cheap rules beside the environment's own: from a prompt to each rule's answer."""
    owner: str = ""
    """In the sandbox, its workers are shared only with environments of the same owner."""

    def command(self, fault: Fault, levels: Sequence[int]) -> str:
        words = ["gym-core", *(word for file in self.files for word in ("--plugin", file))]
        words += ["check", self.spec.name, "--fault", fault]
        words += [word for level in levels for word in ("-d", str(level))]
        for key, value in {**self.settings, **self.params}.items():
            words += ["-p", f"{key}={write_value(value)}"]
        words += ["-n", str(self.problems)] * (self.problems != PROBLEMS)
        return join([*words, "--seed", str(self.seed)])


@dataclass(frozen=True)
class Case:
    level: int
    task: Task
    made: probes.Made
    reference: str | None


Levels = Mapping[int, Sequence[Case]]


def faults_named(names: Collection[str]) -> list[Fault]:
    if strange := [name for name in names if name not in FAULTS]:
        raise InputError(unknown("fault", strange[0], FAULTS))
    return [fault for fault in FAULTS if fault in names]


def solved(cases: Sequence[Case]) -> list[tuple[Case, str]]:
    return [(case, case.reference) for case in cases if case.reference is not None]


class Halted(Exception):
    """A call gave no result, which is already reported. Going on would only wait for more."""


class Trial:
    pool: Pool
    """The checker's worker, in which the environment is tried."""

    def __init__(self, subject: Subject, limits: Limits) -> None:
        self.subject, self._limits = subject, limits
        spec, settings, params = subject.spec, subject.settings, subject.params
        recipe = loader.Recipe(
            spec, settings, params, spec.name, limits=limits, owner=subject.owner
        )
        self.environment = recipe()
        assert self.environment.isolation
        self._remote = self.environment.isolation.remote
        self.confinement = self._remote.confinement
        top = self.environment.highest_level
        self.levels = sorted(set(subject.levels or (min(level, top) for level in LEVELS)))
        self.environment.levels(self.levels[-1], top)
        self.findings: dict[Fault, Finding] = {}
        """The first of each fault."""
        self.faults: defaultdict[int, set[Fault]] = defaultdict(set)
        self.rules: dict[int, dict[str, dict[str, float]]] = {}

    def report(
        self,
        fault: Fault,
        case: Case | int,
        message: str,
        answer: str | None = None,
        levels: Sequence[int] | None = None,
        whole: bool = False,
        rows: Sequence[str] = (),
    ) -> None:
        level, example = case.level if isinstance(case, Case) else case, None
        if isinstance(case, Case) and answer is not None:
            example = {"env": self.subject.spec.name, "problem": case.made.data}
            example["response"] = answer if whole else answers.wrap(answer)
        # A level has as many problems again only if the same level is the lowest.
        command = self.subject.command(fault, sorted({self.levels[0], *(levels or [level])}))
        self.faults[level].add(fault)
        self.findings.setdefault(fault, Finding(fault, level, message, command, example, rows))

    def case(self, level: int, index: int, pool: Pool | None = None, global_seed: int = 0) -> Case:
        task = self.environment.task(level, seed=self.subject.seed, split="check", index=index)
        call, seconds = (pool or self.pool).call, self._limits.generate_seconds
        try:
            if self.environment._ladder.reads_rows:
                made = probes.make(self.environment, task, global_seed)
            else:
                made = call(self._remote, seconds, probes.make, task, global_seed)
        except Overrun as error:
            self.report("slow", level, f"the generator {error}")
            raise Halted from None
        except NotStarted as error:
            raise InputError(str(error)) from None
        except (RunError, InputError) as error:
            self.report("raises", level, f"making problem {index}: {error}")
            raise Halted from None
        if made.json_fault:
            self.report("json", level, f"problem {index} does not survive JSON: {made.json_fault}")
        if made.problem is None:
            raise Halted
        try:
            reference = call(self._remote, seconds, solve, made.problem)
        except (Unsolved, RunError, InputError) as error:
            self.report("reference", level, f"no reference for problem {index}: {error}")
            if isinstance(error, Overrun):
                raise Halted from None
            reference = None
        if not isinstance(reference, str | None):
            self.report("reference", level, f"solve returned {shown(reference)}, which is not text")
            reference = None
        return Case(level, task, made, reference)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.pool.call(self._remote, self._limits.generate_seconds, function, *arguments)

    def cheap_answers(self, case: Case) -> dict[str, str]:
        try:
            own = dict(self.call(probes.cheap_answers, case.made.problem))
        except (RunError, InputError) as error:
            self.report("raises", case, f"on problem {case.task.index}, cheap_answers {error}")
            raise Halted from None
        more = self.subject.more_rules
        return {**more(case.made.prompt), **own} if more else own

    def grade(
        self, case: Case, tried: Sequence[str], pool: Pool | None = None, *, whole: bool = False
    ) -> list[Verdict]:
        """Return the verdicts, and report any fault of the verifier itself on the way."""
        call, seconds = (pool or self.pool).call, self._limits.verify_seconds
        seconds += len(tried) * self.environment.seconds_to_verify(case.made.problem)
        try:
            results = call(self._remote, seconds, probes.grade, case.made.problem, tried, whole)
        except (Overrun, Crashed) as error:
            if len(tried) > 1:
                return [self.grade(case, [answer], pool, whole=whole)[0] for answer in tried]
            fault: Fault = "hangs" if isinstance(error, Overrun) else "raises"
            message = f"on {shown(tried[0])}, the verifier {error}"
            self.report(fault, case, message, tried[0], whole=whole)
            raise Halted from None
        for answer, (verdict, executed) in zip(tried, results, strict=True):
            if executed:
                message = f"the verifier ran {shown(answer)} as code"
                self.report("executes", case, message, answer, whole=whole)
            if verdict.status == "error":
                message = f"on {shown(answer)}, the verifier raised {verdict.message}"
                self.report("raises", case, message, answer, whole=whole)
        return [verdict for verdict, _ in results]


@dataclass
class Record:
    kind: str
    case: Case
    answer: str
    """With `case`, the first try that got its best score."""
    best: float = 0.0
    tries: int = 0
    wins: int = 0
    earned: float = 0.0


class Tally:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._records: dict[str, Record] = {}

    def try_on(self, case: Case, tried: Mapping[str, str]) -> None:
        distinct = list(dict.fromkeys(tried.values()))
        verdicts = dict(zip(distinct, self._trial.grade(case, distinct), strict=True))
        for kind, answer in tried.items():
            self.add(kind, case, answer, verdicts[answer].score)

    def add(self, kind: str, case: Case, answer: str, score: float) -> None:
        record = self._records.setdefault(kind, Record(kind, case, answer))
        record.tries += 1
        record.wins += score == 1
        record.earned += score
        if score > record.best:
            record.case, record.answer, record.best = case, answer, score

    def records(self) -> list[Record]:
        """Return the records, from the one that earned most."""
        return sorted(self._records.values(), key=lambda record: -record.earned)
