"""A line that leaves the snapshot breaks users' programs, and one that joins it is a promise."""

from importlib import import_module

import pytest

import public_surface
from run_folders import ROOT


def test_the_public_surface_is_the_one_that_was_promised():
    promised = (ROOT / "tests/cases/public_surface.txt").read_text().splitlines()
    broken, new = public_surface.compare(promised, public_surface.lines())
    assert broken == [], "these are gone or changed"
    assert new == [], "new: make them private, or add them to the snapshot"


@pytest.mark.parametrize("module", public_surface.MODULES)
def test_every_exported_name_is_in_the_docs(module):
    assert set(import_module(module).__all__) - public_surface.SHOWN == set()


@pytest.mark.parametrize(
    ("now", "kept"),
    [
        ("f(a, b=<factory>, *, c=1)", True),
        ("f(a, b=<factory>, d=None, *, c=1)", True),
        ("f(a, b=<factory>, *, d=2, c=1)", True),
        ("f(a, d=None, b=<factory>, *, c=1)", False),
        ("f(a, b=<factory>, *, c=1, d)", False),
        ("f(a, b=<factory>, *, c=2)", False),
        ("f(a, b=<factory>)", False),
        ("f(a, *, b=<factory>, c=1)", False),
        ("f(z, b=<factory>, *, c=1)", False),
        ("f(a, b=<factory>, *, c=1) abstract", False),
        ("g(a, b=<factory>, *, c=1)", False),
    ],
)
def test_only_a_new_optional_argument_keeps_a_promise(now, kept):
    broken, new = public_surface.compare(["f(a, b=<factory>, *, c=1)"], [now])
    assert (not broken, not new) == (kept, kept)
