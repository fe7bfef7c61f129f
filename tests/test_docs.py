"""The docs' examples run, and their tables name every key."""

import json
import re
import shlex

import pytest
import yaml

from gym_core.config.plan import resolve
from gym_core.config.schema import Config, Eval, expand
from gym_core.plugins import loader, registry
from mock_endpoint import completion, serving
from run_folders import ROOT

PAGES = {path.stem: path.read_text() for path in ROOT.glob("docs/*.md")}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def test_the_api_example_runs(capsys):
    (code,) = blocks("commands", "python")
    exec(code, {})  # noqa: S102
    assert "Sort in ascending order" in capsys.readouterr().out


def test_the_check_example_runs():
    (code,) = blocks("check", "python")
    exec(code, names := {})  # noqa: S102
    names["test_it_can_be_trusted"]()


@pytest.mark.parametrize(
    "code",
    [
        code
        for page in ("session", "maths", "simulators", "objective", "tools")
        for code in blocks(page, "python")
    ],
)
def test_the_examples_of_sessions_formulas_simulators_and_objectives_run(code):
    exec(code, {"__name__": "__main__"})  # noqa: S102


def test_the_grader_example_grades(cli, tmp_path):
    (tmp_path / "words.py").write_text(*blocks("graders", "python"))
    problem = {"question": "?", "answer": "a b", "grader": "same_words"}
    lines = ({"env": "dataset", "problem": problem, "response": f"#### {r}"} for r in ("b a", "a"))
    (tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = cli("--plugin", "words.py", "score", "lines.jsonl", "--json")
    assert [line["status"] for line in result.lines] == ["correct", "wrong"]


@pytest.mark.parametrize("page", ["data", "benchmarks"])
def test_the_examples_with_files_are_valid_configs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text("problem,gold\n1 + 1?,2\n")
    (tmp_path / "test.jsonl").write_text('{"question": "2 + 2?", "answer": 4}')
    base = {"environments": "sorting", "curriculum": "static", "trainer": "simulated"}
    assert "test" in resolve(expand(base | yaml.safe_load(*blocks(page, "text")))).benchmarks


def test_the_judge_example_is_checked_and_trained_on(cli, tmp_path):
    row = {"rubrics": [{"criterion": "It says rest.", "points": 2}], "answer": "Get rest."}
    rows = (json.dumps({"question": f"Cure cold {n}.", **row}) for n in range(20))
    (tmp_path / "questions.jsonl").write_text("\n".join(rows))

    def judge(body, number):
        key = re.search(r"verdict_\w+", body["messages"][0]["content"])[0]
        reply = json.loads(body["messages"][1]["content"])["reply"]
        return completion(json.dumps({key: ["rest" in reply]}))

    with serving(judge) as server:
        config, command = (
            blocks("tools", kind)[1].replace("http://localhost:8000/v1", server.url)
            for kind in ("text", "sh")
        )
        assert cli(*shlex.split(command)[1:]).code == 0
        (tmp_path / "c.yaml").write_text(f"{config}curriculum: static\ntrainer: simulated\n")
        (summary,) = cli("train", "c.yaml", "--set=trainer.steps=2", "--json").lines
    assert (summary["errors"], summary["accuracy"] > 0) == ({}, True)


def test_the_plugin_example_trains(cli, tmp_path):
    (code,) = blocks("plugins", "python")
    (tmp_path / "all_or_nothing.py").write_text(code)
    command = blocks("plugins", "sh")[0].split()[1:]
    assert cli(*command, "--set", "trainer.steps=2", "--out", "run").code == 0
    step = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[1])
    assert step["reward"] == pytest.approx(step["accuracy"])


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


@pytest.mark.parametrize("text", [text for page in sorted(PAGES) for text in blocks(page, "yaml")])
def test_each_yaml_example_is_a_valid_config(text, monkeypatch):
    monkeypatch.chdir(ROOT)
    base = {"environments": "sorting", "curriculum": "static", "trainer": "simulated"}
    assert resolve(expand(base | yaml.safe_load(text))).curricula


def test_every_plugin_and_key_is_documented():
    names = {*Config.model_fields, *Eval.model_fields}
    for spec in (each for each in registry.specs() if each.name != "alfworld"):
        plugin = loader.load(spec)
        names |= {spec.name, *plugin.Settings.model_fields}
        names |= set(plugin.Params.model_fields) if spec.kind == "environment" else set()
    text = "\n".join(PAGES.values())
    assert {name for name in names if not re.search(rf"(`|## ){name}\b", text)} == set()
