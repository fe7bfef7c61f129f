"""The part of a site that a task's grader reads, through a script of the task's or a helper."""

import html
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
from playwright.async_api import Error

from gym_core import Illegal, RunError
from gym_core_agents.web.window import Window
from gym_core_agents.webarena.tasks import Content, SiteSettings, helper_call

_ROLE = """name => {
  const cell = "td[data-label='Account'] span.gl-avatar-labeled-sublabel";
  const row = [...document.querySelectorAll(cell)].findIndex(each => each.outerText == "@" + name);
  return document.querySelectorAll("td.col-max-role span")[row]?.outerText ?? "";
}"""
_NEWEST = {
    "searchCriteria[sortOrders][0][field]": "created_at",
    "searchCriteria[sortOrders][0][direction]": "DESC",
    "searchCriteria[pageSize]": "1",
}


async def read(content: Content, window: Window, settings: SiteSettings) -> str:
    """Open the page that is to be graded, and return the text that its locator picks."""
    url, locator = settings.placed(content.url), settings.placed(content.locator).strip()
    if url != "last":
        try:
            await window.goto(await _value(url, window, settings))
        except Illegal:
            if "__last_url__" not in url:
                raise RunError(f"a grader reads {url}, which is outside the task's sites") from None
            return ""
        await window.settle()
    if not locator:
        return html.unescape(await window.page.content())
    if locator.startswith("func:"):
        return html.unescape(await _value(locator, window, settings))
    with suppress(Error):
        for script in content.prep_actions:
            await window.page.evaluate(f"() => {script}")
            await window.settle()
    with suppress(Error):  # the page lacks what the script looks for
        return html.unescape(str(await window.page.evaluate(f"() => {locator}")))
    return ""


async def _value(text: str, window: Window, settings: SiteSettings) -> str:
    if not text.startswith("func:"):
        return text
    name, texts = helper_call(text)
    if name == "reddit_get_post_url":
        url = window.page.url if texts[0] == "__last_url__" else texts[0]
        return f"{post[0]}/" if (post := re.match(r"\w+://[^/]+/f/[^/]+/[^/?#]+", url)) else url
    if name == "gitlab_get_project_memeber_role":
        return str(await window.page.evaluate(_ROLE, texts[0]))
    if name == "shopping_get_latest_order_url":
        number = int((await _of_the_shop("orders", settings, _NEWEST))["items"][0]["increment_id"])
        return f"{settings.sites['shopping']}/sales/order/view/order_id/{number}/"
    if not (reviews := await _of_the_shop(f"products/{quote(texts[0])}/reviews", settings)):
        return ""
    last = reviews[-1]
    return str(last["nickname"] if name.endswith("author") else last["ratings"][0]["percent"])


async def _of_the_shop(path: str, settings: SiteSettings, query: Any = None) -> Any:
    api = f"{settings.sites['shopping']}/rest"
    login = dict(zip(("username", "password"), settings.shop_admin, strict=True))
    try:
        async with httpx.AsyncClient(timeout=60, trust_env=False) as client:
            reply = await client.post(f"{api}/default/V1/integration/admin/token", json=login)
            headers = {"Authorization": f"Bearer {reply.raise_for_status().json()}"}
            reply = await client.get(f"{api}/V1/{path}", params=query, headers=headers)
            return reply.raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        raise RunError(f"the shop's API failed: {error!r:.200}") from None
