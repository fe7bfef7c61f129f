from pathlib import Path

import pytest
import yaml

import gym_core
from gym_core import InputError

TEMPLATE = "{% for m in messages %}\n{{ m.content }} é\n{% endfor %}"


def stored(template, **overrides):
    Path("configs").mkdir(exist_ok=True)
    config = {"environments": "sorting", "curriculum": "static", "chat": {"template": template}}
    config["trainer"] = {"kind": "simulated", "steps": 1}
    Path("configs/c.yaml").write_text(yaml.safe_dump(config))
    gym_core.train("configs/c.yaml", out="run", overrides=overrides, quiet=True)
    return yaml.safe_load(Path("run/config.yaml").read_text())["chat"]["template"]


@pytest.mark.parametrize(("written", "kept"), [(TEMPLATE, TEMPLATE), ("Plain", "plain")])
def test_text_and_plain_are_kept(written, kept):
    assert stored(written) == kept


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_beside_the_config_is_copied_into_the_run(encoding, newline):
    Path("configs").mkdir()
    Path("configs/t.jinja").write_text(TEMPLATE, encoding=encoding, newline=newline)
    assert stored("t.jinja") == TEMPLATE


def test_a_file_on_the_command_line_is_found_from_there_and_may_not_change_under_a_run():
    Path("t.jinja").write_text(TEMPLATE)
    assert stored("plain", **{"chat.template": "t.jinja"}) == TEMPLATE
    Path("t.jinja").write_text(TEMPLATE + "!")
    with pytest.raises(InputError, match=r"another config(.|\n)*chat\.template"):
        stored("plain", **{"chat.template": "t.jinja"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"User: ", "holds no Jinja"),
        (b"{{ \xff", "not UTF-8"),
        (b"{{" * 200_000, "more than"),
    ],
    ids=["absent", "prose", "binary", "vast"],
)
def test_a_bad_file_is_named_with_its_line_in_the_config(content, message):
    Path("configs").mkdir()
    if content:
        Path("configs/t.jinja").write_bytes(content)
    with pytest.raises(InputError, match=rf"c\.yaml:2: chat\.template: .*{message}"):
        stored("t.jinja")
