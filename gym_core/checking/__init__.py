"""Find the faults that make an environment's reward, or its runs, untrustworthy."""

from gym_core.checking.checker import Checker
from gym_core.checking.trial import FAULTS, Finding, Result, Subject

__all__ = ["FAULTS", "Checker", "Finding", "Result", "Subject"]
