"""The manual's examples run, its links resolve, it names every key, and it stays short."""

import re
from pathlib import Path

import pytest
import yaml

import manual
from gym_core.config.plan import resolve
from gym_core.config.schema import Config, Eval, expand
from gym_core.plugins import loader, registry
from manual import PAGES, ROOT
from run_folders import events

MANUAL = {name: path.read_text() for name, path in PAGES.items() if path.parent.name == "docs"}


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(b.runs for b in manual.blocks(p))])
def test_a_page_works_as_written(page, tmp_path_factory):
    manual.follow(page, tmp_path_factory.mktemp("scratch"))
    if page == "tutorial":
        (quoted,) = (block.text for block in manual.blocks(page) if block.language == "toml")
        assert quoted in Path("common_divisor/pyproject.toml").read_text()
        for run in ("rehearsal", "climb", "common_divisor"):
            windows = [e["envs"]["common_divisor"] for e in events(f"runs/{run}-seed0", "step")]
            assert windows[-1]["high"] >= 2
            assert all(each["low"] == each["high"] for each in windows) == (run != "rehearsal")


@pytest.mark.parametrize("page", PAGES)
def test_what_is_not_run_says_why_and_names_what_exists(page):
    for block in manual.blocks(page):
        assert list(manual.unknown_names(block.text)) == []
        if test := re.fullmatch(r"run by (\S+)", block.mark):
            assert "manual.left_to(__file__" in (ROOT / test[1]).read_text()
        else:
            assert re.fullmatch(r"(needs .+)?", block.mark)


@pytest.mark.full
@pytest.mark.parametrize("page", PAGES)
def test_each_part_of_a_config_is_valid(page):
    manual.save_files(page)
    Path("examples").symlink_to(ROOT / "examples")
    base = {"environments": "sorting", "curriculum": "static", "trainer": "simulated"}
    for block in manual.blocks(page):
        if block.language == "yaml" and not (block.file or block.mark):
            assert resolve(expand(base | yaml.safe_load(block.text))).curricula


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target.read_text()), f"{file}#{anchor}"


@pytest.mark.full
def test_every_plugin_and_key_is_documented():
    names = {*Config.model_fields, *Eval.model_fields}
    for spec in (each for each in registry.specs() if each.name != "alfworld"):
        plugin = loader.load(spec)
        names |= {spec.name, *plugin.Settings.model_fields}
        names |= set(plugin.Params.model_fields) if spec.kind == "environment" else set()
    text = "\n".join(MANUAL.values())
    assert {name for name in names if not re.search(rf"(`|## ){name}\b", text)} == set()


def test_the_manual_is_short_and_the_readme_lists_all_of_it():
    pages = [text for name, text in MANUAL.items() if name != "gallery"]
    assert len(pages) <= 28
    assert sum(len(text.split()) for text in pages) <= 45_000
    index = PAGES["README"].read_text().partition("## Docs")[2]
    assert [name for name in MANUAL if f"(docs/{name}.md)" not in index] == []
