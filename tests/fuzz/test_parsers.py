"""Sound input with pieces spliced in. `with_atheris.py` searches the same targets for longer."""

import pytest
from hypothesis import given, settings, strategies as st

from fuzz.targets import TARGETS, WORDS

pytestmark = pytest.mark.slow

PIECES = st.sampled_from(WORDS) | st.text(max_size=3)
EDITS = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), PIECES), min_size=1, max_size=4)


@pytest.mark.parametrize("name", TARGETS)
def test_spoiled_input_is_read_or_refused(name):
    target = TARGETS[name]

    @settings(max_examples=40 if name.startswith("verify") else 120)
    @given(st.sampled_from([*target.seeds(), ""]), EDITS)
    def run(text, edits):
        for place, cut, piece in edits:
            start = place % (len(text) + 1)
            text = text[:start] + piece + text[start + cut :]
        target.check(text)

    run()
