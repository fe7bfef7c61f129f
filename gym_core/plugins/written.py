"""Files of environments that stay in the sandbox, and so are listed from their text alone."""

import re
from hashlib import blake2b
from pathlib import Path

from gym_core.errors import InputError
from gym_core.plugins.registry import PluginSpec

MARK = "# gym-core: sandbox"
MAX_CHARS = 200_000
_MARKED = re.compile(rb"^(?:\xef\xbb\xbf)?# ?gym-core: ?sandbox\b", re.MULTILINE | re.IGNORECASE)
_CLASS = re.compile(r"^class ([^\W_]\w*+)\(\s*+([\w.]++)", re.MULTILINE)
_OTHER_BASES = (
    *("Params", "Settings", "Dynamics", "Replayed", "Simulator", "Tool", "Curriculum", "Reward"),
    *("Trainer", "Advantage", "Loss", "NamedTuple", "Enum", "Exception", "BaseModel"),
)
_QUOTED = re.compile(r"""["']([\w/-]++)["']""")
_SUMMARY = re.compile(r'^class \w++\(\s*+[\w.]*Environment\b.*+\s*+"""\s*+([^"\n]*+)', re.MULTILINE)


def sandboxed_specs(folder: Path) -> list[PluginSpec]:
    """Return a spec for each Python file of a folder. Each is one environment, of its own name."""
    return [spec_of(file) for file in files_in(folder)]


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!_.]*.py"))


def is_marked(file: Path) -> bool:
    return file.is_file() and bool(_MARKED.search(file.read_bytes()))


def spec_of(file: Path, name: str = "", title: str = "") -> PluginSpec:
    """Return the spec of a file's one environment, or of its class `title`."""
    code = read(file)
    summary = found[1].strip()[:200] if not title and (found := _SUMMARY.search(code)) else ""
    return PluginSpec(
        name or file.stem,
        "environment",
        f"{file.absolute()}:{title}",
        summary,
        family="sandboxed",
        suites=("sandboxed",),
        sandbox=True,
        digest=digest(code),
    )


def titles(file: Path) -> list[str]:
    """Return the names of a file's classes that may be environments, going by their bases."""
    return [title for title, base in _CLASS.findall(read(file)) if not base.endswith(_OTHER_BASES)]


def names_in_a_hook(file: Path) -> list[str]:
    """Return the quoted words from a file's hook on, among which are its plugins' names."""
    return _QUOTED.findall(read(file).partition("def gym_core_plugins")[2])


def read(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            code = stream.read(MAX_CHARS + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    if len(code) > MAX_CHARS:
        raise InputError(f"{file} has more than {MAX_CHARS:,} characters")
    return code


def digest(code: str) -> str:
    return blake2b(code.encode(), digest_size=12).hexdigest()
