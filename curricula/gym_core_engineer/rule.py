"""A plain rule in the engineer's place: the control that a model must beat."""

from collections.abc import Mapping
from typing import Any

from gym_core_engineer.evidence import Evidence, by_knob
from gym_core_engineer.knobs import Knob
from gym_core_engineer.space import SHARE, Config, Space

EXPLANATION = (
    "The rule: shares and knobs move toward the problems that are solved about half of the time."
)
_STEP = 0.75
_SHARPNESS = 3


def propose(space: Space, last: Config, evidence: Evidence) -> Config:
    """Shares move toward the variance of each row's success, and knobs toward its highest."""
    variances = [_variance(_odds(row)) for row in evidence]
    whole = _odds({name: sum(row[name] for row in evidence) for name in ("optimal", "problems")})
    bands, config = by_knob(evidence), []
    for row, result, variance in zip(last, evidence, variances, strict=True):
        turned = {
            knob.name: _turned(knob, row[knob.name], bands[knob.name], _odds(result) / whole)
            for knob in space.knobs
            if knob.name in bands
        }
        share = row[SHARE] + _STEP * (variance / sum(variances) - row[SHARE])
        config.append({**row, **turned, SHARE: share})
    return config


def _turned(knob: Knob, value: Any, bands: Evidence, ease: float) -> Any:
    """A row has few problems in a band, so its odds there are the band's, times its `ease`."""
    seen = [band for band in bands if band["problems"]]
    worths = [_variance(ease * _odds(band)) ** _SHARPNESS for band in seen]
    if not seen:
        return value
    if knob.choices:
        return seen[worths.index(max(worths))]["from"]
    middles = ((band["from"] + band["to"]) / 2 for band in seen)
    aim = sum(middle * worth for middle, worth in zip(middles, worths, strict=True)) / sum(worths)
    return knob.between(value, aim, _STEP)


def _odds(counts: Mapping[str, Any]) -> float:
    """With half a success and half a failure added, no row's share falls to 0 for good."""
    return float((counts["optimal"] + 0.5) / (counts["problems"] - counts["optimal"] + 0.5))


def _variance(odds: float) -> float:
    return odds / (1 + odds) ** 2
