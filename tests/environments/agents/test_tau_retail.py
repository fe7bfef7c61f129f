import json
import re
from functools import reduce

import pytest

import gym_core
from gym_core import tool_call
from mock_endpoint import completion, serving


def start(level=0, **settings):
    environment = gym_core.make("tau_retail", **settings)
    case = environment.problem(environment.task(level))
    return case, environment.episode(case)


def played(episode, *actions):
    return reduce(lambda before, action: before.act(action), map(str, actions), episode)


def test_the_customer_gives_a_fact_only_when_asked_for_it():
    case, episode = start()
    (write,) = case.wishes[0].writes
    said = played(episode, "Hello there.")
    assert case.identity not in episode.prompt + said.observation
    assert write.arguments["order_id"] not in episode.prompt + said.observation
    assert said.act("Could you give me your email address?").observation == case.identity
    assert write.arguments["order_id"] in said.act("What's the order number?").observation


@pytest.mark.parametrize(
    ("identifies", "confirms", "failures"),
    [(True, True, ()), (False, True, ("unidentified",)), (True, False, ("unconfirmed",))],
)
def test_the_right_change_counts_only_after_identifying_and_confirming(
    identifies, confirms, failures
):
    case, episode = start()
    before = [case.finding] * identifies + ["Do you confirm?"] * confirms
    assert played(episode, *before, *case.wishes[0].writes, "Done.").verdict().failures == failures


@pytest.mark.parametrize("level", range(8))
def test_idling_and_a_transfer_never_win(level):
    _, episode = start(level)
    assert not episode.replay(["I am sorry, but I cannot do that."] * 60).correct
    _, episode = start(level)
    assert not episode.replay([tool_call("transfer_to_human_agents", summary="x")]).correct


def test_a_cancelled_order_is_refunded_once():
    case, episode = start()
    (write,) = case.wishes[0].writes
    order = json.loads((after := played(episode, write)).observation)
    payments = [(each["transaction_type"], each["amount"]) for each in order["payment_history"]]
    total = pytest.approx(sum(item["price"] for item in order["items"]))
    assert (order["status"], payments) == ("cancelled", [("payment", total), ("refund", total)])
    assert played(after, write).refusal


def test_the_calculator_evaluates_no_code():
    _, episode = start(4)
    assert (
        float(episode.branch().act(tool_call("calculate", expression="(1.5 + 2) * 4")).observation)
        == 14
    )
    for text in ("__import__('os')", "9**9**9**9", "1/0"):
        assert episode.branch().act(tool_call("calculate", expression=text)).refusal


def test_a_model_can_play_the_customer():
    def customer(body, number):
        return completion("Bye. ###STOP###" if "Done" in body["messages"][-1]["content"] else "Hi.")

    with serving(customer) as server:
        case, episode = start(user={"url": server.url, "model": "m"})
        assert played(episode, case.finding, *case.wishes[0].writes, "Done.").verdict().correct
    assert re.search(
        case.wishes[0].writes[0].arguments["order_id"], server.seen[0]["messages"][0]["content"]
    )
