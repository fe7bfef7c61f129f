"""What the environments are to be about: a topic, or a file of example questions."""

import json
import re
from pathlib import Path
from random import Random

from gym_core.errors import InputError

MAX_BYTES, MAX_TOPIC_CHARS = 50_000_000, 4000
_EXAMPLES, _EXAMPLE_CHARS = 12, 800
_TABLES = (".csv", ".tsv")
_FILE = re.compile(r"\S+\.(?:txt|md|jsonl?|csv|tsv|parquet|xlsx)", re.IGNORECASE)


def subject_of(topic: str, seed: int) -> str:
    """Return the paragraph that tells the model what to write about."""
    if not topic.strip() or len(topic) > MAX_TOPIC_CHARS:
        raise InputError(f"a topic has 1 to {MAX_TOPIC_CHARS:,} characters, or is a file's name")
    file = Path(topic)
    if not (_FILE.fullmatch(topic) or (len(topic.encode()) < 255 and file.is_file())):
        return f"The topic: {topic.strip()}"
    header, examples = _examples(file)
    if not examples:
        raise InputError(f"{file} holds no example")
    chosen = Random(seed).sample(examples, min(len(examples), _EXAMPLES))
    shown = "\n\n".join(each[:_EXAMPLE_CHARS] for each in (*header, *chosen))
    return (
        "The topic is the skills that questions like these need. Copy none of them.\n\n"
        f"<examples>\n{shown}\n</examples>"
    )


def _examples(file: Path) -> tuple[list[str], list[str]]:
    """Return any header, and the file's items: its paragraphs if it has some, else its lines."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} has more than {MAX_BYTES:,} bytes; give a part of it")
        text, suffix = file.read_text(encoding="utf-8-sig").strip(), file.suffix.lower()
        if suffix == ".json" and isinstance(items := json.loads(text), list):
            return [], [json.dumps(item, ensure_ascii=False) for item in items]
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as text, CSV or JSON Lines") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not JSON: {error}") from None
    lines = [line for line in text.splitlines() if line.strip()]
    if suffix in _TABLES:
        return lines[:1], lines[1:]
    paragraphs = re.split(r"\n\s*\n", text)
    return [], paragraphs if paragraphs[1:] and suffix != ".jsonl" else lines
