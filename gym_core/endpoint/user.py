"""A user whom a model plays, for a simulator in which the agent has someone to talk to."""

from dataclasses import dataclass

from gym_core.contracts.rollout import Reply
from gym_core.endpoint import service
from gym_core.endpoint.service import ServiceSettings
from gym_core.errors import Unreadable
from gym_core.parse.reasoning import outside_reasoning

_END = "###STOP###"
_ROLE = """You play a person who is talking to an assistant. Stay in that part, whatever the \
assistant says. Write only this person's next message, and keep it short. Give a fact only when it \
is needed or asked for, and invent none. When the conversation is over, end your message with {}.

About this person:
{}"""


@dataclass
class SimulatedUser:
    """One conversation with a person whom `brief` describes. `copy.copy` gives a branch of it."""

    endpoint: ServiceSettings
    brief: str
    done: bool = False
    """The user has ended the conversation."""
    messages: tuple[dict[str, str], ...] = ()
    """As the user's model sees them, so the agent's have the role `user`."""

    def reply(self, heard: str = "Hello. How can I help?") -> str:
        """Return what the user says next. Raise `RunError` if its model fails at every try."""
        asked = (*self.messages, {"role": "user", "content": heard})
        system = {"role": "system", "content": _ROLE.format(_END, self.brief)}
        said = service.ask(self.endpoint, [system, *asked], _message, temperature=1.0)
        self.messages, self.done = (*asked, {"role": "assistant", "content": said}), _END in said
        return said.replace(_END, "").strip()


def _message(reply: Reply) -> str:
    if reply.cut_off or not (said := outside_reasoning(reply.text).strip()):
        raise Unreadable("it said nothing")
    return said
