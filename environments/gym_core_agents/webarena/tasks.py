"""A task as WebArena's files hold it, and the settings that say where its sites are."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from gym_core import InputError, ServiceSettings, StepSettings
from gym_core_agents.web.chromium import BrowserSettings, origin
from gym_core_families.paths import AbsolutePath

_PLACEHOLDER = re.compile(r"__([A-Z]+(?:_[A-Z]+)*)__")
HELPERS = {
    "reddit_get_post_url": 1,
    "shopping_get_latest_order_url": 0,
    "shopping_get_sku_latest_review_author": 1,
    "shopping_get_sku_latest_review_rating": 1,
    "gitlab_get_project_memeber_role": 1,
}
"""The functions that a task may name, as WebArena spells them, with their numbers of texts."""
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class SiteSettings(BrowserSettings, StepSettings):
    path: AbsolutePath = Field(None, description="A file of tasks, such as test.raw.json.")
    sites: dict[str, str] = Field({}, description="Each site's URL, as in {gitlab: http://…}.")
    shared: tuple[str, ...] = Field((), description="Sites that every task reaches, as map tiles.")
    logins: AbsolutePath = Field(None, description="The folder .auth; else found near the tasks.")
    judge: ServiceSettings | None = Field(None, description="For the tasks with a fuzzy match.")
    shop_admin: tuple[str, str] = Field(
        ("admin", "admin1234"), description="The login with which some graders ask the shop's API."
    )
    tasks: Literal["reading", "all"] = Field(
        "reading", description="`all` adds those that change a site, which rollouts then share."
    )
    bad_rows: int | None = Field(None, ge=0, description="Tasks that a benchmark may leave out.")
    history: Literal["none", "all"] | Annotated[int, Field(ge=0, le=100_000)] | None = Field(
        2, description="Earlier turns in a prompt."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        reach = key[0] == "judge" and ServiceSettings.may_change(key[1:] or ("",))
        return reach or key[0] in ("chromium", "path", "sites", "logins", "shop_admin")

    @field_validator("sites")
    @classmethod
    def _are_urls(cls, sites: dict[str, str]) -> dict[str, str]:
        for name, url in sites.items():
            if not origin(url):
                raise ValueError(f"{name} needs a URL that begins with http:// or https://")
        return {name.lower(): url.rstrip("/") for name, url in sites.items()}

    def placed(self, text: str) -> str:
        """Put each site's URL in place of its name, which is written as __GITLAB__."""
        return _PLACEHOLDER.sub(lambda found: self.sites.get(found[1].lower(), found[0]), text)

    def origins(self, names: tuple[str, ...]) -> set[str]:
        if missing := [name for name in (*names, *self.shared) if name not in self.sites]:
            raise InputError(f"the setting `sites` has no {missing[0]}")
        return {str(origin(self.sites[name])) for name in (*names, *self.shared)}

    def login(self, name: str) -> Path:
        near = [each / ".auth" for each in Path(self.path or "").parents][:2]
        for folder in [Path(self.logins)] if self.logins else near:
            if (file := folder / Path(name).name).is_file():
                return file
        raise InputError(f"there is no {Path(name).name}: name its folder in the setting `logins`")


@dataclass(frozen=True)
class Wanted:
    """What a text must be. Parts of `must_include` may have alternatives, after ` |OR| `."""

    exact_match: str | None = None
    must_include: Texts = ()
    fuzzy_match: Texts = ()

    def __post_init__(self) -> None:
        if self.exact_match is None and not (self.must_include or self.fuzzy_match):
            raise ValueError("it needs an exact_match, a must_include or a fuzzy_match")

    @property
    def is_impossible(self) -> bool:
        return self.fuzzy_match == ("N/A",)


@dataclass(frozen=True)
class Content:
    url: str
    locator: str
    required_contents: Wanted
    prep_actions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for each in (self.url, self.locator):
            if each.startswith("func:"):
                helper_call(each)


@dataclass(frozen=True)
class Errand:
    intent: str
    sites: tuple[str, ...]
    start_urls: tuple[str, ...]
    login: str | None = None
    geolocation: dict[str, float] | None = None
    answer: Wanted | None = None
    why_impossible: str = ""
    urls: tuple[str, ...] = ()
    """The last page must be at one of them."""
    contents: tuple[Content, ...] = ()

    def __post_init__(self) -> None:
        if not (self.answer or self.urls or self.contents):
            raise ValueError("nothing is graded")

    @property
    def needs_a_judge(self) -> bool:
        wanted = [self.answer, *(each.required_contents for each in self.contents)]
        return any(each and each.fuzzy_match for each in wanted)


def as_errand(row: Any) -> dict[str, Any]:
    """Return the JSON of an `Errand`. Only the kinds of grading that the task names count."""
    graded, kinds = row["eval"], row["eval"]["eval_types"]
    if unknown := {*kinds} - {"string_match", "url_match", "program_html"}:
        raise ValueError(f"{min(unknown)} is no kind of grading")
    named = _PLACEHOLDER.findall(row["start_url"])
    return {
        "intent": row["intent"],
        "sites": [*dict.fromkeys([*row["sites"], *map(str.lower, named)])],
        "start_urls": row["start_url"].split(" |AND| "),
        "login": row.get("storage_state"),
        "geolocation": row.get("geolocation"),
        "answer": graded["reference_answers"] or {} if "string_match" in kinds else None,
        "why_impossible": graded.get("string_note") or "",
        "urls": graded["reference_url"].split(" |OR| ") if "url_match" in kinds else [],
        "contents": graded["program_html"] if "program_html" in kinds else [],
    }


def helper_call(text: str) -> tuple[str, list[str]]:
    """Read the name and the texts of a call such as `func:f(__page__, 'a')`. Nothing is run."""
    try:
        call = ast.parse(text.removeprefix("func:").strip(), mode="eval").body
    except SyntaxError:
        call = None
    if isinstance(call, ast.Call):
        texts = [str(each.value) for each in call.args if isinstance(each, ast.Constant)]
        if HELPERS.get(name := ast.unparse(call.func)) == len(texts):
            return name, texts
    raise ValueError(f"{text:.80} is no call of a helper that WebArena has")
