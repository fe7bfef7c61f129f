from collections import defaultdict

import numpy
import pytest
from hypothesis import given, strategies as st

from gym_core_bridges import state

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
KEYS = st.sampled_from(["a", "$tuple", "$items", 1, (1, 2), None])
STATES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@given(STATES)
def test_a_state_comes_back_with_its_types_and_order(value):
    assert repr(state.decode(state.encode(value))) == repr(value)


@pytest.mark.parametrize("value", [{1}, defaultdict(int), numpy.float64(1), 10**5000], ids=type)
def test_a_state_that_would_change_is_not_kept(value):
    assert state.encode({"key": [value]}) is None
