"""Each family's marks, as its chat template and vLLM's parser for it have them."""

import pytest
from hypothesis import given, strategies as st

import gym_core
from gym_core import parse
from gym_core.parse import reasoning

PROBLEM = {"numbers": [2, 1]}
RIGHT, WRONG = "<answer>1 2</answer>", "<answer>2 1</answer>"
FORMATS = {
    "think": ("<think>", "</think>"),
    "mistral": ("[THINK]", "[/THINK]"),
    "gemma 4": ("<|channel>thought\n", "<channel|>"),
    "gpt-oss": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    "seed-oss": ("<seed:think>", "</seed:think>"),
    "minimax": ("<mm:think>", "</mm:think>"),
}


def status(response):
    return gym_core.make("sorting").score(PROBLEM, response).status


@pytest.mark.parametrize(("opening", "closing"), FORMATS.values(), ids=FORMATS)
def test_a_draft_in_the_reasoning_is_never_graded(opening, closing):
    assert status(f"{opening}{RIGHT}") == "malformed"
    assert status(f"{opening}{RIGHT}{closing}I give up.") == "malformed"
    assert status(f"{RIGHT}{closing}I give up.") == "malformed"
    assert status(f"{opening}{WRONG}{closing}{RIGHT}") == "correct"
    assert status(f"{opening}a{closing}{WRONG}{opening}{RIGHT}") == "wrong"
    assert parse.outside_reasoning(f"{opening}a{closing}b") == "b"


@pytest.mark.parametrize("outer", FORMATS)
@pytest.mark.parametrize("quoted", FORMATS)
def test_a_mark_of_another_format_neither_closes_nor_opens_the_reasoning(outer, quoted):
    opening, closing = FORMATS[outer]
    cut_off = status(f"{opening}{FORMATS[quoted][1]}{RIGHT}")
    assert cut_off == ("correct" if outer == quoted else "malformed")
    assert status(f"{opening}{FORMATS[quoted][0]}{closing}{RIGHT}") == "correct"


def test_of_gpt_oss_only_the_final_channel_counts():
    assert status(f"<|channel|>final<|message|>{RIGHT}") == "correct"
    assert status(f"<|channel|>final <|constrain|>json<|message|>{RIGHT}") == "correct"
    assert status(f"<|channel|>commentary<|message|>{RIGHT}") == "malformed"


@given(st.lists(st.sampled_from([*(m for pair in FORMATS.values() for m in pair), "a", "<", "["])))
def test_what_is_left_is_a_stretch_of_the_response_with_no_reasoning_in_it(pieces):
    left = parse.outside_reasoning("".join(pieces))
    assert left in "".join(pieces)
    assert not any(opening in left for opening, _ in FORMATS.values())


@pytest.mark.parametrize(
    ("response", "ending"),
    [
        ("<think>so", "\n</think>\n\n"),
        ("<think>so</think>then", ""),
        ("<think>so</think><think>but", "\n</think>\n\n"),
        ("[THINK]a </think>", "\n[/THINK]\n\n"),
        (
            "<|channel|>analysis<|message|>so",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
        ("<|channel|>final<|message|>so", ""),
        ("no marks", ""),
    ],
)
def test_open_reasoning_has_an_ending_after_which_an_answer_counts(response, ending):
    assert reasoning.ending(response) == ending
    assert reasoning.outside_reasoning(f"{response}{ending}7").endswith("7")
