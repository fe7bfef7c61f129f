"""Put the built-in environments through the gate of `gym-core write`, each under another name.

    python benchmarks/own_gate.py --model MODEL --endpoint URL --work runs/own_gate

Each goes through beside the built-in ones, where it must be refused as a copy, and beside none.
The model writes the cheap rules and the solvers, and its replies are kept in the --work folder. One
that its rules refuse goes through once more, with only the rules that it declares.

The count in docs/writing.md follows a round of repair. On the first try, the model's rules beat ten
more environments, which now declare them, and its checker found a tolerance that one prompt did not
state. Those eleven then met new rules and solvers, as did `household`, whose solver had to be told
why an action was refused. Another model, or another try, may well find more.
"""

import argparse
import inspect
import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gym_core
from gym_core import Endpoint, EndpointSettings
from gym_core.plugins import registry, written
from gym_core.workers.limits import Limits
from gym_core.writing.author import Author
from gym_core.writing.gate import Gate
from gym_core.writing.library import Library, Likeness
from gym_core.writing.requests import Refusal

_NO_RULES = "```python\ndef cheap_answers(prompt): return {'nothing': '?'}\n```"


def renamed(name: str) -> str:
    """Return its module, with its class under another name, and any variant of it made private."""
    kind = type(gym_core.make(name))
    source = Path(inspect.getfile(kind)).read_text(encoding="utf-8")
    source = re.sub(rf"^class (\w+\({kind.__name__}\))", r"class _\1", source, flags=re.MULTILINE)
    return re.sub(rf"\b{kind.__name__}\b(?! )", f"Other{kind.__name__}", source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=registry.match("*"))
    parser.add_argument("--model", required=True)
    parser.add_argument("--endpoint", required=True)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    settings = EndpointSettings(url=args.endpoint, model=args.model, timeout=7200)
    author, library = Author(args.model, Endpoint(settings, 8192), 0.7, 0), Library()
    library.known += [Likeness.of(name, gym_core.make(name)) for name in registry.match("*")]

    limits = Limits.usual()

    def judge(name: str) -> dict[str, str]:
        (place := args.work / name).mkdir(parents=True, exist_ok=True)
        (file := place / "code.txt").write_text(code := renamed(name), encoding="utf-8")

        def refusals(beside: Library, *, rules: bool = True) -> list[Refusal]:
            def ask(role: str, prompt: str) -> str:
                return (
                    author.ask(place, role, prompt) if rules or "rules" not in role else _NO_RULES
                )

            return Gate(beside, limits).refusals(
                written.spec_of(file, f"other_{name}"), code, ask, []
            )

        found = {"beside ours": refusals(library), "with the model's rules": refusals(Library())}
        first = found["with the model's rules"]
        is_ruled_out = first and first[0].cause == "shortcut"
        found["with its own rules"] = refusals(Library(), rules=False) if is_ruled_out else first
        print(json.dumps({"env": name, **found}), flush=True)
        return {how: each[0].cause if each else "admitted" for how, each in found.items()}

    with ThreadPoolExecutor(16) as threads:
        results = list(threads.map(judge, args.names))
    for how in results[0]:
        print(f"{how}: {dict(Counter(each[how] for each in results))}")


if __name__ == "__main__":
    main()
