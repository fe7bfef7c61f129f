"""The same verdicts give the same figures, whichever command asks for them."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import gym_core
from gym_core import Dataset, OutsideRun, Play, Reply, Row, Verdict
from mock_endpoint import completion, serving
from run_folders import events

SCRIPT = [("right", "right"), ("wrong", "error"), ("right", "error"), ("wrong", "right")]
# By hand: the problems' shares are 1, 0, 1 and 1/2, and two of them have two graded samples.
EXPECTED = {"accuracy": 0.625, "valid_rate": 0.625, "problems": 4}
PASSES = {"1": 0.625, "2": 1.0}


@dataclass(frozen=True)
class Line:
    number: int


class Scripted(Dataset[Line]):
    """A row's samples get the verdicts of the script, in turn, whatever the model says."""

    def __init__(self, *given, **named):
        super().__init__(*given, **named)
        self._asked = Counter()

    def read(self):
        return (Row(str(n), Line(n)) for n in range(len(SCRIPT)))

    def prompt(self, problem):
        return str(problem.number)

    def extract(self, response):
        return response

    def verify(self, problem, answer):
        self._asked[problem] += 1
        wanted = SCRIPT[problem.number][self._asked[problem] % 2]
        return Verdict.exact({"right": True, "wrong": False}[wanted])


class Varied(gym_core.StepTrainer):
    """No two replies are alike, so each is verified."""

    simulated = True

    def generate(self, requests, *, samples=1, temperature=0.0):
        return [[Reply(f"{each.seed} {n}", 1) for n in range(samples)] for each in requests]

    def update(self, groups):
        return {}

    supervise = save = load = update


@gym_core.hookimpl
def gym_core_plugins():
    return [
        gym_core.PluginSpec("scripted", "environment", f"{__name__}:Scripted", "", bounded=True),
        gym_core.PluginSpec("varied", "trainer", f"{__name__}:Varied", ""),
    ]


CONFIG = {
    "plugins": __file__,
    "environments": "sorting",
    "curriculum": "static",
    "eval": {"environments": "scripted", "levels": 0, "samples": 2},
    "limits": {"error_share": 0.5},
    "trainer": {"kind": "varied", "steps": 1},
}


def test_train_eval_and_a_session_agree_where_some_samples_had_an_error(cli):
    Path("c.yaml").write_text(json.dumps(CONFIG))
    gym_core.train(CONFIG, out="train", quiet=True)
    with OutsideRun(CONFIG, "session") as run:
        run.evaluate(Varied(run.settings, run.setup))
    found = [
        events("train")[0],
        events("session")[0],
        *cli("eval", "--config=c.yaml", "--json").lines,
    ]
    for figures in found:
        assert {name: figures[name] for name in EXPECTED} == EXPECTED
        assert {k: each["rate"] for k, each in figures["pass_at"].items()} == PASSES
        assert figures["interval"] == found[0]["interval"]
    (panel,) = cli("compare", "train", "--json").lines[0]["panels"]
    assert panel["groups"][0]["levels"][0]["accuracy"] == EXPECTED["accuracy"]


@pytest.mark.parametrize(("share", "code"), [(0.25, 0), (0.2, 1)])
def test_an_eval_that_lost_too_much_to_errors_is_a_failed_command(cli, share, code):
    Path("c.yaml").write_text(json.dumps({**CONFIG, "limits": {"error_share": share}}))
    result = cli("eval", "--config=c.yaml", "--json")
    assert (result.code, result.lines[0]["statuses"]["error"]) == (code, 2)


@pytest.mark.parametrize(
    ("opens_think", "text", "more", "status"),
    [
        (None, "Maybe {} but let me", {"cut_off": True}, "malformed"),
        (None, "Hm.</think>{} And so", {"cut_off": True}, "correct"),
        (None, "{}", {}, "correct"),
        (None, "{} And so", {"cut_off": True, "template_known": True}, "correct"),
        (False, "{} And so", {"cut_off": True}, "correct"),
        (True, "Maybe {}", {}, "malformed"),
        (True, "Hm.</think>{}", {}, "correct"),
    ],
)
def test_what_may_be_a_draft_is_not_paid(opens_think, text, more, status):
    given = {
        "environments": "sorting",
        "curriculum": "static",
        "chat": {"opens_think": opens_think},
    }
    session, sorting = gym_core.session(given), gym_core.make("sorting")
    (request,) = session.draw(1)
    reply = Reply(text.format(sorting.reference(request.problem)), 9, **more)
    (rollout,) = session.score(request, [reply]).rollouts
    assert rollout.verdict.status == status
    assert sorting.score(request.problem, rollout.turns[0].text).status == status  # as it is logged


def test_a_cut_off_draft_is_no_action():
    (request,) = gym_core.session({"environments": "sokoban", "curriculum": "static"}).draw(1)
    (play := Play(request)).take(Reply("Perhaps <answer>left</answer>, or", 9, cut_off=True))
    assert play.verdict.status == "malformed"


def evaluated(cli, server, *more):
    command = ["eval", "sorting", "-d0", "-n40", "--model=m", f"--endpoint={server.url}"]
    return cli(*command, "--retries=0", "--out=out", "--json", *more)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"error": {"message": "upstream died"}}, {"failed_requests": 1, "cut_off": 0}),
        ({"finish_reason": "insufficient_system_resource"}, {"failed_requests": 1, "cut_off": 0}),
        ({"finish_reason": "model_length"}, {"failed_requests": 0, "cut_off": 1}),
    ],
)
def test_a_reply_of_200_that_broke_off_is_no_wrong_answer(cli, choice, expected):
    def respond(body, number):
        (usual := completion("<answer>1</answer>"))["choices"][0].update(
            choice if number == 9 else {}
        )
        return usual

    with serving(respond) as server:
        (summary,) = evaluated(cli, server).lines
    assert {name: summary[name] for name in expected} == expected


@pytest.mark.parametrize("refusal", [completion("", "content_filter"), (500, {}, {})])
def test_asking_again_for_requests_that_always_fail_keeps_and_prints_the_results(cli, refusal):
    refused = set()

    def respond(body, number):
        if number % 4 == 0 and number <= 40:
            refused.add(body["seed"])
        return refusal if body["seed"] in refused else completion("<answer>1</answer>")

    with serving(respond) as server:
        first, second = evaluated(cli, server), evaluated(cli, server)
    assert (first.code, first.lines[0]["responses"]) == (1, 30)
    assert (second.code, second.lines) == (1, first.lines)
    assert json.loads(Path("out/summary.json").read_text()) == first.lines[0]
