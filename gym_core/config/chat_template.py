"""`chat.template`. A file is read into the config, so that a run folder holds its own copy."""

from pathlib import Path
from typing import Any

from gym_core.config.yaml_text import MAX_BYTES
from gym_core.errors import InputError, canonical


def names_a_file(written: Any) -> bool:
    return (
        isinstance(written, str)
        and canonical(written) not in ("plain", "")
        and not _is_jinja(written)
    )


def template_text(written: str) -> str:
    """Jinja text, or `plain`."""
    if not names_a_file(written):
        return written if _is_jinja(written) else "plain"
    try:
        with Path(written).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES // 4 + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(
            f"is `plain`, Jinja text or a file, and {written[:200]} cannot be read: {cause}"
        ) from None
    if len(text) > MAX_BYTES // 4:
        raise InputError(f"{written} has more than {MAX_BYTES // 4:,} characters")
    if not _is_jinja(text):
        raise InputError(f"{written} holds no Jinja template")
    return text


def _is_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text
