"""The browser, on MiniWoB's own pages and on a forum that the test serves."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import gym_core
from gym_core import tool_call
from gym_core.plugins import registry
from gym_core.problems.trained import key_of
from gym_core_agents.miniwob.environment import PAGES
from gym_core_agents.miniwob.experts import EXPERTS
from gym_core_agents.webarena.matching import includes, is_at
from mock_endpoint import completion, serving
from small_site import forum


def in_a_browser(test):
    missing = not (shutil.which("chromium") or os.environ.get("CI_RUN"))
    return pytest.mark.slow(pytest.mark.skipif(missing, reason="chromium is not on PATH")(test))


def id_of(episode, text):
    return int(re.search(rf"\[(\d+)\] {text}", episode.observation)[1])


def act(episode, name, **arguments):
    return episode.act(tool_call(name, **arguments))


def page(task, *seeds):
    environment = gym_core.make(f"miniwob/{task}")
    return environment.episode(environment.load({"task": task, "seeds": seeds}))


def test_the_names_are_those_of_the_packages_pages():
    assert set(registry.match("miniwob/*")) == {f"miniwob/{f.stem}" for f in PAGES.glob("*.html")}


@in_a_browser
def test_each_expert_wins_by_the_pages_own_reward():
    for task in EXPERTS:
        *_, (_, end) = page(task, 1).expert_turns()
        assert end.verdict().metrics["miniwob_reward"] == 1


@in_a_browser
def test_an_animated_page_repeats_and_a_wrong_second_page_loses():
    start = page("click-collapsible-2", 3, 4)
    first = start.expert()
    assert start.act(first).observation == start.act(first).observation != start.observation
    episode = page("enter-text", 1, 2)
    for _ in range(2):
        episode = episode.act(episode.expert())
    assert not episode.over
    verdict = act(episode, "click", id=id_of(episode, "button")).verdict()
    assert (verdict.correct, verdict.metrics["pages"]) == (False, 1)


@in_a_browser
def test_typed_markup_runs_no_script_and_each_episode_has_its_own_clipboard():
    episode = page("terminal", 1)  # it writes each command into its HTML
    text = "<img src=x onerror=core.endEpisode(1)>"
    episode = act(episode, "type", id=id_of(episode, "StaticText"), text=text, enter=True)
    assert not act(episode, "press", keys="Tab").over

    one, other = page("enter-text", 1), page("enter-text", 1)
    field = id_of(one, "textbox")
    one = act(
        act(act(one, "type", id=field, text="secret"), "press", keys="ctrl+a"),
        "press",
        keys="Control+x",
    )
    other = act(act(other, "click", id=field), "press", keys="Control+v")
    assert "secret" not in one.observation + other.observation
    assert "value: 'secret'" in act(one, "press", keys="Control+v").observation
    assert act(other, "press", keys="Frobnicate").refusal


@in_a_browser
def test_seeds_that_give_the_same_page_are_one_problem_for_holding_out():
    environment = gym_core.make("miniwob/click-test")
    config = {"environments": ["miniwob/click-test"], "curriculum": "static"}
    session = gym_core.session(config | {"eval": {"environments": ["sorting"], "problems": 1}})
    one, other = session.draw(2)
    assert one.problem != other.problem
    assert key_of(environment, one) == key_of(environment, other)


def task(**graded):
    kinds = {
        "reference_answers": "string_match",
        "reference_url": "url_match",
        "program_html": "program_html",
    }
    empty = {"reference_answers": None, "reference_url": "", "program_html": []}
    return {
        "sites": ["reddit"],
        "intent": "Do it.",
        "start_url": "__REDDIT__",
        "storage_state": "./.auth/reddit_state.json",
        "eval": {"eval_types": [kinds[key] for key in graded], **empty, **graded},
    }


@pytest.fixture
def site():
    with forum() as other, forum(other.url) as own:
        own.elsewhere = other
        yield own


def arena(site, *tasks, **settings):
    Path(".auth").mkdir(exist_ok=True)
    cookies = [{"name": "user", "value": "ann", "url": site.url}]
    Path(".auth/reddit_state.json").write_text(json.dumps({"cookies": cookies, "origins": []}))
    Path("tasks.json").write_text(json.dumps(tasks))
    sites = {"REDDIT": f"{site.url}/", "gitlab": site.other}
    return gym_core.make("webarena", path="tasks.json", sites=sites, **settings)


def begun(environment):
    return environment.episode(next(environment.benchmark())[1])


@in_a_browser
def test_the_browser_reaches_only_the_tasks_own_sites(site):
    """The other site is in the settings, and on the same host, but is not this task's."""
    episode = begun(arena(site, task(reference_answers={"exact_match": "16"})))
    assert "Signed in as ann" in episode.observation
    for url in (
        site.other,
        f"file://{Path.cwd()}/tasks.json",
        "javascript:document.write(1)",
        "http://[",
    ):
        episode = act(episode, "goto", url=url)
        assert episode.refusal
    episode = act(episode, "hover", id=1)
    for link in ("Elsewhere", "Redirected"):
        episode = act(episode, "click", id=id_of(episode, f"link '{link}'"))
        assert "outside the task's sites" in episode.observation
        episode = act(episode, "go_back")
    assert "/away" in site.seen
    assert site.elsewhere.seen == []
    assert act(episode, "stop", answer="'16'").verdict().correct


