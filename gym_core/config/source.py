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
from gym_core.config.schema import expand
from gym_core.config.trainer_settings import PRESETS
from gym_core.config.yaml_text import MAX_BYTES, Document, assign, read_yaml, split
from gym_core.errors import InputError, Key, canonical, dotted, reworded, suggestion

REHEARSAL = "rehearsal"
"""The stamp on a rehearsal's config, summary and log lines."""
STAMPS = ("format", "versions", "parent", REHEARSAL, "digests", "curve_start")
"""What a run folder adds to its config. Ignored here, so that the file runs as it is."""

_MAX_TEMPLATE_CHARS = 250_000
ConfigLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Source:
    name: str
    data: dict[str, Any]
    path: Path | None
    lines: dict[Key, int]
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
            in_list = (*written, 0) in self.lines or (isinstance(data, list) and len(data) > 1)
            may_be_alone = written in self.lines or written == ("curriculum",)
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
            if line := self.lines.get(as_written[:end]):
                return f"{self.path}:{line}: "
        return f"{self.path}: " if self.path else ""


def examples() -> dict[str, Path]:
    """Return the bundled configs: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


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
    if isinstance(config, Mapping):
        path, document = None, Document(config, {})
    else:
        path = _find(os.fspath(config))
        document = read_file(path)
    if document.data.get(REHEARSAL):
        raise InputError(f"{path or 'this'} is a rehearsal's shrunken config; use the original")
    data = expand({key: value for key, value in document.data.items() if key not in STAMPS})
    if "format" in document.data and isinstance(block := data.get("trainer"), Mapping):
        # A stored config has its preset's `clip_low` written out, which must go with it.
        preset = PRESETS.get(str(block.get("algorithm")))
        if preset and block.get("clip_low") == preset.clip_low:
            data["trainer"] = {key: value for key, value in block.items() if key != "clip_low"}
    overridden = []
    for name, value in overrides.items():
        key = split(name)
        into_curriculum = key[0] == "curriculum" and key[1:] and isinstance(key[1], str)
        if into_curriculum and len(data.setdefault("curriculum", [{}])) == 1:
            key = ("curriculum", 0, *key[1:])
        data = expand(assign(data, key, value))
        overridden.append(key)
    typed = any(key[0] == "plugins" for key in overridden)
    if path and not typed and isinstance(files := data.get("plugins"), list):
        data["plugins"] = [_beside(path, file) for file in files]
    chat = data.get("chat")
    typed = any(key in (("chat",), ("chat", "template")) for key in overridden)
    if path and not typed and isinstance(chat, Mapping) and names_a_file(chat.get("template")):
        data["chat"] = {**chat, "template": _beside(path, chat["template"])}
    if path:
        data = _with_files_beside(path, data, overridden)
    return Source(path.stem if path else "run", data, path, document.lines, overridden)


def _with_files_beside(config: Path, data: dict[str, Any], typed: list[Key]) -> dict[str, Any]:
    """Look for an entry's `path`, and its commands' files, beside the config first."""
    tested = data["eval"] if isinstance(data.get("eval"), Mapping) else {}
    lists: dict[Key, Any] = {("environments",): data.get("environments")}
    lists |= {("eval", name): tested.get(name) for name in ("environments", "benchmarks")}
    for above, entries in lists.items():
        for place, entry in enumerate(entries or ()):
            settings = entry.get("settings") if isinstance(entry, Mapping) else None
            written = settings.get("path") if isinstance(settings, Mapping) else None
            key = (*above, place, "settings", "path")
            if isinstance(written, str) and not any(key[: len(each)] == each for each in typed):
                near = _beside(config, written)
                if os.path.isfile(near) or (os.path.isdir(near) and not os.path.exists(written)):  # noqa: PTH110, PTH112, PTH113
                    data = assign(data, key, near)
            for inner, command in _commands(entry):
                key = (*above, place, *inner)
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


def _find(name: str) -> Path:
    path, bundled = Path(name), examples()
    if name in bundled and not path.is_file():
        return bundled[name]
    if not path.exists():
        reason = suggestion(path.stem, bundled)
        hint = f". For a bundled example, {reason}" if reason else ", and no such bundled example"
        raise InputError(f"there is no config file {name}{hint}")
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
