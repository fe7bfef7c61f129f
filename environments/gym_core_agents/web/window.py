"""An episode's tabs, and what the mouse and the keyboard do in them.

The model's text reaches a page only as keystrokes, or as the address of one of the task's sites.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from time import monotonic
from urllib.parse import urljoin

from playwright.async_api import BrowserContext, CDPSession, Error, Frame, Page, Request

from gym_core import Illegal, RunError
from gym_core_agents.web import tree
from gym_core_agents.web.chromium import origin

MAX_TABS = 8
ERROR_PAGE = "chrome-error:"
_QUIET_SECONDS, _SETTLE_SECONDS, _TYPED_CHARS = 0.1, 10, 200
_SITE_FAULTS = ("ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "ERR_TIMED_OUT", "ERR_NAME_NOT_RESOLVED")
_KEYS = {"ctrl": "Control", "cmd": "Control", "meta": "Control", "esc": "Escape", "del": "Delete"}
_KEYS |= {"return": "Enter", "pageup": "PageUp", "pagedown": "PageDown"}
_KEYS |= {
    prefix + way.lower(): f"Arrow{way}"
    for way in ("Up", "Down", "Left", "Right")
    for prefix in ("", "arrow")
}
# A list's options are drawn by the system, where no click can reach them.
_CHOOSE = """function () {
  const list = this.closest?.("select");
  if (!list || list.disabled) return false;
  list.focus();
  if (this.tagName != "OPTION" || this.disabled) return true;
  this.selected = !(list.multiple && this.selected);
  for (const name of ["input", "change"]) list.dispatchEvent(new Event(name, {bubbles: true}));
  return true;
}"""
_SELECTED = """() => {
  const {value, selectionStart: start, selectionEnd: end} = document.activeElement;
  return start == null ? String(getSelection()) : value.slice(start, end);
}"""


class Window:
    def __init__(self, context: BrowserContext, reachable: Collection[str]) -> None:
        self.context, self._reachable = context, reachable
        self.nodes: list[tree.Node] = []
        """What the last look showed."""
        self._focus: list[Page] = []
        self._sessions: dict[Page, CDPSession] = {}
        self._ids: dict[tuple[str, int], int] = {}
        self._elements: dict[int, int] = {}
        self._numbers = count(1)
        self._pending: set[Request] = set()
        self._failing: set[Frame] = set()
        """Tabs whose page failed to load, and which do not yet show the browser's error page."""
        self._last_request, self._fault, self._clipboard = 0.0, "", ""
        context.on("page", lambda page: self._opened(page))
        context.on("request", self._began)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    @property
    def page(self) -> Page:
        """The tab that was opened or chosen last."""
        if not (tabs := [each for each in self._focus if not each.is_closed()]):
            raise RunError("the browser has no tab left")
        return tabs[-1]

    async def look(self, *, viewport_only: bool) -> list[tree.Node]:
        """Read the tree. An element keeps its id, and no other ever gets it."""
        session, size = await self._session(), self.page.viewport_size
        document = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["loaderId"]
        raw, unseen = (await session.send("Accessibility.getFullAXTree"))["nodes"], set[int]()
        if viewport_only and size:
            layout = await session.send("DOMSnapshot.captureSnapshot", {"computedStyles": []})
            unseen = tree.outside(layout, size["width"], size["height"])
        self._elements = {}

        def id_of(element: int) -> int:
            if (key := (document, element)) not in self._ids:
                self._ids[key] = next(self._numbers)
            self._elements[self._ids[key]] = element
            return self._ids[key]

        self.nodes = list(tree.nodes(raw, id_of, unseen))
        return self.nodes

    async def settle(self) -> None:
        """Wait until the network is quiet, or for a while. Raise `RunError` if a site is down."""
        start = monotonic()
        while monotonic() < start + _SETTLE_SECONDS:
            await asyncio.sleep(_QUIET_SECONDS / 4)
            busy = self._pending or self._failing
            if not busy and monotonic() > max(start, self._last_request) + _QUIET_SECONDS:
                break
        self._pending.clear()  # a request that never ends is waited for once
        self._failing.clear()
        with suppress(Error):
            await self.page.wait_for_load_state(timeout=1000 * _SETTLE_SECONDS)
        for extra in self.context.pages[MAX_TABS:]:
            await extra.close()
        if self._fault:
            raise RunError(self._fault)

    async def click(self, id: int) -> None:
        session, element = await self._session(), self._element(id)
        if any(each.id == id and each.role in ("option", "combobox") for each in self.nodes):
            found = await session.send("DOM.resolveNode", {"backendNodeId": element})
            call = {"objectId": found["object"]["objectId"], "functionDeclaration": _CHOOSE}
            if (await session.send("Runtime.callFunctionOn", call))["result"].get("value"):
                return
        await self.page.mouse.click(*await self._middle(id))

    async def hover(self, id: int) -> None:
        await self.page.mouse.move(*await self._middle(id))

    async def type(self, id: int, text: str) -> None:
        """Replace a field's text. All but the end of a long text goes in at once."""
        await self.click(id)
        keyboard = self.page.keyboard
        await keyboard.press("ControlOrMeta+a")
        await keyboard.press("Delete")
        if start := text[:-_TYPED_CHARS]:
            await keyboard.insert_text(start)
        await keyboard.type(text[-_TYPED_CHARS:])

    async def press(self, keys: str) -> None:
        """Press a combination. The clipboard is the episode's own, since a browser has but one."""
        named = [each.strip() or "Space" for each in keys.split("+")] if keys != "+" else [keys]
        *held, key = [_KEYS.get(n.lower(), n[0].upper() + n[1:] if n[1:] else n) for n in named]
        keyboard, letter = self.page.keyboard, key.lower() if "Control" in held else ""
        if not {*held} <= {"Control", "Shift", "Alt"} or (held and key in ("Insert", "Delete")):
            raise Illegal("a combination is Control, Shift or Alt with one key, as in Control+a")
        if letter == "v":
            await keyboard.insert_text(self._clipboard)
        elif letter in ("c", "x"):
            self._clipboard = await self.page.evaluate(_SELECTED) or self._clipboard
            if letter == "x":
                await keyboard.press("Delete")
        else:
            try:
                await keyboard.press("+".join([*held, key]))
            except Error:
                for each in held:
                    await keyboard.up(each)
                raise Illegal("there is no such key") from None

    async def scroll(self, screens: int) -> None:
        script = "n => scrollBy({top: n * innerHeight, behavior: 'instant'})"
        await self.page.evaluate(script, screens)

    async def goto(self, url: str) -> None:
        with suppress(ValueError):
            url = urljoin(self.page.url, url)
        if origin(url) not in self._reachable:
            raise Illegal("that address is outside the task's sites")
        with suppress(Error):  # the page shows the failure, and `settle` tells if a site is down
            await self.page.goto(url, wait_until="commit")

    async def travel(self, *, back: bool) -> None:
        with suppress(Error):
            await (self.page.go_back if back else self.page.go_forward)(wait_until="commit")

    async def new_tab(self) -> None:
        if len(self.context.pages) >= MAX_TABS:
            raise Illegal(f"at most {MAX_TABS} tabs may be open")
        await self.context.new_page()

    async def focus(self, index: int) -> None:
        if not 0 <= index < len(self.context.pages):
            raise Illegal("there is no such tab")
        self._focus.append(self.context.pages[index])
        await self.page.bring_to_front()

    async def close_tab(self) -> None:
        if len(self.context.pages) == 1:
            raise Illegal("it is the only tab")
        await self.page.close()

    def _element(self, id: int) -> int:
        if id not in self._elements:
            raise Illegal("the page shows no element with that id")
        return self._elements[id]

    async def _middle(self, id: int) -> tuple[float, float]:
        session, element = await self._session(), {"backendNodeId": self._element(id)}
        with suppress(Error):
            await session.send("DOM.scrollIntoViewIfNeeded", element)
            for corners in (await session.send("DOM.getContentQuads", element))["quads"]:
                if corners[0] != corners[4] and corners[1] != corners[5]:
                    return sum(corners[::2]) / 4, sum(corners[1::2]) / 4
        raise Illegal("that element takes up no room on the page")

    async def _session(self) -> CDPSession:
        if (page := self.page) not in self._sessions:
            self._sessions[page] = await self.context.new_cdp_session(page)
        return self._sessions[page]

    def _opened(self, page: Page) -> None:
        self._focus.append(page)
        page.on("framenavigated", lambda frame: self._failing.discard(frame))

    def _began(self, request: Request) -> None:
        self._pending.add(request)

    def _ended(self, request: Request) -> None:
        self._pending.discard(request)
        self._last_request, failure = monotonic(), request.failure or ""
        # A navigation that is aborted, as for a download, leaves the old page in place.
        if failure and "ERR_ABORTED" not in failure and request.is_navigation_request():
            with suppress(Error):  # a new tab's first request has no frame
                if not request.frame.parent_frame and not request.frame.url.startswith(ERROR_PAGE):
                    self._failing.add(request.frame)
        is_a_page = request.is_navigation_request() and origin(request.url) in self._reachable
        if is_a_page and any(each in failure for each in _SITE_FAULTS):
            self._fault = f"{origin(request.url)} does not answer: {failure}"
