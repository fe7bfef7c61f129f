"""Put the built-in environments through the gate of `gym-core write`, each under another name.

    python benchmarks/own_gate.py --model MODEL --endpoint URL --work runs/own_gate

Each goes through twice: beside the built-in ones, where it must be refused as a copy, and beside
none. The model writes the cheap rules and the solvers. Its replies are kept in the --work folder.
"""

import argparse
import inspect
import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gym_core
from gym_core import Endpoint, EndpointSettings
from gym_core.plugins import registry, written
from gym_core.workers.limits import Limits
from gym_core.writing.author import Author
from gym_core.writing.gate import Gate
from gym_core.writing.library import Library, Likeness


def renamed(name: str) -> str:
    kind = type(gym_core.make(name))
    source = Path(inspect.getfile(kind)).read_text(encoding="utf-8")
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

    def judge(name: str) -> tuple[str, str]:
        (place := args.work / name).mkdir(parents=True, exist_ok=True)
        (file := place / "code.txt").write_text(code := renamed(name), encoding="utf-8")
        spec, ask = written.spec_of(file, f"other_{name}"), partial(author.ask, place)
        gates = Gate(Library(), limits), Gate(library, limits)
        alone, beside = (each.refusals(spec, code, ask, []) for each in gates)
        print(json.dumps({"env": name, "alone": alone, "beside ours": beside}), flush=True)
        return alone[0].cause if alone else "admitted", beside[0].cause if beside else "admitted"

    with ThreadPoolExecutor(16) as threads:
        alone, beside = zip(*threads.map(judge, args.names), strict=True)
    print(f"beside none: {dict(Counter(alone))}\nbeside ours: {dict(Counter(beside))}")


if __name__ == "__main__":
    main()
