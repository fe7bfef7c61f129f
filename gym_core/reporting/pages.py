"""Fill in the templates. Whatever goes into them is text, unless it is marked as markup."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

_FOLDER = Path(__file__).with_name("templates")
# Controls, lone surrogates, non-characters, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Table(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


def failure_table(columns: Mapping[str, tuple[Mapping[str, int], int]], most: int) -> Table:
    """Tabulate the commonest failures. A column has each one's count, and its responses in all."""
    columns = {title: column for title, column in columns.items() if column[1]}
    pairs = list(columns.values())
    names = sorted({name for counts, _ in pairs for name in counts})
    names.sort(key=lambda name: -max(counts.get(name, 0) / total for counts, total in pairs))
    rows = [
        [name[:60], *(_counted(counts.get(name, 0), total) for counts, total in pairs)]
        for name in names[:most]
    ]
    title = f"The {most} commonest failures" if names[most:] else "Failures"
    head = (f"{name} ({total:,})" for name, (_, total) in columns.items())
    return Table(f"{title}, as shares and counts of graded responses", ("failure", *head), rows)


def _counted(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count:,})"


def render(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def visible(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def clipped(text: object, limit: int = 1600) -> str:
    """Keep both ends of a long text, since the answer comes last."""
    whole, half = str(text), limit // 2
    if len(whole) <= limit:
        return whole
    return f"{whole[:half]}\n[… {len(whole) - 2 * half:,} characters …]\n{whole[-half:]}"


def as_json(value: Any) -> str:
    """Write JSON with nothing that could end the element that it stands in."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def _script(*names: str) -> tuple[Markup, str]:
    """Join our own files as one script, with the hash by which the page lets it alone run."""
    text = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in names)
    return Markup(text), b64encode(sha256(text.encode()).digest()).decode()


def _finalise(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        auto_reload=False,
        finalize=_finalise,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"clipped": clipped, "commas": "{:,}".format, "percent": "{:.0%}".format}
    templates.globals["script"] = cache(_script)
    return templates
