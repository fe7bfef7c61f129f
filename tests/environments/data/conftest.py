import json
from pathlib import Path

import pytest


@pytest.fixture
def sums():
    """Writes a file whose row n asks for n + 1, and gives its entry for a config."""

    def write(name, numbers, fields=lambda n: {}, **settings):
        rows = ({"question": f"What is {n} + 1?", "answer": n + 1, **fields(n)} for n in numbers)
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return {"name": "dataset", "id": name, "settings": {"path": f"{name}.jsonl", **settings}}

    return write
