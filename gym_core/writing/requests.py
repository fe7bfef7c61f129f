"""What the model is asked, in each of its five roles, and how its replies are read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from string import Template
from typing import NamedTuple, Protocol

from gym_core.parse import python_blocks

_SHOWN_CHARS, _TASK_CHARS = 4000, 600
_ITEM = re.compile(r"^ {0,1}(?:[0-9]{1,4}[.)]|[-*•])[ \t]++(\S.{9,})", re.MULTILINE)
_SAME = re.compile(r"SAME AS\W*+([\w/-]++)|DIFFERENT")


class Ask(Protocol):
    def __call__(self, role: str, prompt: str) -> str:
        """Return the reply, without its reasoning. The role names the request within its round."""


class Unanswered(Exception):
    """An endpoint failed, which is no fault of the candidate's. If `lasting`, it would again."""

    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting


class TooLong(Exception):
    """The request does not fit the model's context."""


class Refusal(NamedTuple):
    cause: str
    message: str


def example() -> str:
    """Return the environment that the writer is shown, which is the one that `new` starts from."""
    file = resources.files("gym_core") / "cli" / "templates" / "environment.tmpl"
    return Template(file.read_text("utf-8")).substitute(title="PairSum")


def for_tasks(subject: str, count: int, taken: Iterable[str]) -> str:
    return f"""\
Propose {count} tasks on which to train a language model to reason.

{subject}

A program must be able to make endless problems of each task, from very easy to very hard, and to
check an answer exactly. An answer is short text that is hard to guess, so never yes or no, nor one
of a few choices. Each task must need another method than every other, and than each of these, which
we have:
{chr(10).join(f"- {each}" for each in taken)}

Reply with a numbered list, with one line for each task: its name, a colon, and then what is given,
what is asked, and what grows as it gets harder."""


def tasks_in(reply: str) -> list[str]:
    return [found[1].replace("**", "").strip()[:_TASK_CHARS] for found in _ITEM.finditer(reply)]


def for_code(subject: str, task: str) -> str:
    return f"""\
Write an environment for gym-core, a library that trains language models on generated problems.

{subject}

The task: {task}

An environment is one Python file. This one is for another task, and shows the form:

```python
{example()}```

- Define one subclass of `Environment`, named for the task, with a docstring of one line. Import
  only the standard library, pydantic and gym_core. There are no files and no network.
- `params` gives the sizes at level 0, 1, 2 and so on. Level 0 is very easy, yet has thousands of
  problems. Level 8 is hard, and has clearly more data. To end the levels, give a field a bound.
- `generate` returns a frozen dataclass of integers, strings and tuples, in well under a second. All
  randomness comes from `rng`. Never depend on the order of a set.
- `prompt` states every rule, any way to break ties, and the form of the answer, and gives nothing
  away. Someone who sees only prompts will write a solver, which must agree with `verify`. The
  library adds a line about answer tags.
- `verify` passes every right answer and no other. Its `answer` may be any text, which it never
  evaluates. Read it with `parse.integer`, `parse.integers`, `parse.number` (to a `Fraction`) or
  `parse.grid`, or raise `gym_core.Unreadable`; raise nothing else. Return `Verdict.exact(is_right)`
  or, as above, a verdict with its reason.
- `solve` returns a right answer, as text.
- At no level may one fixed answer be right on a quarter of the problems. At level 8, no cheap rule
  may be, such as a greedy choice or leaving out a rule. `generate` may draw again to see to that.

Reply with the whole file, in one block of Python."""


def for_repair(first: str, code: str | None, refusals: Sequence[Refusal]) -> str:
    found = "\n".join(f"- {cause}: {_cut(message)}" for cause, message in refusals)
    return (
        f"{first}\n\n{_attempt(code)}The last attempt was refused:\n\n{found}\n\n"
        "Mend the causes, and reply with the whole file again, in one block of Python."
    )


def for_rules(examples: Sequence[tuple[str, str]]) -> str:
    shown = "\n\n".join(
        f"{_quoted([_cut(prompt)])}\nA right answer: {_cut(right)}" for prompt, right in examples
    )
    return f"""\
A model will be trained on problems like these, and we fear that it will learn a shortcut.

{shown}

Think of 3 to 6 cheap rules that a lazy solver might try: a greedy choice, a guess from the form of
the data, copying a part of the prompt, or leaving out one of the task's rules. None may be a right
method for the task. Reply with one block of Python, using only the standard library, that defines

    def cheap_answers(prompt: str) -> dict[str, str]

It is given a whole prompt, and returns each rule's answer, without tags, by the rule's name."""


def for_solver(prompts: Sequence[str], *, in_steps: bool) -> str:
    turns = "\nEach prompt is one turn of a game, and its answer is the next action." * in_steps
    return f"""\
Write a solver for problems like these, going only by what they say.{turns}

{_quoted(map(_cut, prompts))}

Reply with one block of Python, using only the standard library, that defines

    def solve(prompt: str) -> str
    def is_right(prompt: str, answer: str) -> bool

Each is given a whole prompt, and answers have no tags. `solve` returns a right answer. `is_right`
says whether an answer meets all that the prompt asks, and so passes every right answer if there are
several. Be exact before being fast."""


def after_failure(request: str, code: str | None, error: str) -> str:
    return f"{request}\n\n{_attempt(code)}The last attempt failed: {_cut(error)}\n\nWrite it again."


def for_comparison(prompt: str, others: Mapping[str, str]) -> str:
    known = "\n\n".join(f"{name}:\n{_quoted([_cut(text)])}" for name, text in others.items())
    return f"""\
Here is a problem of a new task.

{_quoted([_cut(prompt)])}

These are problems of tasks that we have.

{known}

Is the new task one of these in other words, so that the same program would solve both if only its
reading and printing changed? End with the line `SAME AS name`, or with the line `DIFFERENT`."""


def same_in(reply: str) -> str | None:
    """Return the name in the reply's last ruling, if that says SAME AS."""
    return [None, *_SAME.findall(reply)][-1] or None


def code_in(reply: str) -> str | None:
    return [None, *python_blocks(reply)][-1]


def _attempt(code: str | None) -> str:
    return f"This was written:\n\n```python\n{code}```\n\n" if code else ""


def _quoted(texts: Iterable[str]) -> str:
    return "\n\n".join(f"<prompt>\n{text}\n</prompt>" for text in texts)


def _cut(text: str) -> str:
    half = _SHOWN_CHARS // 2
    return text if len(text) <= _SHOWN_CHARS else f"{text[:half]}\n[…]\n{text[-half:]}"
