import logging
from collections.abc import Iterator
from functools import cache
from typing import Any

from gym_core import Dataset, InputError, Judge, Row, RunError, ServiceSettings, Verdict
from gym_core_agents.official import PATH
from gym_core_agents.web.chromium import new_context, origin
from gym_core_agents.web.surfer import Surfer, in_browser
from gym_core_agents.web.window import Window
from gym_core_agents.webarena import contents
from gym_core_agents.webarena.matching import cleaned, includes, is_at
from gym_core_agents.webarena.tasks import Content, Errand, SiteSettings, Wanted, as_errand
from gym_core_families.tables import FileSettings, records

log = logging.getLogger(__name__)
_VIEWPORT = {"width": 1280, "height": 720}
_JUDGED_CHARS = 20_000


class Agent(Surfer[Errand]):
    settings: SiteSettings
    _verdict: Verdict | None = None

    def reset(self, problem: Errand) -> str:
        self._errand = problem
        in_browser(self._open())
        if self._is_done_already():
            raise RunError("the site shows this task done before it began, so reset the site")
        return in_browser(self._first_page())

    def goal(self) -> str:
        return f"Use the browser to do this, and then call stop.\n{self.asked()}"

    def asked(self) -> str:
        return self.settings.placed(self._errand.intent)

    def verdict(self) -> Verdict:
        if not self._verdict:  # grading leaves the page, so it is done once
            failure = next(self._failures(), None)
            message = f"the {failure} is not what the task wants"
            self._verdict = Verdict.wrong(failure, message) if failure else Verdict.correct()
        return self._verdict

    async def _open(self) -> None:
        settings, errand = self.settings, self._errand
        reachable = settings.origins(errand.sites)
        context = await new_context(
            settings.program(),
            reachable,
            settings.origins(tuple(settings.sites)),
            viewport=_VIEWPORT,
            storage_state=errand.login and settings.login(errand.login),
            geolocation=errand.geolocation,
        )
        self._opened = Window(context, reachable)
        await self.window.new_tab()

    async def _first_page(self) -> str:
        window, blank = self.window, self.window.page
        for number, url in enumerate(self._errand.start_urls):
            await window.new_tab()
            if not number:  # its history would lead back to the pages that are graded
                await blank.close()
            await window.goto(self.settings.placed(url))
        await window.focus(0)
        return await self.observed()

    def _is_done_already(self) -> bool:
        """Whether an earlier episode has left the site so that this one would win by idling."""
        errand = self._errand
        moving = any(each.url == "last" or "__last_url__" in each.url for each in errand.contents)
        if errand.answer or errand.urls or moving or errand.needs_a_judge:
            return False
        return all(map(self._shows, errand.contents))

    def _failures(self) -> Iterator[str]:
        errand = self._errand
        if errand.answer and not (self.done and self._meets(self.answer, errand.answer)):
            yield "answer"
        if errand.urls and not is_at(
            self.window.page.url, [*map(self.settings.placed, errand.urls)]
        ):
            yield "url"
        if not all(map(self._shows, errand.contents)):
            yield "content"

    def _shows(self, content: Content) -> bool:
        text = in_browser(contents.read(content, self.window, self.settings))
        return self._meets(text, content.required_contents)

    def _meets(self, text: str, wanted: Wanted) -> bool:
        placed = self.settings.placed
        if wanted.exact_match is not None and cleaned(text) != cleaned(placed(wanted.exact_match)):
            return False
        if not all(includes(text, placed(each)) for each in wanted.must_include):
            return False
        if not wanted.is_impossible:
            return all(self._agrees(text, placed(each)) for each in wanted.fuzzy_match)
        reason = f"It cannot be done. {self._errand.why_impossible}"
        return cleaned(text) == "n/a" or self._agrees(text, reason)

    def _agrees(self, text: str, reference: str) -> bool:
        if not text.strip():
            return False
        if not self.settings.judge:
            raise InputError("this task needs the setting `judge`")
        rubric: Any = [f"The reply states this, in any words, and does not hedge: {reference}"]
        judge = _judge(self.settings.judge.model_dump_json())
        return judge.verdict(self.asked(), text[:_JUDGED_CHARS], rubric).correct


@cache
def _judge(settings: str) -> Judge:
    return Judge(ServiceSettings.model_validate_json(settings))


class WebArena(Dataset[Errand]):
    """WebArena's tasks, in a browser, on sites that you host."""

    Settings = SiteSettings
    settings: SiteSettings
    simulator = Agent

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.settings.program()

    def read(self) -> Iterator[Row[Errand] | InputError]:
        if not self.settings.path:
            raise InputError("is required: a file of WebArena's tasks", PATH)
        changing = 0
        for where, row in records(FileSettings(path=self.settings.path), ("intent",)):
            try:
                if isinstance(row, InputError):
                    raise row
                errand = self.load(as_errand(row))
                if self.settings.tasks == "all" or not errand.contents:
                    self._check(errand)
                    yield Row(where, errand)
                else:
                    changing += 1
            except (InputError, ValueError) as error:
                yield InputError(f"{where}: {error!s:.300}")
            except (KeyError, TypeError, AttributeError) as error:
                yield InputError(f"{where}: it is not a task of WebArena's: {error!r:.100}")
        if changing:
            log.warning("%s leaves out %d tasks that change a site; see `tasks`", self.id, changing)

    def prompt(self, problem: Errand) -> str:
        return problem.intent

    def _check(self, errand: Errand) -> None:
        """Raise `InputError` if the settings lack something that the task needs."""
        reachable = self.settings.origins(errand.sites)
        for url in map(self.settings.placed, errand.start_urls):
            if origin(url) not in reachable:
                raise InputError(f"it starts at {url}, which is not at one of its `sites`")
        if errand.login:
            self.settings.login(errand.login)
        if errand.needs_a_judge and not self.settings.judge:
            raise InputError("it needs the setting `judge`")
