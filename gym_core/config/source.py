"""Where a config comes from: a file, a bundled example or a mapping, and then its overrides."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from gym_core.agents.commands import with_files_in
from gym_core.config.examples import example_named, examples
from gym_core.config.extending import ENTRY_LISTS, Place, Written, laid_over
from gym_core.config.schema import expand
from gym_core.config.trainer_settings import PRESETS
from gym_core.config.yaml_text import MAX_BYTES, Document, assign, read_yaml, split
from gym_core.errors import InputError, Key, canonical, dotted, reworded, suggestion

REHEARSAL = "rehearsal"
"""The stamp on a rehearsal's config, summary and log lines."""
STAMPS = ("format", "versions", "parent", REHEARSAL, "digests", "curve_start")
"""What a run folder adds to its config. Ignored here, so that the file runs as it is."""

_MAX_TEMPLATE_CHARS = 250_000
_MAX_BASES = 32
ConfigLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Source:
    name: str
    data: dict[str, Any]
    path: Path | None
    places: dict[Key, Place]
    overridden: list[Key]

    @contextmanager
    def located(self) -> Iterator[None]:
        """Name the file and line of the key that an `InputError` is about."""
        try:
            yield
        except InputError as error:
            raise reworded(error, self.placed) from None

    def placed(self, error: InputError) -> InputError:
        """Return the error, with the file and line of its key in its text."""
        if not error.key:
            return error
        written = self._as_written(error.key)
        return InputError(f"{self._place(error.key, written)}{dotted(written)}: {error.reason}")

    def _as_written(self, key: Key) -> Key:
        """Return the key without the position of an item that was written alone, not in a list."""
        written: Key = ()
        data: Any = self.data
        for part in key:
            in_list = (*written, 0) in self.places or (isinstance(data, list) and len(data) > 1)
            may_be_alone = written in self.places or written == ("curriculum",)
            if part != 0 or in_list or not may_be_alone:
                written += (part,)
            if isinstance(data, Mapping) and part != 0:
                data = data.get(part)
            elif isinstance(data, list):
                data = data[part] if isinstance(part, int) and part < len(data) else None
        return written

    def _place(self, key: Key, as_written: Key) -> str:
        if any(key[: len(changed)] == changed[: len(key)] for changed in self.overridden):
            return ""
        for end in range(len(as_written), 0, -1):
            if place := self.places.get(as_written[:end]):
                return f"{place.file}:{place.line}: "
        return f"{self.path}: " if self.path else ""


# A run reads its stored config many times, and one of thousands of entries takes a second.
_parsed = lru_cache(maxsize=2)(read_yaml)


