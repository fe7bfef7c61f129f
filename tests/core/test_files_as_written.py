"""Configs and JSON Lines as other editors, systems and people write them."""

import json
import os
import subprocess
import sys
from enum import Enum
from pathlib import Path
from random import Random
from typing import Annotated, Literal

import pytest
from pydantic import BeforeValidator, Field, field_validator

import gym_core
from gym_core import InputError, Settings
from gym_core.config.plan import resolve
from gym_core.config.source import open_source
from gym_core.validation import explained

BASE = {"environments": "sorting", "curriculum": "static", "trainer": "simulated"}


def plan(text):
    """`text` comes first, so its lines keep their numbers."""
    text = text if isinstance(text, bytes) else text.encode()
    rest = "".join(f"\n{k}: {v}" for k, v in BASE.items() if f"{k}:".encode() not in text)
    Path("c.yaml").write_bytes(text + rest.encode())
    source = open_source("c.yaml", {})
    with source.located():
        return resolve(source.data)


class Pace(Enum):
    VERY_SLOW = "very_slow"


class Plain(Settings):
    kind: Literal["plain"]


class Fancy(Settings):
    kind: Literal["fancy"]


class Theirs(Settings):
    """A stranger's settings, which do nothing to earn the short forms."""

    names: list[str] = Field(default_factory=list)
    sizes: tuple[int, ...] | None = None
    modes: frozenset[Literal["top_down", "bottom_up"]] = frozenset()
    by_name: dict[str, list[int]] = Field(default_factory=dict)
    pace: Pace = Pace.VERY_SLOW
    width: Literal["auto"] | int = 1
    cache: Literal["on", "off"] = "on"
    case: Literal["a", "A"] = "a"
    depth: Annotated[int, Field(ge=0)] | None = None
    style: Plain | Fancy = Field(Plain(kind="plain"), discriminator="kind")
    words: Annotated[list[str], BeforeValidator(str.split)] = Field(default_factory=list)
    letters: list[str] = Field(default_factory=list)

    @field_validator("letters", mode="before")
    @classmethod
    def _split(cls, value):
        return value.split(",")


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("names", "One-Name", ["One-Name"]),
        ("sizes", 3, (3,)),
        ("sizes", None, None),
        ("modes", "Top-Down", {"top_down"}),
        ("by_name", {"a": 1}, {"a": [1]}),
        ("by_name", None, {}),
        ("pace", "Very-Slow", Pace.VERY_SLOW),
        ("width", "AUTO", "auto"),
        ("cache", False, "off"),
        ("case", "A", "A"),
        ("style", {"kind": "fancy"}, Fancy(kind="fancy")),
        ("words", "a b", ["a", "b"]),
        ("letters", "a,b", ["a", "b"]),
    ],
)
def test_any_plugins_settings_take_the_short_forms(key, written, value):
    assert getattr(Theirs.model_validate({key: written}), key) == value


@pytest.mark.parametrize("key", ["depth", "sizes"])
def test_yes_is_never_the_number_one(key):
    with pytest.raises(InputError, match=f"{key}: should be a number, not true"), explained():
        Theirs.model_validate({key: True})


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        (
            "trainer: {kind: SIMULATED, precision: BF16}",
            "trainer: {kind: simulated, precision: bf16}",
        ),
        (
            "trainer: {kind: simulated, lora: {modules: q_proj}, tokens: 2e9}",
            "trainer: {kind: simulated, lora: {modules: [q_proj]}, tokens: 2000000000}",
        ),
        (
            "environments: {name: sudoku, settings: {mode: One-Shot}, params: , allow: Failing}",
            "environments: [{name: sudoku, settings: {mode: one_shot}, allow: [failing]}]",
        ),
        (
            "curriculum: {kind: static, mix: {level: 2}}",
            "curriculum: {kind: static, mix: [{level: 2}]}",
        ),
        (
            "environments: mapf\n"
            "curriculum: {kind: engineer, variant: F, values: 4, constrain: Never}",
            "environments: mapf\n"
            "curriculum: {kind: engineer, variant: [failures], values: [4], constrain: never}",
        ),
        ("eval: {benchmark: MAPF}", "eval: {benchmark: mapf}"),
    ],
)
def test_a_short_form_resolves_as_the_long_one_does(written, clean):
    assert plan(written).config == plan(clean).config


