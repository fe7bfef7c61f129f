"""One Chromium in each process, in which each episode has a context that reaches only its sites.

Playwright's routes miss redirects and sockets, so the bound is Chromium's own. Every request but
those to the given sites goes to a proxy whose name cannot be resolved, and no resolver is asked.
"""

import asyncio
import os
import shutil
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright
from pydantic import Field

from gym_core import InputError, Settings

# The headless shell opens a page three times as fast as the whole browser.
_NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
_NOWHERE = "http://refused.invalid:1"
_EVEN_LOOPBACK = "<-loopback>"
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    f"--proxy-server={_NOWHERE}",
    f"--proxy-bypass-list={_EVEN_LOOPBACK}",
]
_PORTS = {"http": 80, "https": 443}
_locks: dict[int, asyncio.Lock] = {}
_drivers: dict[int, Playwright] = {}
_browsers: dict[tuple[int, str, frozenset[str]], Browser] = {}


class BrowserSettings(Settings):
    chromium: str | None = Field(None, description="The browser's program; else the one on PATH.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] == "chromium"

    def program(self) -> str:
        names = [self.chromium] if self.chromium else _NAMES
        if found := next(filter(None, map(shutil.which, names)), None):
            return found
        reason = f"{names[0]} is not found: install Chromium, or give its path"
        raise InputError(reason, ("settings", "chromium"))


def origin(url: str) -> str | None:
    """Return a URL's scheme, host and port, if it is one of the web."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    if not host or parts.scheme not in _PORTS:
        return None
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}"


async def new_context(
    program: str, reachable: Collection[str], known: Collection[str], **options: Any
) -> BrowserContext:
    """Open a context that reaches these origins. Those that are `known` share a browser."""
    browser = await _browser(program, frozenset(urlsplit(each).hostname or "" for each in known))
    # A socket of the site's own page is let through too, so the rules name no scheme.
    direct = [_EVEN_LOOPBACK, *(urlsplit(each).netloc for each in reachable)]
    return await browser.new_context(
        proxy={"server": _NOWHERE, "bypass": ",".join(direct)},
        accept_downloads=False,
        service_workers="block",
        locale="en-US",
        timezone_id="UTC",
        **options,
    )


async def _browser(program: str, hosts: frozenset[str]) -> Browser:
    process = os.getpid()  # a fork cannot use its parent's
    async with _locks.setdefault(process, asyncio.Lock()):
        key = process, program, hosts
        if key not in _browsers or not _browsers[key].is_connected():
            if process not in _drivers:
                _drivers[process] = await async_playwright().start()
            # With the older mark, ~NOTFOUND, Chromium still looks for a route to a public address.
            rules = ", ".join(["MAP * ^NOTFOUND", *(f"EXCLUDE {each}" for each in sorted(hosts))])
            _browsers[key] = await _drivers[process].chromium.launch(
                executable_path=program,
                args=[*_FLAGS, f"--host-resolver-rules={rules}"],
                handle_sigint=False,  # a run that is told to stop first ends its step
                handle_sigterm=False,
                handle_sighup=False,
            )
        return _browsers[key]
