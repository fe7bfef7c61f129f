"""The browser as a simulator, with WebArena's actions as tools."""

import re
from abc import abstractmethod
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

from playwright.async_api import Error
from pydantic import Field

from gym_core import RunError, Simulator, awaited, tool, tool_call
from gym_core_agents.web.tree import FIELDS, Node
from gym_core_agents.web.window import ERROR_PAGE, Window

ProblemT = TypeVar("ProblemT")
T = TypeVar("T")
MAX_PAGE_CHARS, MAX_TEXT_CHARS = 20_000, 10_000
_SECONDS = 300  # many episodes may share the browser
_CHANGES_TOLD = 6
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]


def in_browser(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run it on the browser's loop. A failure there is none of the model's doing."""
    try:
        return awaited(coroutine, _SECONDS)
    except (Error, TimeoutError) as error:
        cause = str(error).partition("\n")[0] or f"no answer in {_SECONDS} s"
        raise RunError(f"the browser failed: {cause:.300}") from None


class OnAPage(Simulator[ProblemT]):
    """The actions within one page. Each returns the page as it then is."""

    _opened: Window | None = None
    _before: Sequence[Node] = ()

    @abstractmethod
    async def observed(self) -> str:
        """Let the page come to rest, and return it as text."""

    @property
    def window(self) -> Window:
        assert self._opened
        return self._opened

    @tool
    def click(self, id: int) -> str:
        """Click an element."""
        return self._after(self.window.click(id))

    @tool
    def type(self, id: int, text: Text, enter: bool = False) -> str:
        """Replace a field's text, and perhaps press Enter."""
        return self._after(self.window.type(id, text + "\n" * enter))

    @tool
    def hover(self, id: int) -> str:
        """Point at an element."""
        return self._after(self.window.hover(id))

    @tool
    def press(self, keys: Annotated[str, Field(max_length=40)]) -> str:
        """Press keys, as in Control+a."""
        return self._after(self.window.press(keys))

    def actions(self) -> Iterator[str]:
        """List a click on each leaf, and the typing of each text that the task quotes."""
        nodes = self.window.nodes
        for node, following in zip(nodes[1:], [*nodes[2:], None], strict=False):
            if node.role in FIELDS:
                quoted = dict.fromkeys(re.findall(r'"([^"]+)"', self.asked()))
                yield from (tool_call("type", id=node.id, text=each) for each in quoted)
            if node.role in ("link", "button") or not following or following.depth <= node.depth:
                yield tool_call("click", id=node.id)

    @abstractmethod
    def asked(self) -> str:
        """Return the task's own words."""

    def summary(self) -> str:
        """Say what the last action changed."""
        before, now = {*map(str, self._before)}, self.window.nodes
        new = [re.sub(r"^\s*\[\d+\] ", "", line) for line in map(str, now) if line not in before]
        gone = len({each.id for each in self._before} - {each.id for each in now})
        more = len(new) - _CHANGES_TOLD
        told = [each[:80] for each in new[:_CHANGES_TOLD]] + [f"and {more} more"] * (more > 0)
        parts = [f"Now there is {'; '.join(told)}."] * bool(new) + [f"{gone} went."] * bool(gone)
        return " ".join(parts) or "Nothing changed."

    def close(self) -> None:
        if self._opened:
            with suppress(RunError):
                in_browser(self._opened.context.close())

    def _after(self, action: Coroutine[Any, Any, None]) -> str:
        async def acted() -> str:
            await action
            return await self.observed()

        self._before = self.window.nodes
        return in_browser(acted())

    async def _tree(self, *, viewport_only: bool) -> str:
        text = "\n".join(map(str, await self.window.look(viewport_only=viewport_only)))
        return text[:MAX_PAGE_CHARS] + "\n(and more)" * (len(text) > MAX_PAGE_CHARS)


class Surfer(OnAPage[ProblemT]):
    """All twelve actions, on real sites. The tree holds what is in the viewport."""

    answer = ""

    async def observed(self) -> str:
        window = self.window
        await window.settle()
        tabs = [
            f"Tab {n}{' (current)' * (page is window.page)}: {(await page.title())[:200]}"
            for n, page in enumerate(window.context.pages)
        ]
        tree = await self._tree(viewport_only=True)
        if window.page.url.startswith(ERROR_PAGE):
            window.nodes = []
            return "This page is outside the task's sites, or did not load. Go back."
        return f"{' | '.join(tabs)}\nURL: {window.page.url[:2000]}\n{tree}"

    @tool
    def scroll(self, direction: Literal["up", "down"]) -> str:
        """Scroll by one screen."""
        return self._after(self.window.scroll(1 if direction == "down" else -1))

    @tool
    def goto(self, url: Text) -> str:
        """Open an address on one of the task's sites."""
        return self._after(self.window.goto(url))

    @tool
    def go_back(self) -> str:
        """Go to the page before."""
        return self._after(self.window.travel(back=True))

    @tool
    def go_forward(self) -> str:
        """Undo go_back."""
        return self._after(self.window.travel(back=False))

    @tool
    def new_tab(self) -> str:
        """Open an empty tab."""
        return self._after(self.window.new_tab())

    @tool
    def tab_focus(self, index: int) -> str:
        """Switch to a tab."""
        return self._after(self.window.focus(index))

    @tool
    def close_tab(self) -> str:
        """Close the current tab."""
        return self._after(self.window.close_tab())

    @tool
    def stop(self, answer: Text = "") -> str:
        """End the task, with its answer if it asks for one, or N/A if it cannot be done."""
        self.answer, self.done = answer, True
        return "Stopped."

    def actions(self) -> Iterator[str]:
        yield from super().actions()
        yield from (tool_call("scroll", direction=each) for each in ("down", "up"))
        yield tool_call("go_back")