def test_an_id_is_spelt_as_loosely_as_the_name_that_it_comes_from():
    both = "environments: [sorting, Job-Order]\ncurriculum: "
    (window,) = plan(both + "{kind: sliding_window, start: {Job-Order: 3, sorting: 1}}").curricula
    assert window.describe()["job_order"]["high"] == 3
    (static,) = plan(both + "{kind: static, mix: {environment: Job-Order}}").curricula
    assert static.sample(Random(0)).environment == "job_order"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nchat: {system: Réponds}".encode("cp1252"), "c.yaml:2: not UTF-8 text"),
        ("# ééééééééé\nseed: 1\0\n\n", "c.yaml:2: the control character U+0000"),
        ("```yaml\nseed: 1", "c.yaml:1: found a backtick"),
        ('seed: 1\nmodel: "C:\\Users\\me"', "a path with backslashes needs single quotes"),
        ('seed: 1\nmodel: "\\UFFFFFFFF"', "c.yaml:2: an escape or a number is out of range"),
        ("seed: 1\nplugins: [a.py\n\n", "flow sequence that starts on line 2"),
        ("seed: 1\n---\n", "c.yaml:2: expected a single document"),
        ("seed: !!bool maybe", "c.yaml:1: this is no valid bool"),
        ("seed: !!int [1]", "c.yaml:1: this is no valid int"),
        ("seed: !!timestamp noon", "c.yaml:1: could not determine a constructor"),
        ("chat:\n  system: no", "c.yaml:2: chat.system: should be text; put it in quotes"),
        ("seed: 1\nmodel: m\nseed: 2", "c.yaml:3: the key 'seed' is already on line 1"),
        ("seed: " + "9" * 6000, "c.yaml:1: seed: should be"),
        ("limits:\n  memory_mb: 1", "c.yaml:2: limits.memory_mb: should be greater than"),
        ("eval:\n  levels: [0, 1e9]", "c.yaml:2: eval.levels.1: should be less than or equal to"),
        ("trainer:\n  kind: simulated\n  nodes: 1e9", "c.yaml:3: trainer.nodes: should be less"),
        (
            "curriculum:\n- static\n- kind: static\n  mix:\n  - level: 1\n  - weight: -1",
            "c.yaml:6: curriculum.1.mix.1.weight: should be greater than or equal to 0",
        ),
        (
            "environments:\n  name: sorting\n  params:\n    count: 1e12",
            "c.yaml:4: environments.params.count: should be less than or equal to",
        ),
        (
            "curriculum:\n  kind: static\n  mix:\n    level: 1\n    weight: -1",
            "c.yaml:5: curriculum.mix.weight: should be greater than or equal to 0",
        ),
        (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 1000}]", "characters, with aliases expanded"),
        (
            "a0: &a0 {k: 1}\n"
            + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12)),
            "values, with aliases expanded",
        ),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_fault_gives_the_file_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=r"^c\.yaml:\d+: ") as error:
        plan(text)
    assert message in str(error.value)


def lines_for(command):
    if command == "experience":
        environment = gym_core.make("blocksworld")
        problem = environment.sample().problem
        actions = list(environment.episode(problem).expert_actions())
        return {"env": "Blocksworld", "problem": environment.dump(problem), "actions": actions}
    board = {"size": 3, "holes": [], "starts": [[0, 0]], "goals": [[0, 1]], "optimal_cost": 1}
    params = {"size": 3, "agents": 1, "wait_ratio": 0}
    response = "\u2028é\x85<answer>(0,0) (0,1)</answer>"
    return {"env": "MAPF", "params": params, "problem": board, "response": response}


READERS = {
    "score": (("score", "in.jsonl", "--json"), '"status": "correct"', 2),
    "solve": (("solve", "in.jsonl", "--json"), "Agent 0: [(0,0), (0,1)]</answer>", 2),
    "show": (("show", "in.jsonl"), "correct", 2),
    "benchmark": (("benchmark", "mapf", "--score", "in.jsonl", "--json"), '"problems": 2', None),
    "experience": (
        ("experience", "blocksworld", "--trajectories", "in.jsonl", "--out", "data"),
        "2 episodes",
        1,
    ),
}


@pytest.mark.parametrize("command", READERS)
def test_a_bom_crlf_and_blank_lines_change_nothing(cli, command):
    arguments, wanted, times = READERS[command]
    line = json.dumps(lines_for(command), ensure_ascii=False)
    Path("in.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n \t\r\n\ufeff{line} ".encode())
    result = cli(*arguments)
    assert (result.code, result.err) == (0, "")
    assert result.out.count(wanted) == times if times else wanted in result.out


@pytest.mark.parametrize("command", READERS)
def test_a_bad_line_is_named_and_streamed_results_before_it_are_kept(cli, command):
    arguments, wanted, _ = READERS[command]
    Path("in.jsonl").write_text(json.dumps(lines_for(command)) + '\n\n{"env": "so')
    result = cli(*arguments)
    assert result.code == 2
    assert "in.jsonl, line 3: not JSON" in result.err
    assert result.out.count(wanted) == (command in ("score", "solve", "show"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"[\n", "jq -c '.[]'"),
        ('{"env": "é"}'.encode("cp1252"), "not UTF-8"),
        ('{"env": "sorting"}'.encode("utf-16"), "not UTF-8"),
        (b'{"env": "a", "env": "b"}', "the key 'env' has two values"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"n": ' + b"9" * 6000 + b"}", "too many digits"),
        (b'{"env": "sorting", "problem": {"\\ud800": 1}}', "problem"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_line_that_cannot_be_read_gets_its_cause(cli, line, message):
    Path("in.jsonl").write_bytes(line)
    result = cli("score", "in.jsonl")
    assert result.code == 2
    assert "in.jsonl, line 1: " in result.err
    assert message in result.err


def test_a_probes_file_survives_a_windows_editor_and_a_slip_is_named_by_line():
    text = json.dumps({"format": 1, "environments": {"sorting": {"start": 3}}}, indent=1)
    config = "curriculum: {kind: sliding_window, start: levels.json}"
    Path("levels.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert plan(config).config.curriculum[0]["start"] == {"sorting": 3}
    Path("levels.json").write_text(text.replace(": 3", ": three"))
    with pytest.raises(InputError, match=r"levels\.json, line 5: not JSON"):
        plan(config)


@pytest.mark.parametrize(
    "arguments",
    [
        "sample sorting -d 1000000000",
        "sample sorting -p count=1e12",
        "eval sorting -n 1000000000000 --set trainer=simulated",
        "eval sorting --max-tokens 1000000000000 --set trainer.kind=simulated",
        "experience blocksworld --out data -n 1000000000000",
        "export sorting -n 1000000000000 --out data.jsonl",
        "check sorting -d 0-999999999",
    ],
)
def test_an_option_past_its_limit_is_refused(cli, arguments):
    result = cli(*arguments.split())
    assert (result.code, result.out) == (2, "")


def test_a_pipe_that_is_not_utf_8_gets_escapes():
    command = [sys.executable, "-m", "gym_core", "sample", "multiplication"]
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert (
        b"\\xd7" in subprocess.run(command, env=variables, capture_output=True, check=True).stdout
    )
