"""The pages in headless Chromium, opened as files and used as a reader would."""

import csv
import json
import re
import shutil
from datetime import datetime, timedelta
from math import inf
from pathlib import Path
from xml.etree import ElementTree

import pytest

import gym_core
import tiny_model
from gym_core.reporting import live
from reporting import real_runs
from run_folders import ROOT, events, read_lines, rehearse

pytestmark = pytest.mark.slow
REPORT = Path("run/report.html")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A tiny model that learns to sort, and nothing else."""
    folder = tmp_path_factory.mktemp("real")
    sorting = {"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 19}}
    warm = {"kind": "imitation", "steps": 60, "batch": 32, "levels": 0, "learning_rate": 3e-3}
    config = {
        "model": tiny_model.save(folder / "tiny"),
        "environments": [sorting],
        "curriculum": [warm, {"kind": "static", "levels": [0, 1]}],
        "eval": {
            "every": 30,
            "problems": 32,
            "levels": 0,
            "environments": ["sorting", "multiplication"],
        },
        "trainer": {"kind": "local", "gpus": 0, "steps": 4, "prompts": 4, "rollouts": 4},
        "sample_groups": "all",
    }
    changes = {"trainer.max_response_tokens": 10, "trainer.save_every": 0}
    gym_core.train(config, out=folder / "run", overrides=changes, quiet=True)
    return folder / "run"


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path())


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def cell_of(agent):
    point = "each => { const { e, f } = each.transform.animVal.getItem(0).matrix; return [f, e] }"
    return [round(each / 40 - 0.5) for each in agent.evaluate(point)]


def test_the_page_leads_with_the_paired_change(visit, real):
    first, last = (read_lines(real / f"evals/step-{step:06d}.jsonl") for step in (0, 64))
    gain = sum(line["status"] == "correct" for line in last) - sum(line["score"] for line in first)
    page = visit(real / "report.html")
    headline = page.inner_text(".headline")
    assert f"a change of {100 * gain / 64:+.1f} points on the same 64 problems" in headline
    assert headline.endswith("a gain beyond noise.")
    assert re.fullmatch("Since RL began at step 60.*within noise.", page.inner_text(".subline"))


def test_a_chart_gives_its_values_on_hover_and_as_csv_and_svg(visit, real):
    page, evals = visit(real / "report.html"), events(real, "eval")
    chart = page.locator("#learning figure").first
    chart.locator("svg").hover(position={"x": 280, "y": 150})
    assert (
        chart.locator(".tip")
        .inner_text()
        .startswith(f"step 30: {evals[1]['accuracy'] + 1e-9:.1%} [")
    )
    rows = rows_of(downloaded(page, chart.get_by_role("button", name="CSV")))
    assert [float(row[key]) for row in rows for key in ("step", "value", "low", "high")] == (
        pytest.approx([n for e in evals for n in (e["step"], e["accuracy"], *e["interval"])], 1e-5)
    )
    drawing = ElementTree.parse(downloaded(page, chart.get_by_role("button", name="SVG")))
    assert len(drawing.find(".//{*}polyline").get("points").split()) == len(evals)


def test_the_environments_are_sorted_searched_and_opened(visit, real):
    page = visit(real / "report.html")
    names = page.locator("#environments [aria-expanded]:visible")
    assert names.all_inner_texts() == ["multiplication", "sorting"]
    for _ in range(2):
        page.get_by_role("button", name="held-out change").click()
    assert names.all_inner_texts() == ["sorting", "multiplication"]
    names.first.click()
    opened = page.locator(".opened")
    cells = rows_of(downloaded(page, opened.get_by_role("button", name="CSV")))
    assert [(c["first step"], c["level"], int(c["correct"])) for c in cells] == [
        (str(step["step"]), level, cell["correct"])
        for step in events(real, "step")[60:]
        for level, cell in sorted(step["levels"]["sorting"].items())
    ]
    opened.locator("svg").hover()
    assert re.match(r"step 6\d, level [01]: \d+ of \d+ right", opened.locator(".tip").inner_text())
    assert "logged in training" in opened.locator("table").inner_text()
    opened.get_by_role("button", name="Browse its rollouts").click()
    assert page.input_value("[name=environment]") == "sorting"


def test_rollouts_are_filtered_and_a_group_stands_side_by_side(visit, real):
    page, logged = visit(real / "report.html"), read_lines(real / "rollouts.jsonl")
    page.select_option("[name=source]", "training")
    latest = page.locator("#rollouts .group").first.locator(".rollout")
    assert latest.locator(".response").all_text_contents() == [r["response"] for r in logged[-4:]]
    assert len({each.bounding_box()["y"] for each in latest.all()}) == 1
    for shown, line in zip(latest.all_inner_texts(), logged[-4:], strict=True):
        assert f"{line['status']} · reward {line['reward']:.3g}"[:-1] in shown
        assert line["message"] in shown
    steps = [
        ("least step", 62, lambda line: line["step"] >= 62),
        ("most level", 0, lambda line: line["difficulty"] == 0),
        ("least reward", 0.5, lambda line: line["reward"] >= 0.5),
    ]
    for name, value, wanted in steps:
        page.fill(f"[name='{name}']", str(value))
        before, logged = logged, list(filter(wanted, logged))
        assert 0 < len(logged) < len(before)
        assert f"match: {len(logged)}." in page.inner_text(".count")
    rows = rows_of(downloaded(page, page.locator(".csv")))
    assert sorted(row["response"] for row in rows) == sorted(line["response"] for line in logged)
    page.select_option("[name=status]", "malformed")
    assert page.locator("#rollouts .group").count() == 0


def test_the_page_follows_dark_mode_and_fits_a_phone(visit, real):
    def brightness(page, query, style):
        colour = page.evaluate(f"getComputedStyle(document.querySelector('{query}')).{style}")
        return int(re.findall(r"\d+", colour)[1])

    light, dark = (visit(real / "report.html", 390, color_scheme=s) for s in ("light", "dark"))
    for query, style in (("body", "backgroundColor"), (".paper", "fill")):
        assert brightness(dark, query, style) < 50 < 200 < brightness(light, query, style)
    assert brightness(dark, ".chart text", "fill") > 200
    dark.locator("[aria-expanded]").last.click()
    assert overflow(dark) == 0
    assert dark.locator(".opened svg").bounding_box()["width"] <= 390


def test_hostile_text_stays_text_in_the_page_and_in_the_csv(visit, real, cli):
    shutil.copytree(real, "run")
    markup = '</pre></script><!--<script>fetch("x")</script><video src="x">&amp;{{1}}'
    texts = [markup + "\x1b[31m\x00\ud800\u202e" + "w" * 900, "=1+1", " @A1", '-1,"2"\n+3;=4\t=5']
    for path in (*Path("run/evals").iterdir(), Path("run/rollouts.jsonl")):
        lines = [
            line | {"response": text, "prompt": markup, "message": text, "failures": [text]}
            for place, line in enumerate(read_lines(path))
            for text in [texts[place % 4]]
        ]
        path.write_text("".join(json.dumps(line | {"id": markup}) + "\n" for line in lines))
    assert cli("report", "run").code == 0
    # The page must be safe even in a viewer that ignores its security policy.
    page = visit("run/report.html", 390, bypass_csp=True)
    shown = page.locator("#rollouts .response").all_text_contents()[:4]
    assert shown == [markup + r"\x1b[31m\x00\ud800\u202e" + "w" * 900, *texts[1:]]
    assert (page.locator("video").count(), overflow(page)) == (0, 0)
    rows = rows_of(downloaded(page, page.locator(".csv")))
    inert = ["'=1+1", "' @A1", "'-1,\"2\"\n'+3;'=4\t'=5"]
    assert [row["response"] for row in rows[:4]] == [shown[0], *inert]
    assert [row["message"] for row in rows[1:4]] == inert


@pytest.mark.parametrize(
    "inner",
    [
        '<script>fetch("x")</script><image href="x" width="9" height="9"/>',
        '<rect onclick="fetch(1)" width="9" height="9"/>',
        '<rect fill="url(x.svg#a)" width="9" height="9"/>',
        '<set attributeName="href" to="x" dur="1s"/>',
    ],
)
def test_a_plugins_svg_that_is_more_than_shapes_stays_an_image(visit, artist_run, inner):
    moving = '<animate attributeName="x" values="0;1" dur="1s"/>'
    artist_run(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="33" height="9">{moving}{inner}</svg>'
    )
    page = visit("run/report.html", bypass_csp=True)
    assert page.locator(".picture svg").count() == 0
    assert page.locator(".picture img").first.evaluate("image => image.naturalWidth") == 33


def test_an_episode_is_read_turn_by_turn_and_its_animation_pauses_and_steps(visit):
    entry = {"name": "mapf", "settings": {"mode": "steps"}}
    changes = {"trainer.steps": 1, "trainer.skill": 50, "eval.problems": 1}
    rehearse(environments=[entry], overrides=changes, curriculum={"kind": "static", "levels": 3})
    line = read_lines("run/rollouts.jsonl")[0]
    rollout = visit("run/report.html").locator("#rollouts .rollout").first
    opening, *rest = (text for turn in line["turns"] for text in turn.values())
    assert opening in line["prompt"]
    assert rollout.locator("pre").all_text_contents() == rest
    assert "valid plan" in rollout.locator("svg").text_content()

    rollout.get_by_role("button", name="Pause").click()
    assert rollout.locator("svg").evaluate("svg => svg.animationsPaused()")
    for name, end in (("Step", "goals"), ("Back", "starts")):
        for _ in line["turns"]:
            rollout.get_by_role("button", name=name).click()
        assert cell_of(rollout.locator(".agent").first) == line["problem"][end][0]
    assert f"step 0 of {len(line['turns'])}" in rollout.inner_text()


def test_an_engineers_run_shows_every_section_and_fits_a_phone(visit):
    changes = {"trainer.kind": "simulated", "eval.problems": 6, "curriculum.0.steps": 2}
    gym_core.train("engineer_cpu", out="run", overrides=changes, quiet=True)
    page = visit("run/report.html", 390)
    sections = " ".join(each.get_attribute("id") for each in page.locator("section").all())
    assert sections == "learning training environments failures time rounds rollouts config"
    assert ("Round 2" in page.inner_text("#rounds"), overflow(page)) == (True, 0)


def test_many_environments_are_searched(visit):
    entries = [{"name": "sorting", "id": f"sort-{number}"} for number in range(30)]
    rehearse(environments=entries, overrides={"trainer.steps": 1, "eval.problems": 1})
    page = visit("run/report.html")
    names = page.locator("#environments [aria-expanded]:visible")
    assert names.count() == 20
    page.get_by_role("button", name="Show all 30").click()
    assert names.count() == 30
    page.get_by_label("Search environments").fill("T-29")
    assert names.all_inner_texts() == ["sort-29"]


def test_a_run_of_the_first_release_has_a_working_page(visit, cli):
    cli("report", ROOT / "tests/cases/released/finished", "--out=page.html")
    assert visit("page.html").locator("#rollouts .rollout").count() > 0


def test_a_comparisons_charts_give_each_groups_values(visit, cli):
    for seed in range(2):
        for kind in ("static", "sliding_window"):
            rehearse(f"runs/{kind}{seed}", seed=seed, curriculum=kind)
    (panel,) = cli("compare", "runs", "--html", "page.html", "--json").lines[0]["panels"]
    page = visit("page.html", 390)
    assert panel["differences"][0]["statement"] in page.inner_text("body")
    chart = page.locator("figure").first
    chart.locator("svg").hover()
    assert chart.locator(".series span").all_inner_texts() == [g["name"] for g in panel["groups"]]
    rows = rows_of(downloaded(page, chart.get_by_role("button", name="CSV")))
    exported = {(row["series"], float(row["FLOPs"])): float(row["value"]) for row in rows}
    for group in panel["groups"]:
        for point in group["curve"]:
            assert exported[group["name"], point["flops"]] == pytest.approx(point["accuracy"], 1e-5)
    drawing = ElementTree.parse(downloaded(page, chart.get_by_role("button", name="SVG")))
    assert "sliding_window" in [each.text for each in drawing.iterfind(".//{*}text")]
    assert overflow(page) == 0


def test_hovering_reads_every_group_at_one_cost(visit, cli, made_run):
    made_run("a", 0, {0: 0, 100: 10, 400: 16}, kind="static")
    made_run("b", 0, {0: 0, 200: 4}, kind="frontier")
    cli("compare", "runs", "--html", "page.html")
    chart = visit("page.html").locator("figure").first

    def read(tokens):
        chart.locator("svg").hover(position={"x": 52 + 486 * tokens / 400, "y": 150})
        return [chart.locator(".tip").inner_text(), *chart.locator("output").all_inner_texts()]

    assert read(110) == ["generated tokens 100", "50.0%", "10.0%"]
    assert read(200) == ["generated tokens 200", "60.0%", "20.0%"]
    assert read(390) == ["generated tokens 400", "80.0%", "–"]


@pytest.mark.parametrize("width", [390, 1200])
def test_twelve_groups_are_ranked_first_and_their_values_hide_no_chart(visit, cli, made_run, width):
    for number in range(12):
        settings = {f"a_long_setting_{n}": "xy"[not number] * 30 for n in range(3)}
        for seed in range(2):
            own = {**settings, "last": number}
            made_run(number, seed, {0: 0, 100: number + seed}, curriculum=own)
    assert cli("compare", "runs", "--html", "page.html").out.count(" is ahead of ") == 11
    page = visit("page.html", width)
    ranking, chart = page.locator("table").first, page.locator("figure").first
    assert ranking.locator("td:nth-child(3)").all_inner_texts() == [
        f"{5 * number + 2.5}" for number in reversed(range(12))
    ]
    sentences = page.locator("section > ul > li")
    assert ranking.bounding_box()["y"] < sentences.first.bounding_box()["y"]
    assert (sentences.count(), page.locator("details table").first.locator("tr").count()) == (
        11,
        67,
    )
    chart.locator("svg").hover()
    drawing = chart.locator("svg").bounding_box()
    for each in chart.locator(".tip, .series span, output").all():
        box = each.bounding_box()
        assert box["y"] >= drawing["y"] + drawing["height"] - 1
        assert box["x"] + box["width"] <= width
    names = chart.locator(".series span").all_inner_texts()
    assert [name.rpartition(" ")[2] for name in names[:11]] == [
        f"last={n}" for n in range(11, 0, -1)
    ]
    opacities = "bands => bands.map(band => getComputedStyle(band).opacity > 0)"
    chart.locator(".series li").nth(1).hover()
    assert chart.locator("polygon").evaluate_all(opacities) == [n == 1 for n in range(12)]
    assert overflow(page) == 0


def first_rollout(visit):
    return visit("run/report.html").locator("#rollouts .rollout").first


def turns(rollout):
    """What a reader sees of each turn, as lines."""
    texts = rollout.locator(".turn").all_inner_texts()
    return [[line for line in text.splitlines() if line.strip()] for text in texts]


def test_a_sql_episode_is_read_turn_by_turn(visit):
    real_runs.sql()
    asked, answered = read_lines("run/rollouts.jsonl")[0]["turns"]
    query = json.loads(asked["response"].removeprefix("<tool_call>").removesuffix("</tool_call>"))
    rollout, result = first_rollout(visit), answered["observation"]
    assert asked["observation"] == ""
    raw = "as the model wrote it"
    assert turns(rollout) == [
        ["turn 1: the model calls", "query", f"sql: {query['arguments']['sql']}", raw],
        [
            "the call's result",
            result,
            "turn 2: the model calls",
            "submit",
            f"answer: {result}",
            raw,
        ],
    ]
    rollout.get_by_text(raw).first.click()
    assert turns(rollout)[0][-1] == asked["response"]


def test_a_call_to_the_python_tool_reads_as_code_with_its_result(visit):
    real_runs.python_tool()
    left, right = map(int, re.findall(r"\d+", read_lines("run/rollouts.jsonl")[0]["prompt"]))
    call, answer = turns(first_rollout(visit))
    assert call[1:-1] == [
        "I will work it out.",
        "python",
        "code:",
        f"a = {left}",
        f"print(a * {right})",
    ]
    assert answer[:3] == ["the call's result", str(left * right), "turn 2: the model replies"]


def test_an_agents_turns_and_its_output_are_read_on_the_page_and_in_the_terminal(visit, cli):
    real_runs.delegating_agent()
    rollout = first_rollout(visit)
    first, second, third = turns(rollout)
    assert (first[1], first[-1]) == (real_runs.SYSTEM, "<answer>2</answer>")
    assert second == [
        "the model sees",
        "Help me.",
        "turn 2: the model replies",
        "<answer>1</answer>",
    ]
    assert third[-1] == "<answer>4</answer>"
    assert rollout.locator(".output").inner_text().strip() == "In the end: <answer>4</answer>"
    printed = cli("rollouts", "run", "--text=in the end").out
    assert f"> {real_runs.SYSTEM}" in printed
    assert "output: In the end: <answer>4</answer>" in printed


def test_a_hint_is_marked_in_its_response_and_can_be_filtered_for(visit):
    real_runs.hinted()
    hinted = [line for line in read_lines("run/rollouts.jsonl") if "hint" in line]
    page = visit("run/report.html")
    page.select_option("[name=with]", "a hint")
    assert f"match: {len(hinted)}." in page.inner_text(".count")
    response = page.locator("#rollouts .group").first.locator(".response").last
    assert response.text_content() == hinted[-1]["response"]
    assert response.locator("mark").text_content() == hinted[-1]["hint"]


def test_each_judges_reason_and_the_parts_of_the_reward_are_shown(visit, cli):
    real_runs.judged()
    text = first_rollout(visit).inner_text()
    assert "reward 1.4 (readable 1, judge 0.4)" in text
    assert "judge: It omits <b>water</b>." in text
    assert "The reward's judge: It never says please." in text
    assert "reason: judge: It never says please." in cli("rollouts", "run", "--text=please").out


def test_a_failed_mapf_plan_is_drawn_and_stepped_through(visit):
    real_runs.mapf()
    failed = [x for x in read_lines("run/evals/step-000001.jsonl") if x["status"] == "invalid"]
    page = visit("run/report.html")
    page.select_option("[name=source]", "held out")
    page.select_option("[name=status]", "invalid")
    every = page.inner_text(".count")
    page.select_option("[name=with]", "a picture")
    assert page.inner_text(".count") == every
    assert f"Groups: {len(failed)}." in every
    line, rollout = failed[-1], page.locator("#rollouts .rollout").last
    while page.locator("#rollouts .more").is_visible():
        page.click("#rollouts .more")
    assert line["message"] in rollout.inner_text()
    path = [[int(row), int(column)] for row, column in re.findall(r"(\d),(\d)", line["response"])]
    rollout.get_by_role("button", name="Pause").click()
    for _ in path:
        rollout.get_by_role("button", name="Back").click()
    for step, cell in enumerate(path):
        assert f"step {step} of {len(path) - 1}" in rollout.inner_text()
        edge = line["problem"]["size"]  # a cell far off the map is drawn just beyond its edge
        assert cell_of(rollout.locator(".agent")) == [min(each, edge) for each in cell]
        rollout.get_by_role("button", name="Step").click()


def test_back_gives_the_filters_and_the_list_as_they_were(visit, real):
    page = visit(real / "report.html")
    everything = page.inner_text(".count")
    page.select_option("[name=source]", "training")
    page.fill("[name='least step']", "63")
    page.goto("about:blank")
    page.go_back()
    later = [line for line in read_lines(real / "rollouts.jsonl") if line["step"] >= 63]
    assert page.input_value("[name=source]") == "training"
    assert f"match: {len(later)}." in page.inner_text(".count") != everything


def test_an_open_page_follows_its_run_and_keeps_the_readers_place(visit, monkeypatch):
    monkeypatch.setattr(live, "MIN_SECONDS", 0)
    monkeypatch.setattr(live, "TIME_SHARE", inf)
    copies = {}
    with real_runs.after_each_step(lambda step: copies.update({step: REPORT.read_text()})):
        rehearse(
            environments=["sorting", "mapf"],
            sample_groups=4,
            eval={"every": 0, "problems": 2},
            overrides={"trainer.steps": 6},
        )
    REPORT.write_text(copies[2])
    page = visit(REPORT)
    assert re.match("Running. .* at step 2", page.inner_text("#status"))
    page.uncheck("[name=follow]")
    page.click("nav >> text=environments")
    page.get_by_role("button", name="right in training").click()
    page.click("[data-id=sorting] button")
    page.select_option("[name=environment]", "mapf")
    group = page.locator("#rollouts .group").nth(1)
    group.get_by_role("button", name="Step").first.click()
    group.locator(".prompt").evaluate("each => each.scrollTo(0, 30)")

    def seen():
        scrolled = group.locator(".prompt").evaluate("each => each.scrollTop")
        return group.inner_text(), group.bounding_box()["y"], scrolled

    before, count = seen(), page.inner_text(".count")
    REPORT.write_text(copies[6])
    with page.expect_event("load"):
        page.locator("[name=follow]").evaluate("each => each.checked = true")
    page.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done)))")
    assert "at step 6" in page.inner_text("#status")
    assert page.inner_text(".count") != count
    assert seen() == (before[0], pytest.approx(before[1], abs=1), 30)
    assert page.input_value("[name=environment]") == "mapf"
    assert page.inner_text("[aria-sort=ascending]") == "right in training"
    assert page.locator("[data-id=sorting] .opened").count() == 1
    page.get_by_role("button", name="Show the latest").click()
    latest = max(x["step"] for x in read_lines("run/rollouts.jsonl") if x["id"] == "mapf")
    assert f"step {latest}" in page.locator("#rollouts .group > p").first.inner_text()


def test_the_page_that_a_killed_run_leaves_does_not_look_live(visit):
    with real_runs.after_each_step(lambda step: shutil.copy(REPORT, "left.html")):
        rehearse(overrides={"trainer.steps": 1})
    page = visit("left.html")
    assert page.inner_text("#status b") == "Running."
    page.clock.set_fixed_time(datetime.now() + timedelta(minutes=10, seconds=5))
    page.reload()
    assert page.inner_text("#status b") == "No sign of life."
    assert page.inner_text("#written").endswith("(10 min ago)")
