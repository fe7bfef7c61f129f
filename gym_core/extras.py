"""The command that adds an extra to a package, in the way that the package was installed."""

import json
import re
import shlex
import sys
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname


def install_command(requirement: str) -> str:
    """Return the command for a requirement such as `gym-core[train]`, on an index or not."""
    name, _, extra = requirement.removesuffix("]").partition("[")
    try:
        package = distribution(name)
    except PackageNotFoundError:
        return shlex.join([sys.executable, "-m", "pip", "install", requirement])
    by_uv = (package.read_text("INSTALLER") or "").strip() == "uv"
    uv = ["uv", "pip", "install", "--python", sys.executable]
    installer = uv if by_uv else [sys.executable, "-m", "pip", "install"]
    own = _from_its_source(package, requirement, extra) or _needs(package, extra)
    return shlex.join([*installer, *(own or [requirement])])


def _from_its_source(package: Distribution, requirement: str, extra: str) -> list[str]:
    """Return pip's arguments by the record of PEP 610, or none if that or its file is gone."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if not (extra and (url := origin.get("url"))):
        return []
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    if urlsplit(url).scheme == "file":
        if not (path := Path(url2pathname(urlsplit(url).path))).exists():
            return []
        if origin.get("dir_info", {}).get("editable"):
            return ["--editable", f"{path}[{extra}]"]
    if control := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/", 1)  # older pips want a host here
        url = f"{control['vcs']}+{url}@{control['commit_id']}"
    return [f"{requirement} @ {url}{inside}"]


def _needs(package: Distribution, extra: str) -> list[str]:
    marked = re.compile(rf"(.*?)\s*;\s*extra == ['\"]{re.escape(extra)}['\"]")
    return [found[1] for each in package.requires or () if (found := marked.fullmatch(each))]
