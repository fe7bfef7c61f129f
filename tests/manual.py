"""Follow a page of the manual from top to bottom, in the working folder, as its reader would.

| a block | is |
|---|---|
| after "Save this as `FILE`:" | written to that file |
| `diff` | applied to the file that was last saved |
| `sh` | run by bash, and must succeed |
| `console` | run a `$` line at a time. It must print the lines under it, where `...` is any text, and succeed unless `echo $?` shows otherwise |
| `python` | run as a script |
| `yaml`, `json`, `toml`, `text` | a quotation. test_docs.py resolves the `yaml` ones |
| after `<!-- run by tests/FILE.py -->` | left to that test, which has what it needs |
| after `<!-- needs WHAT -->` | not run: it needs a GPU, a cluster, an account or someone's files |

Three things are not the reader's own. SmolLM2 is a tiny random model, which trains for two steps.
The server at localhost:8000 is a mock. And a line that installs, builds or runs a benchmark is only
checked for what it names: test_install.py and extras.py do the installing.
"""  # noqa: E501

import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from dataclasses import dataclass
from pathlib import Path

import scripted_writer
from gym_core.cli.app import main
from gym_core.config.examples import examples
from gym_core.config.source import open_source
from mock_endpoint import completion, serving

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
MODELS = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")]
QUOTATIONS = ("yaml", "json", "toml", "text")
_BLOCK = re.compile(
    r"(?:[Ss]ave\s+this\s+as\s+`(\S+)`:\s+)?(?:^<!-- (.*?) -->\n)?^```(\w*)\n((?s:.*?))^```$", re.M
)
_ONLY_NAMED = re.compile(
    r"^(?:\w+=\S+ )*(?:make |pip install (?!--editable \./)|\S*python \S*(?:benchmarks|tests)/).*",
    re.M,
)


@dataclass(frozen=True)
class Block:
    file: str
    mark: str
    language: str
    text: str

    @property
    def runs(self):
        return not self.mark and (self.file or self.language not in QUOTATIONS)


def blocks(page):
    return [Block(*parts) for parts in _BLOCK.findall(PAGES[page].read_text())]


def left_to(test, language):
    """The text of each block that the manual leaves to the test in that file."""
    mark = f"run by {Path(test).relative_to(ROOT).as_posix()}"
    every = (block for page in PAGES for block in blocks(page))
    return [b.text.replace("\\\n", "") for b in every if (b.mark, b.language) == (mark, language)]


def save_files(page):
    for block in (each for each in blocks(page) if each.file):
        Path(block.file).parent.mkdir(parents=True, exist_ok=True)
        Path(block.file).write_text(block.text)


def unknown_names(text):
    """The extras, make targets and scripts that the lines which are not run name wrongly."""
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    for line in _ONLY_NAMED.findall(text):
        named = ",".join(re.findall(r"(?:\.|gym-core)\[(.*?)\]", line))
        yield from (each for each in named.split(",") if each and each not in extras)
        yield from (each for each in re.findall(r"make ([\w-]+)", line) if each not in targets)
        paths = re.findall(r"\b(?:benchmarks|tests)/[\w/.]+", line)
        yield from (each for each in paths if not (ROOT / each).exists())


def follow(page, scratch, installed=None):
    """Do all that the page says. `scratch` is a folder for what the reader has elsewhere.

    `installed` is the `bin` folder of an installation to use in place of ours.
    """
    path = os.pathsep.join([str(installed or _borrowing(scratch / "venv")), os.defpath])
    variables = {**os.environ, "PATH": path, "COLUMNS": "200", "HF_HUB_CACHE": str(scratch / "hub")}
    saved = None
    for name in ("examples", "configs"):
        Path(name).symlink_to(ROOT / name)
    with serving(_respond) as server:
        for block in (each for each in blocks(page) if each.runs):
            text = re.sub(r"http://(?:localhost|127.0.0.1):8000(?:/v1)?", server.url, block.text)
            if block.file:
                (saved := Path(block.file)).write_text(text)
            elif block.language == "diff":
                _edit(saved, text)
            elif block.language == "python":
                Path("example.py").write_text(text)
                _run("python example.py", variables)
            elif block.language == "sh":
                _run(_ONLY_NAMED.sub("", text.replace("\\\n", "")), variables)
            else:
                assert block.language == "console", f"nothing runs this block:\n{text}"
                _run_console(text, variables)


def _borrowing(folder):
    """The `bin` of an environment whose pip installs into `folder`, and which sees our packages."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    ours = sysconfig.get_path("purelib")
    (site / "borrowed.pth").write_text(f"import site; site.addsitedir({ours!r})")
    starts = {"pip": "-P -m pip", "pytest": "-P -m pytest", "gym-core": f'"{__file__}"'}
    for command, start in starts.items():
        script = folder / "bin" / command
        script.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" {start} "$@"\n')
        script.chmod(0o755)
    return folder / "bin"


def _run(script, variables, code=0):
    options = {"env": variables, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-exo", "pipefail", "-c", script], timeout=600, **options)
    assert done.returncode == code, f"{script}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def _run_console(text, variables):
    text = re.sub(r"\$ echo \$\?\n", "exit ", text)
    for command, *lines in (part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:]):
        code = int(lines.pop().split()[1]) if lines and lines[-1].startswith("exit ") else 0
        printed = _run(command, variables, code)
        for line in lines:
            assert re.search(".*".join(map(re.escape, line.split("..."))), printed), printed


def _edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def _respond(body, number):
    """Play a writer of environments, a judge who is pleased by `rest`, or a poor policy."""
    first, last = (body["messages"][place]["content"] for place in (0, -1))
    if key := re.search(r"verdict_\w+", first):
        return completion(json.dumps({key[0]: ["rest" in json.loads(last)["reply"]]}))
    return scripted_writer.responding(policy="<answer>1</answer>")(body, number)


def _with_a_tiny_model(arguments):
    """Provide the model if the command names it, and cut its training short."""
    configs = [each for each in arguments if each in examples() or each.endswith(".yaml")]
    models = [open_source(each, {}).data.get("model") or "" for each in configs]
    text = " ".join([*arguments, *models])
    if "SmolLM2" not in text or "kind=simulated" in text:
        return arguments
    for name in MODELS:
        repository = Path(os.environ["HF_HUB_CACHE"], "models--" + name.replace("/", "--"))
        if name in text and not repository.exists():
            import tiny_model

            (repository / "refs").mkdir(parents=True)
            (repository / "refs/main").write_text(commit := "0" * 40)
            tiny_model.save_bytes(repository / "snapshots" / commit, num_hidden_layers=1)
    trains = {"train", "sweep"} & {*arguments} and "--reproduce" not in arguments
    return [*arguments, "--set=trainer.steps=2"] if trains else arguments


if __name__ == "__main__":
    sys.argv = ["gym-core", *_with_a_tiny_model(sys.argv[1:])]
    main()
