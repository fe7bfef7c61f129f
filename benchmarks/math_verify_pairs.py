"""How often the `math` grader agrees with the pairs in Math-Verify's tests.

    git clone https://github.com/huggingface/Math-Verify
    python benchmarks/math_verify_pairs.py Math-Verify [--show]

The pairs are read from the tests' source, and none of its code is run. A prediction with no box is
put into answer tags, since gym-core grades no unmarked text.

At 5d148cf, 17 pairs differ. In 7 we find another value, mostly in long prose. In 4 we cannot read
the answer, in 3 we accept what it refuses, and in 2 we refuse work that is left undone. One pair is
for an option of Math-Verify's.
"""

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gym_core
from gym_core_data.final_answers import in_boxes

UNDONE = "we refuse work that is left undone"
_OPTIONS = {"strict": True, "allow_set_relation_comp": False}


def pairs(checkout: Path) -> Iterator[dict[str, Any]]:
    for file in sorted(checkout.glob("tests/test_*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(
                    ast.Attribute(attr="parametrize"), [ast.Constant(str(names)), ast.List(cases)]
                ):
                    keys = names.replace("result", "expected").replace(" ", "").split(",")
                    for case in cases if keys[:2] == ["gold", "pred"] else ():
                        with suppress(ValueError):  # one is computed
                            yield dict(zip(keys, ast.literal_eval(case), strict=True))


def cause(pair: dict[str, Any], verdict: gym_core.Verdict) -> str:
    if any(pair.get(name, usual) != usual for name, usual in _OPTIONS.items()):
        return "the pair is for one of Math-Verify's options"
    if "form" in verdict.failures:
        return UNDONE
    if verdict.correct:
        return "we accept what it refuses"
    return "we cannot read the answer" if verdict.status != "wrong" else "we find another value"


def main() -> None:
    dataset, causes, total = gym_core.make("dataset"), Counter[str](), 0
    for pair in pairs(Path(sys.argv[1])):
        total, gold, given = total + 1, pair["gold"], pair["pred"]
        problem: dict[str, Any] = {"question": "", "answer": gold}
        if (places := pair.get("precision", 6)) < 6:  # its setting for rounding, as ours
            problem["tolerance"] = 2 * 10**-places
        verdict = dataset.score(problem, given if in_boxes(given) else f"<answer>{given}</answer>")
        if verdict.correct != bool(pair["expected"]):
            causes[why := cause(pair, verdict)] += 1
            if "--show" in sys.argv:
                print(f"{why}: {gold[-100:]!r}, {given[-200:]!r}: {verdict.message}")
    agreed = total - causes.total()
    print(f"{agreed} of {total} pairs agree ({agreed / total:.1%})")
    rest = total - causes[UNDONE]
    print(f"without undone work, {agreed} of {rest} ({agreed / rest:.1%})")
    for why, count in causes.most_common():
        print(f"  {count}: {why}")


if __name__ == "__main__":
    main()
