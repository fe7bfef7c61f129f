"""The pages in headless Chromium, opened as files and used as a reader would."""

import csv
import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import gym_core
import tiny_model
from run_folders import ROOT, events, read_lines, rehearse

pytestmark = pytest.mark.slow

FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI_RUN") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(chromium):
    """Whatever a test does, the page must ask for nothing, and log no error."""
    pages, faults = [], []

    def opened(file, width=1200, **options):
        url = Path(file).resolve().as_uri()
        pages.append(page := chromium.new_page(viewport={"width": width, "height": 800}, **options))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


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
        .startswith(f"step 30\nHeld-out accuracy: {evals[1]['accuracy'] + 1e-9:.1%} [")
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
    assert re.match(r"step 6\d, level [01]\n\d+ of \d+ right", opened.locator(".tip").inner_text())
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
    assert rollout.locator("pre").all_text_contents() == [
        t for x in line["turns"] for t in x.values()
    ]
    assert "valid plan" in rollout.locator("svg").text_content()

    def place():
        point = (
            "each => { const { e, f } = each.transform.animVal.getItem(0).matrix; return [f, e] }"
        )
        return [round(each / 40 - 0.5) for each in rollout.locator(".agent").first.evaluate(point)]

    rollout.get_by_role("button", name="Pause").click()
    assert rollout.locator("svg").evaluate("svg => svg.animationsPaused()")
    for name, end in (("Step", "goals"), ("Back", "starts")):
        for _ in line["turns"]:
            rollout.get_by_role("button", name=name).click()
        assert place() == line["problem"][end][0]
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
    assert re.findall(r"(\w+): \d", page.inner_text(".tip")) == [g["name"] for g in panel["groups"]]
    rows = rows_of(downloaded(page, chart.get_by_role("button", name="CSV")))
    curves = [point["accuracy"] for group in panel["groups"] for point in group["curve"]]
    assert [float(row["value"]) for row in rows] == pytest.approx(curves, 1e-5)
    assert overflow(page) == 0
