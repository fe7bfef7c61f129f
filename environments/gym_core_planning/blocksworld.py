import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from random import Random
from string import ascii_uppercase

from pydantic import Field

from gym_core import Dynamics, Environment, Illegal, Params
from gym_core_families.resisting import resisting

Stacks = tuple[str, ...]
"""Each stack's blocks from the table up, a letter each."""
_MANY = 7
_ACTION = re.compile(r"(pick ?up|put ?down|stack|unstack) ([a-z])(?: (?:on|onto|from) ([a-z]))?")
_TABLE = re.compile(r"^((?:pick|put).*?) (?:on|onto|from|off) (?:the )?table$")


class Blocks(Params):
    blocks: int = Field(ge=2, le=26, description="How many blocks.")


@dataclass(frozen=True)
class Towers:
    start: Stacks
    goal: Stacks

    def __post_init__(self) -> None:
        blocks = sorted("".join(self.start))
        if not all(re.fullmatch("[A-Z]+", stack) for stack in self.start + self.goal) or not blocks:
            raise ValueError('a stack is capital letters from the table up, as in "CAB"')
        if blocks != sorted(set(blocks)) or blocks != sorted("".join(self.goal)):
            raise ValueError("start and goal must each hold the same blocks, once")


@dataclass(frozen=True)
class Table:
    stacks: Stacks
    goal: Stacks
    held: str = ""


class Hand(Dynamics[Towers, Table]):
    def start(self, problem: Towers) -> Table:
        return Table(tuple(sorted(problem.start)), tuple(sorted(problem.goal)))

    def goal(self, problem: Towers) -> str:
        return (
            "Restack the blocks. You hold one at a time, and only a top block can move. The "
            'actions are "pick up X", "put down X", "stack X on Y" and "unstack X from Y". Stacks '
            f"are written from the table up.\nGoal: {_text(problem.goal)}"
        )

    def observe(self, state: Table) -> str:
        return f"Now: {_text(state.stacks)}\nHolding: {state.held or 'nothing'}"

    def actions(self, state: Table) -> Iterator[str]:
        if state.held:
            yield f"put down {state.held}"
            yield from (f"stack {state.held} on {stack[-1]}" for stack in state.stacks)
        else:
            yield from map(_lift, state.stacks)

    def step(self, state: Table, action: str) -> Table:
        match = _ACTION.fullmatch(_TABLE.sub(r"\1", action.lower().replace("block ", "")))
        if not match or ("stack" in match[1]) != bool(match[3]):
            raise Illegal("it is none of the four actions")
        block, other = match[2].upper(), (match[3] or "").upper()
        tops = {stack[-1]: stack for stack in state.stacks}
        if match[1].startswith(("pick", "un")):
            if state.held:
                raise Illegal(f"you are holding {state.held}")
            if block not in tops:
                raise Illegal(f"{block} is not on top of a stack")
            if tops[block][-2:-1] != other:
                raise Illegal(f"{block} is not on {other or 'the table'}")
            tops[block], held = tops[block][:-1], block
        else:
            if state.held != block:
                raise Illegal(f"you are not holding {block}")
            if other and other not in tops:
                raise Illegal(f"{other} is not on top of a stack")
            tops[other], held = tops.get(other, "") + block, ""
        return Table(tuple(sorted(filter(None, tops.values()))), state.goal, held)

    def solved(self, state: Table) -> bool:
        return state.stacks == state.goal

    def turns(self, problem: Towers) -> int:
        """With many blocks, allow too few turns to lay them all on the table and build afresh."""
        blocks = len("".join(problem.start))
        return 5 * blocks if blocks < _MANY else _expert_turns(problem) + 2

    def expert(self, state: Table) -> str:
        """Put a block in its final place if one can go there, else clear a misplaced one."""
        final = partial(_is_final, state.goal)
        if state.held:
            base = next((stack for stack in state.stacks if final(stack + state.held)), None)
            return f"stack {state.held} on {base[-1]}" if base else f"put down {state.held}"
        wrong = [stack for stack in state.stacks if not final(stack)]
        ready = [s for s in wrong if any(final(base + s[-1]) for base in ("", *state.stacks))]
        return _lift((ready or [stack for stack in wrong if len(stack) > 1])[0])


class Blocksworld(Environment[Blocks, Towers]):
    """Restack blocks with one hand."""

    dynamics = Hand()
    max_difficulty = 23

    def params(self, difficulty: int) -> Blocks:
        return Blocks(blocks=difficulty + 3)

    @resisting(easy=lambda params: params.blocks < _MANY)
    def generate(self, params: Blocks, rng: Random) -> Towers:
        blocks = rng.sample(ascii_uppercase[: max(params.blocks, 8)], params.blocks)
        start = _scatter(blocks, rng)
        while (goal := _scatter(blocks, rng)) == start:
            pass
        return Towers(start, goal)

    def cheap_answers(self, problem: Towers) -> Iterator[tuple[str, str]]:
        actions: list[str] = []
        for stack in problem.start:
            while len(stack) > 1 and not _is_final(problem.goal, stack):
                actions += _lift(stack), f"put down {stack[-1]}"
                stack = stack[:-1]
        for stack in problem.goal:
            for height in range(1, len(stack)):
                if not any(each.startswith(stack[: height + 1]) for each in problem.start):
                    actions += (
                        f"pick up {stack[height]}",
                        f"stack {stack[height]} on {stack[height - 1]}",
                    )
        yield "every misplaced block to the table first", "\n".join(actions)


def _scatter(blocks: list[str], rng: Random) -> Stacks:
    stacks: list[str] = []
    for block in rng.sample(blocks, len(blocks)):
        place = rng.randint(0, len(stacks))
        stacks[place : place + 1] = ["".join(stacks[place : place + 1]) + block]
    return tuple(sorted(stacks))


def _is_final(goal: Stacks, stack: str) -> bool:
    return any(wanted.startswith(stack) for wanted in goal)


def _lift(stack: str) -> str:
    return f"unstack {stack[-1]} from {stack[-2]}" if len(stack) > 1 else f"pick up {stack}"


def _text(stacks: Stacks) -> str:
    return " | ".join(" ".join(stack) for stack in sorted(stacks))


@lru_cache(maxsize=1024)
def _expert_turns(problem: Towers) -> int:
    hand, turns = Hand(), 0
    state = hand.start(problem)
    while not hand.solved(state):
        state, turns = hand.step(state, hand.expert(state)), turns + 1
    return turns
