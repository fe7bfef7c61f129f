"""A script in the place of the model that `gym-core write` asks."""

import written_environments as written
from mock_endpoint import completion

OPENINGS = {
    "Propose": "tasks",
    "Write an environment": "code",
    "A model will be trained": "rules",
    "Write a solver": "solver",
    "Here is a problem": "comparison",
}


def fenced(code):
    return f"A sketch:\n```python\npass\n```\nAnd the whole of it:\n```python\n{code}```\nDone."


USUAL = {
    "tasks": "Tasks:\n1. **Toll gates**: the dearest two neighbours.\n2. Other: another one.",
    "code": fenced(written.SOUND),
    "rules": fenced(written.RULES),
    "solver": fenced(written.SOLVER),
    "comparison": "It is not the SAME AS sorting.\nDIFFERENT",
}


def role_of(prompt):
    return next(
        (role for opening, role in OPENINGS.items() if prompt.startswith(opening)), "policy"
    )


def replying(**own):
    """Give a function of a prompt. A role's own reply is text, or a function of the prompt."""

    def reply(prompt):
        chosen = (USUAL | own)[role_of(prompt)]
        return chosen(prompt) if callable(chosen) else chosen

    return reply


def responding(**own):
    def respond(body, number):
        if not isinstance(reply := replying(**own)(body["messages"][-1]["content"]), str):
            return reply
        return completion(reply) | {"usage": {"prompt_tokens": 100, "completion_tokens": 7}}

    return respond
