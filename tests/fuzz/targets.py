"""What is fuzzed. Each target takes any text, and raises only where gym-core has a fault."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

from gym_core import InputError, Reply, Request, Unreadable, parse
from gym_core.cli import terminal
from gym_core.cli.lines import problem_of, response_of
from gym_core.config.plan import resolve
from gym_core.config.schema import expand
from gym_core.config.yaml_text import read_yaml, write_yaml
from gym_core.endpoint import wire
from gym_core.experience import reflection
from gym_core.experience.forks import Brancher
from gym_core.parse import answers
from gym_core.plugins import loader, registry
from gym_core.records.files import map_lines
from gym_core_engineer.projection import project
from gym_core_engineer.reading import Refused, find_proposal
from gym_core_engineer.repair import repair
from gym_core_engineer.settings import EngineerSettings
from gym_core_engineer.space import Space
from scripted_engineer import FIRST, SIZES, proposal

NATIVE = [
    spec
    for spec in registry.specs()
    if spec.kind == "environment" and not (spec.rows or spec.named_only)
]
WORDS = [
    *("<answer>", "</answer>", "<think>", "</think>", "\\boxed{", "\\text{", "```", "**", "\\\\"),
    *("\\frac{", "}{", "\\left(", "\\right)", "\\sqrt", "\\cdot", "sin", "exp(", "log", "x", "x1="),
    *("0", "1", "2", "-1", "−1", "00", "1.5", "1e999", "1/0", "9^9^9", "9" * 400, "9" * 3999),
    *("9" * 6000, "NaN", "Infinity", "null", "true", "²", "٣", "½", "İ", "->", "Agent 0:", "(0,0)"),
    *("\0", "\ud800", "\x1b[2J", "\x85", "\xa0", "\u2028", "\r", "!!int ", "&a ", "*a", "<<: "),
    *"\n\t ,;:.=+-*/^_|()[]{}\"'$\\",
]
"""Pieces for a fuzzer to splice in."""


@dataclass(frozen=True)
class Target:
    check: Callable[[str], None]
    seeds: Callable[[], list[str]]
    """Sound input, to start from."""


@cache
def environment(name):
    """In this process, even where a run would use workers."""
    return loader.load(registry.find("environment", name))(id=name)


@cache
def samples(name):
    return [environment(name).sample(level) for level in (0, 2)]


def sound(verdict):
    assert verdict.status != "error", verdict.message
    assert len(verdict.message) < 1000
    json.dumps(asdict(verdict), allow_nan=False)


def verifier(name, text):
    for sample in samples(name):
        sound(environment(name).score(sample.problem, answers.wrap(text)))


def references(name):
    return [answers.extract(sample.reference) for sample in samples(name)]


def action(name, text):
    episode = environment(name).episode(samples(name)[0].problem)
    for line in text.split("\n")[:8]:
        if not episode.over:
            episode = episode.after(answers.wrap(line))
            # The next prompt is the game's own text, so the model's never comes back in it.
            assert episode.prompt.replace("\n", "").isprintable()
    sound(episode.verdict())


def expert(name):
    return ["\n".join(environment(name).episode(samples(name)[0].problem).expert_actions())]


def extraction(text):
    with suppress(Unreadable):
        answer = answers.extract(text)
        assert answer
        assert answer == answer.strip()
        assert answer in text.rpartition("</think>")[2]


def helper(read, text):
    with suppress(Unreadable):
        read(text)


def pictures(text):
    mapf, problem = environment("mapf"), samples("mapf")[1].problem
    tags = {
        part.tag.rpartition("}")[2]
        for part in ElementTree.fromstring(mapf.svg(problem, text)).iter()
    }
    shapes = {"svg", "g", "rect", "path", "text", "polyline", "circle"}
    assert tags <= {*shapes, "animate", "animateTransform"}
    assert mapf.picture(problem, text).plain.replace("\n", "").isprintable()


@cache
def space():
    return Space(EngineerSettings(**SIZES), loader.build_environment("mapf", {}, {"agents": 2}))


def engineer(text):
    with suppress(Refused):
        rows = repair(space(), find_proposal(text).rows, FIRST, [])
        config = project(space(), rows, FIRST, lambda task: None, [])
        assert abs(sum(row["data_ratio"] for row in config) - 1) < 1e-6
        json.dumps(config, allow_nan=False)


@cache
def fork():
    episode = environment("household").episode(samples("household")[0].problem)
    request = Request(({},), episode=episode)
    return Brancher(2, 0, Counter()).fork(request, next(episode.expert_actions()), None, [])


def reflections(text):
    assert reflection.fault(fork(), Reply(text, 1)) in (None, *reflection.FILTERS)


def endpoint(text):
    assert (wire.retry_after(text) or 0) >= 0
    with suppress(wire.BadReply):
        reply = wire.read_reply(text)
        assert reply.text or reply.cut_off
        assert 0 <= reply.tokens < 2**63


def yaml(text):
    with suppress(InputError):
        data = read_yaml(text.encode(errors="surrogatepass"), "fuzz").data
        write_yaml(data)


def config(text):
    with suppress(InputError):
        data = read_yaml(text.encode(errors="surrogatepass"), "fuzz").data
        if isinstance(data, dict) and "plugins" not in data:  # those would be imported
            write_yaml(resolve(expand(data)).config.model_dump(mode="json"))


def lines(text):
    def work(line):
        made, problem = problem_of(line)
        made.score(problem, response_of(line))

    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        (path := Path(folder, "lines.jsonl")).write_bytes(text.encode(errors="surrogatepass"))
        list(map_lines(str(path), work))


def scored_lines():
    def line(name):
        sample = samples(name)[0]
        problem = environment(name).dump(sample.problem)
        return json.dumps({"env": name, "problem": problem, "response": sample.reference})

    return [line(spec.name) for spec in NATIVE if spec.bounded and spec.name != "mapf"]


def printing(text):
    assert terminal.printable(text).replace("\n", "").isprintable()


_CONFIGS = [
    "seed: 1\nenvironments:\n- sorting\n- {name: sudoku, id: s, params: {max_box: 2}}\n"
    "curriculum: [&a {kind: static, mix: [{level: 1, weight: 2}]}, *a]\n"
    "trainer: {kind: simulated, lora: {rank: 2}, learning_rate: 1e-6}\neval: {levels: [0, 1]}\n",
    'environments: sorting\nchat: {system: "a\\n"}\nlimits: {workers: 1}\ntrainer: simulated\n'
    "curriculum: {kind: engineer, variant: [F], values: [3, 4], knobs: {max_value: [5, 90]}}\n",
]
_COMPLETION = {
    "choices": [{"message": {"content": "a", "reasoning": "b"}, "finish_reason": "stop"}],
    "usage": {"completion_tokens": 3},
}
_HELPERS = {
    "integer": ["-1,234,567.0"],
    "integers": ["\\left[1, -2; 3\\right]"],
    "number": ["x_1 = -\\frac{1.5}{4}", "3 \\times 10^{-2}", "3/4"],
    "grid": ["| 1 | 2 |\n|---|---|\n| 3 | 4 |", "\\begin{array}{cc}1&2\\\\3&4\\end{array}"],
    "values": ["x_2 = 3/4, x1 = 2", "(x1, x2) = (2, 3)"],
    "coordinates": ["[(1, 2) -> (3, 4)]"],
    "arithmetic": ["\\frac{8}{3-8/3} \\times -(2+1)"],
    "formula": ["\\frac{1}{2}\\sin^2(3x) + e^{-x}\\ln|x| - \\sqrt[3]{x²}", "2*x**3/log(x, 2)"],
}


def _given(*texts):
    return lambda: list(texts)


TARGETS = {
    "extraction": Target(
        extraction,
        _given("<think>a</think><answer>```py\n**1**.\n```</answer>", "$\\boxed{\\text{{1}}}$"),
    ),
    **{
        f"parse.{name}": Target(partial(helper, getattr(parse, name)), _given(*seeds))
        for name, seeds in _HELPERS.items()
    },
    "parse.grid, digits": Target(
        partial(helper, partial(parse.grid, digits=True)), _given("12\n34")
    ),
    "pictures": Target(pictures, partial(references, "mapf")),
    "engineer": Target(engineer, _given(proposal(), proposal([20, "30%", 50]))),
    "reflections": Target(
        reflections,
        _given("I have not searched anywhere yet, so I start here. <answer>go</answer>"),
    ),
    "endpoint": Target(endpoint, _given(json.dumps(_COMPLETION), "Wed, 21 Oct 2015 07:28:00 GMT")),
    "yaml": Target(yaml, _given(*_CONFIGS)),
    "config": Target(config, _given(*_CONFIGS)),
    "jsonl": Target(lines, scored_lines),
    "printing": Target(printing, _given("a\n\x1b[0m")),
    **{
        f"verify {spec.name}": Target(partial(verifier, spec.name), partial(references, spec.name))
        for spec in NATIVE
    },
    **{
        f"act {spec.name}": Target(partial(action, spec.name), partial(expert, spec.name))
        for spec in NATIVE
        if spec.interactive
    },
}
