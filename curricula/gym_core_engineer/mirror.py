"""Whether an engineer's proposals depend on the evidence."""

from math import comb
from random import Random
from statistics import fmean
from typing import Any

from gym_core import Context
from gym_core_engineer import rule
from gym_core_engineer.consultation import proposals
from gym_core_engineer.evidence import Evidence
from gym_core_engineer.prompt import Briefing
from gym_core_engineer.settings import EngineerSettings
from gym_core_engineer.space import SHARE, Config, Space

PAIRS = 8
_PROBLEMS = 32
_LEAST_SHIFT = 0.05
_BY_CHANCE = 0.05
_CLEAR_GAP, _ENOUGH_PROBLEMS = 0.3, 10


def measure(space: Space, settings: EngineerSettings, context: Context) -> dict[str, Any]:
    """Show evidence and its mirror image, and see how much of the mix moves with it.

    Half of the rows are solved half of the time, and the others always. Whether an engineer looks
    for weakness or for what can be learned, it should favour the former.
    """
    half = len(space.values) // 2
    weak = [place < half for place in range(len(space.values))]
    images = [_invented(space, weak), _invented(space, weak[::-1])]
    if settings.engineer == "rule":
        configs: list[Config | None] = [rule.propose(space, space.anchors, each) for each in images]
        configs *= PAIRS
    else:
        pasts = ([{"config": space.anchors, "explanation": "", "evidence": e}] for e in images)
        prompts = [Briefing(space, settings, context, past).text() for past in pasts]
        seeds = [Random(f"{context.seed}:mirror:{n}").getrandbits(53) for n in range(PAIRS)]
        asked = [(prompt, seed) for seed in seeds for prompt in prompts]
        configs = proposals(space, settings, context, asked)

    def lean(config: Config) -> float:
        return float(sum(r[SHARE] for r in config[:half]) - sum(r[SHARE] for r in config[-half:]))

    pairs = zip(configs[::2], configs[1::2], strict=True)
    shifts = [(lean(one) - lean(other)) / 2 for one, other in pairs if one and other]
    followed = sum(shift >= _LEAST_SHIFT for shift in shifts)
    as_many = sum(comb(PAIRS, count) for count in range(followed, PAIRS + 1)) / 2**PAIRS
    return {
        "pairs": PAIRS,
        "usable": len(shifts),
        "followed": followed,
        "shift": round(fmean(shifts or [0]), 3),
        "passed": as_many < _BY_CHANCE,
    }


def blindness(space: Space, config: Config, last: Config, evidence: Evidence) -> str | None:
    """How a real proposal shows that it ignored results that differ widely, if it does."""
    rows = [row for row in evidence if row["problems"] >= _ENOUGH_PROBLEMS]
    rates = [row["optimal"] / row["problems"] for row in rows]
    if not rates or max(rates) - min(rates) < _CLEAR_GAP:
        return None
    gap = f"the rows are solved from {min(rates):.0%} to {max(rates):.0%} of the time"
    shares = [row[SHARE] for row in config]
    settings = {tuple(row[knob.name] for knob in space.knobs) for row in config}
    if max(shares) - min(shares) < _LEAST_SHIFT and len(settings) == 1:
        return f"{gap}, and it treats them all alike"
    return f"{gap}, and it changes nothing" if config == last else None


def _invented(space: Space, weak: list[bool]) -> Evidence:
    solved = [_PROBLEMS // 2 if each else _PROBLEMS for each in weak]
    return [
        {
            "value": value,
            "problems": _PROBLEMS,
            "valid": count,
            "optimal": count,
            "failures": {"wrong": _PROBLEMS - count} if count < _PROBLEMS else {},
        }
        for value, count in zip(space.values, solved, strict=True)
    ]