@in_a_browser
def test_a_shared_site_is_reached(site):
    begun(arena(site, task(reference_url="__REDDIT__/f"), shared=["gitlab"])).close()
    assert {"/image", "/fetch", "/socket"} <= set(site.elsewhere.seen)


@in_a_browser
def test_tabs_scrolling_and_history_lead_to_the_graded_url(site):
    environment = arena(site, task(reference_url="__REDDIT__/f/films |OR| __REDDIT__/f/books"))
    assert act(begun(environment), "stop").verdict().failures == ("url",)
    episode = begun(environment)
    assert (len(episode.tools), "footer" in episode.observation) == (12, False)
    episode = act(episode, "scroll", direction="down")
    assert "footer" in episode.observation
    episode = act(episode, "scroll", direction="up")
    episode = act(episode, "click", id=id_of(episode, "link 'Books, apart'"))
    assert episode.observation.startswith("Tab 0: Forum | Tab 1 (current): Books")
    episode = act(act(act(episode, "new_tab"), "close_tab"), "tab_focus", index=0)
    episode = act(act(episode, "goto", url="/f/books?sort=new"), "go_back")
    assert f"URL: {site.url}/\n" in episode.observation
    assert act(act(episode, "go_forward"), "stop").verdict().correct


@in_a_browser
@pytest.mark.parametrize("url", ["__REDDIT__/f/books", "func:reddit_get_post_url('__last_url__')"])
def test_a_change_is_graded_by_the_page_and_is_not_credited_to_the_next_episode(site, url):
    wanted = {"must_include": ["Dune & more |OR| Emma"]}
    content = {
        "url": url,
        "locator": "document.querySelector('#posts').outerText",
        "required_contents": wanted,
    }
    environment = arena(site, task(program_html=[content]), tasks="all")
    assert act(begun(environment), "stop").verdict().failures == ("content",)
    episode = begun(environment)
    episode = act(episode, "type", id=id_of(episode, "textbox"), text="Dune & more", enter=True)
    assert act(episode, "stop").verdict().correct
    if "last" in url:
        assert site.seen[-2:].count("/f/books/7/") == 1
    else:
        with pytest.raises(gym_core.RunError, match="reset the site"):
            begun(environment)


@in_a_browser
def test_a_fuzzy_match_goes_to_the_judge_and_a_site_that_is_down_is_an_error(site):
    def judge(body, number):
        key = re.search(r"verdict_\w+", body["messages"][0]["content"])[0]
        reply = json.loads(body["messages"][1]["content"])["reply"]
        return completion(json.dumps({key: ["sixteen" in reply]}))

    fuzzy = task(reference_answers={"fuzzy_match": ["16 members"]})
    with serving(judge) as server:
        environment = arena(site, fuzzy, judge={"url": server.url, "model": "m"})
        verdicts = [act(begun(environment), "stop", answer=a).verdict() for a in ("sixteen", "ten")]
    assert [each.correct for each in verdicts] == [True, False]
    episode = begun(environment)
    site.shutdown()
    site.server_close()
    assert episode.after(tool_call("goto", url="/f/books")).verdict().status == "error"


@in_a_browser
@pytest.mark.parametrize(
    ("graded", "said"),
    [
        ({"reference_answers": {"fuzzy_match": "N/A"}}, "needs the setting `judge`"),
        ({"reference_answers": {}}, "needs an exact_match"),
        (
            {
                "program_html": [
                    {
                        "url": "func:open('made', 'w')",
                        "locator": "",
                        "required_contents": {"exact_match": ""},
                    }
                ]
            },
            "no call of a helper",
        ),
    ],
)
def test_a_task_that_cannot_be_graded_is_named(site, graded, said):
    with pytest.raises(gym_core.InputError, match=said):
        begun(arena(site, task(**graded), tasks="all"))
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("text", "wanted", "found"),
    [
        ("There are 6.", "6", True),
        ("16 or 6.5", "6", False),
        ("1346", "346", False),
        ("#000000170", "170", True),
        ("$406.00", "406", True),
        ("40.4446, -79.9", "40.444", True),
        ("only 3", "65 |OR| 3", True),
        ("JANE SMITH", "Jane Smith", True),
    ],
)
def test_a_number_is_not_found_inside_another(text, wanted, found):
    assert includes(text, wanted) == found


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("http://a/issues/71/?page=2&q=x+y", True),
        ("http://a/issues/719?q=x+y", False),
        ("http://a/issues/71?q=x", False),
        ("http://a/search/a/issues/71?q=x+y", False),
    ],
)
def test_a_url_must_lie_under_the_reference_and_have_its_query(url, found):
    assert is_at(url, ["http://a/issues/71/?q=x%20y"]) == found