def read_file(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            document = _parsed(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(document.data, dict):
        raise InputError(f"{path}: a config is keys with values, such as `environments: [sorting]`")
    return Document(deepcopy(document.data), document.lines)


def open_source(config: ConfigLike, overrides: Mapping[str, Any]) -> Source:
    """Read a config and the bases that it `extends`, and apply the overrides."""
    if isinstance(config, Mapping):
        path, document = None, Document(config, {})
    else:
        path = _find(os.fspath(config), Path())
        document = read_file(path)
    data, places = _with_its_base(document, path, ())
    data = expand(data)
    overridden = []
    for name, value in overrides.items():
        key = split(name)
        into_curriculum = key[0] == "curriculum" and key[1:] and isinstance(key[1], str)
        if into_curriculum and len(data.setdefault("curriculum", [{}])) == 1:
            key = ("curriculum", 0, *key[1:])
        data = expand(assign(data, key, value))
        overridden.append(key)
    data = _with_files_beside(data, places, overridden)
    return Source(path.stem if path else "run", data, path, places, overridden)


def _with_its_base(document: Document, path: Path | None, extending: tuple[Path, ...]) -> Written:
    """Lay a document over its base. `extending` are the files that have led to this one."""
    data = _without_stamps(document.data, path)
    places = {key: Place(path, line) for key, line in document.lines.items()} if path else {}
    if merge := places.get(("<<",)):  # YAML's own, whose keys have no line here
        places = {(key,): merge for key in data} | places
    if (name := data.pop("extends", None)) is None:
        return Written(data, places)
    chain = (*extending, path) if path else extending
    try:
        base = _base_named(name, path.parent if path else Path(), chain)
    except InputError as error:
        place = places.get(("extends",))
        where = f"{place.file}:{place.line}: " if place else ""
        raise InputError(f"{where}extends: {error}") from None
    return laid_over(_with_its_base(read_file(base), base, chain), Written(data, places))


def _base_named(name: Any, folder: Path, chain: tuple[Path, ...]) -> Path:
    if not (isinstance(name, str) and name and name.isprintable()):
        raise InputError("should name one config file, or one bundled example")
    base = _find(os.path.expanduser(name), folder)  # noqa: PTH111 (Path raises for an unknown user)
    if base.resolve() in map(Path.resolve, chain):
        raise InputError(f"goes in a circle: {' extends '.join(map(str, (*chain, base)))}")
    if len(chain) > _MAX_BASES:
        raise InputError(f"makes a chain of more than {_MAX_BASES} bases")
    return base


def _without_stamps(written: Mapping[str, Any], path: Path | None) -> dict[str, Any]:
    if written.get(REHEARSAL):
        raise InputError(f"{path or 'this'} is a rehearsal's shrunken config; use the original")
    data = {key: value for key, value in written.items() if key not in STAMPS}
    if "format" in written and isinstance(block := data.get("trainer"), Mapping):
        # A stored config has its preset's `clip_low` written out, which must go with it.
        preset = PRESETS.get(str(block.get("algorithm")))
        if preset and block.get("clip_low") == preset.clip_low:
            data["trainer"] = {key: value for key, value in block.items() if key != "clip_low"}
    return data


def _with_files_beside(
    data: dict[str, Any], places: Mapping[Key, Place], typed: list[Key]
) -> dict[str, Any]:
    """Make each path relative to the file that has it, unless an override gave it."""
    place, files = places.get(("plugins",)), data.get("plugins")
    if place and isinstance(files, list) and not any(key[0] == "plugins" for key in typed):
        data["plugins"] = [_beside(place.file, file) for file in files]
    chat, place = data.get("chat"), places.get(("chat", "template"), places.get(("chat",)))
    given = any(key in (("chat",), ("chat", "template")) for key in typed)
    if place and not given and isinstance(chat, Mapping) and names_a_file(chat.get("template")):
        data["chat"] = {**chat, "template": _beside(place.file, chat["template"])}
    for key in ENTRY_LISTS:
        if place := places.get(key, places.get(key[:1])):
            data = _with_entries_beside(place.file, data, key, typed)
    return data


def _with_entries_beside(
    config: Path, data: dict[str, Any], above: Key, typed: list[Key]
) -> dict[str, Any]:
    """Look for an entry's `path`, and its commands' files, beside the config first."""
    entries: Any = data
    for part in above:
        entries = entries.get(part) if isinstance(entries, Mapping) else None
    for position, entry in enumerate(entries or ()):
        settings = entry.get("settings") if isinstance(entry, Mapping) else None
        written = settings.get("path") if isinstance(settings, Mapping) else None
        key = (*above, position, "settings", "path")
        if isinstance(written, str) and not any(key[: len(each)] == each for each in typed):
            near = _beside(config, written)
            if os.path.isfile(near) or (os.path.isdir(near) and not os.path.exists(written)):  # noqa: PTH110, PTH112, PTH113
                data = assign(data, key, near)
        for inner, command in _commands(entry):
            key = (*above, position, *inner)
            if not any(key[: len(each)] == each for each in typed):
                data = assign(data, key, with_files_in(config.parent, command))
    return data


def _commands(entry: Any) -> Iterator[tuple[Key, Any]]:
    """Yield each command of an entry's agent and MCP servers, after its key."""
    if not isinstance(entry, Mapping):
        return
    blocks: dict[Key, Any] = {("agent",): entry.get("agent")}
    if isinstance(tools := entry.get("tools"), Mapping):
        blocks["tools", "mcp"] = tools.get("mcp")
    for place, tool in enumerate(tools if isinstance(tools, list) else ()):
        blocks["tools", place, "mcp"] = tool.get("mcp") if isinstance(tool, Mapping) else None
    for key, block in blocks.items():
        inner, command = (
            (("command",), block.get("command")) if isinstance(block, Mapping) else ((), block)
        )
        if command:
            yield (*key, *inner), command


def _beside(config: Path, file: Any) -> Any:
    return str(config.parent / Path(file).expanduser()) if isinstance(file, str) else file


def _find(name: str, folder: Path) -> Path:
    path = example_named(name, folder) or folder / name
    if not path.exists():
        reason = suggestion(path.stem, examples())
        hint = f". For a bundled example, {reason}" if reason else ", and no such bundled example"
        raise InputError(f"there is no config file {path}{hint}")
    return path


def names_a_file(written: Any) -> bool:
    return (
        isinstance(written, str)
        and canonical(written) not in ("plain", "")
        and not _is_jinja(written)
    )


def template_text(written: str) -> str:
    """Return `chat.template` as Jinja text or `plain`, reading its file if it names one."""
    if not names_a_file(written):
        return written if _is_jinja(written) else "plain"
    try:
        with Path(written).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_TEMPLATE_CHARS + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(
            f"is `plain`, Jinja text or a file, and {written[:200]} cannot be read: {cause}"
        ) from None
    if len(text) > _MAX_TEMPLATE_CHARS:
        raise InputError(f"{written} has more than {_MAX_TEMPLATE_CHARS:,} characters")
    if not _is_jinja(text):
        raise InputError(f"{written} holds no Jinja template")
    return text


def _is_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text
