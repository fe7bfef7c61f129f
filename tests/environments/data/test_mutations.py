"""A gold answer with one word, digit, sign or unit changed is another answer."""

import re
from contextlib import suppress
from random import Random

from gym_core import Unreadable
from gym_core_data import graders

# Words of one class are never synonyms, so any exchange within a class changes the meaning.
CLASSES = {
    "unit": "mm cm km kg mg tonnes litres hours minutes seconds miles feet watts volts acres mph",
    "noun": "apples pigs pins tanks students boxes tickets logs",
    "colour": "red green blue",
    "trend": "increase decrease",
    "way": "north south east west",
    "scale": "thousand million billion trillion",
    "month": "January March April June October",
    "half": "am pm",
    "era": "BC AD",
    "name": "Alice Bob Evelyn Navin",
    "result": "wins loses draws",
    "heat": "Celsius Fahrenheit",
    "money": "dollars euros cents",
    "function": "sin cos tan log",
}
GOLDS = r"""
    N ; -N ; N.D ; N,DDD ; N/101 ; -\frac{N}{101} ; N\frac{1}{9D} ; N\% ; D.D \times 10^{-D}
    N unit ; N \text{ unit} ; N.D unit per unit ; N square unit ; N noun ; N colour noun ; N (noun)
    N\% trend ; N unit way ; N.D scale ; N scale money ; -N degrees heat ; N era ; \$N.DD
    month 19DD ; month 1D, 20DD ; 20DD-0D-1D ; 1D/0D/19DD ; D:1D half ; 1D:2D ; N-1DD ; 0xDF
    name ; name result ; Player D result ; name and name ; name result by N unit
    Nx + D ; x^D - Ny ; N\sqrt{1D1} ; \function(Dx) + N ; y = -Nx + D ; N + Di ; \frac{x+N}{x-1DD}
    (N, -D) ; [-D, N) ; \{D, 1D, -2D\} ; x \le -N ; N:1DD ; N noun, 1DD noun ; 1D1_{1D}
"""
_CLASS = re.compile(rf"\b(?:{'|'.join(CLASSES)})\b")
_CLASS_OF = {word: words.split() for words in CLASSES.values() for word in words.split()}
_PART = re.compile(r"[0-9+-]|[A-Za-z]++")


def drawn(pattern, rng):
    text = re.sub("N|D", lambda m: str(rng.randint(2, 99 if m[0] == "N" else 9)), pattern)
    return _CLASS.sub(lambda found: rng.choice(CLASSES[found[0]].split()), text)


def mutants(gold, rng):
    for found in _PART.finditer(gold):
        part = found[0]
        others = _CLASS_OF.get(part) or ("123456789" if part.isdigit() else "+-")
        if part in others or part == "0":
            other = rng.choice([each for each in others if each != part])
            yield gold[: found.start()] + other + gold[found.end() :]
    if gold[0].isdigit():
        yield f"-{gold}"


def paid(answer, gold):
    with suppress(Unreadable):
        return graders.grade("math", answer, [gold]).correct
    return False


def test_a_gold_with_one_word_digit_sign_or_unit_changed_is_never_paid():
    rng, tried = Random(0), 0
    for pattern in re.split(r" ; |\n\s*", GOLDS.strip()) * 10:
        gold = drawn(pattern, rng)
        assert paid(rf"{gold.replace(' ', '  ')}\,", gold), gold
        for mutant in mutants(gold, rng):
            tried += 1
            assert not paid(mutant, gold), (gold, mutant)
    assert tried > 2000
