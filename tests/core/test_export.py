"""`gym-core export`, and the reward functions that grade its rows."""

import json
import os
import re
import subprocess
import sys
import tracemalloc
from collections import Counter
from functools import partial
from pathlib import Path

import pyarrow.parquet
import pytest

import gym_core
from gym_core import rewards
from gym_core.exporting import formats
from run_folders import ROOT, read_lines

NUMBERS = """
from dataclasses import dataclass
from gym_core import Environment, Params, Verdict

@dataclass(frozen=True)
class Number:
    value: int

class _Echo(Environment[Params, Number]):
    def params(self, difficulty): return Params()
    def generate(self, params, rng): return Number(rng.randrange(10**6))
    def prompt(self, problem): return f"Say {problem.value}."
    def verify(self, problem, answer): return Verdict.exact(answer == str(problem.value))

class Lonely(_Echo):
    def generate(self, params, rng): return Number(7)

class Unsolvable(_Echo):
    pass

class Flaky(_Echo):
    def generate(self, params, rng): return Number(10**6 // rng.randrange(10) + rng.randrange(99))

class BadGenerator(_Echo):
    def generate(self, params, rng): return Number(1 // 0)

class BadVerifier(_Echo):
    def verify(self, problem, answer): raise KeyError("oops")
"""


@pytest.fixture
def export(cli):
    """The rows of an export, which may use the environments above."""
    Path("echoes.py").write_text(NUMBERS)

    def run(*arguments, out="rows.jsonl", plugin=False):
        before = ["--plugin", "echoes.py"] * plugin
        result = cli(*before, "export", *arguments, "--out", out, "--overwrite")
        assert result.code == 0, result.err
        if out.endswith(".parquet"):
            return pyarrow.parquet.read_table(out).to_pylist()
        return read_lines(out)

    return run


def questions(rows):
    return [row["prompt"][-1]["content"] for row in rows]


def columns(rows):
    return {key: [row[key] for row in rows] for key in rows[0]}


def truth(env, problem):
    return json.dumps({"env": env, "settings": {}, "problem": problem})


def test_environments_and_levels_take_turns(export):
    rows = export("sorting", "multiplicatio?", "Sorting", "-d", "1-3", "-n", 4)
    assert [(row["env"], row["difficulty"]) for row in rows] == [
        (env, level) for level in (1, 2, 3, 1) for env in ("sorting", "multiplication")
    ]


def test_a_row_holds_its_problem_and_the_seed_that_made_it(export):
    arguments = ["-p", "start=5", "-p", "max_value=50", "--system", "Be brief.", "--references"]
    (row,) = export("sorting", "-n", 1, *arguments)
    numbers = json.loads(row["problem"])["numbers"]
    assert len(numbers) == 5
    assert json.loads(row["settings"]) == {"start": 5}
    assert row["prompt"][0] == {"role": "system", "content": "Be brief."}
    assert " ".join(map(str, numbers)) in row["prompt"][1]["content"]
    assert row["reference"] == f"<answer>{' '.join(map(str, sorted(numbers)))}</answer>"
    task = gym_core.Task("sorting", params=json.loads(row["params"]), seed=row["seed"])
    assert list(gym_core.make("sorting").problem(task).numbers) == numbers


def test_a_longer_export_starts_with_the_shorter_and_another_seed_differs(export):
    short = export("sorting", "-d", 9, "-n", 20)
    assert export("sorting", "-d", 9, "-n", 40)[:20] == short
    assert not {*questions(short)} & {*questions(export("sorting", "-d", 9, "--seed", 1))}


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing(export, monkeypatch):
    made = []
    for count in ("1", "3"):
        monkeypatch.setenv("GYM_CORE_WORKERS", count)
        made.append(export("unsolvable", "sorting", "-n", 60, plugin=True))
    assert made[0] == made[1]


def test_the_splits_share_no_prompt_even_on_a_tiny_level_with_other_seeds(export):
    tiny = ["sorting", "-p", "start=2", "-n", 1500]  # two numbers from 0 to 10
    train = {*questions(export(*tiny, "--seed", 1))}
    held_out = {*questions(export(*tiny, "--seed", 2, "--split", "eval"))}
    assert not train & held_out
    assert len(train) + len(held_out) == 11**2
    assert 5 < len(held_out) < 30


@pytest.mark.slow
def test_a_level_with_one_prompt_goes_to_one_split_and_the_other_is_told(export, caplog):
    counts = [
        Counter(row["env"] for row in export("lonely", "sorting", "-n", 9, *split, plugin=True))
        for split in ([], ["--split", "eval"])
    ]
    assert sorted(each["lonely"] for each in counts) == [0, 9]
    assert [each["sorting"] for each in counts] == [9, 9]
    assert caplog.text.count("lonely has too few prompts at level 0") == 1


@pytest.mark.slow
def test_a_generator_that_fails_on_some_seeds_is_drawn_again_with_a_warning(export, caplog):
    assert len(export("flaky", "-n", 60, plugin=True)) == 60
    assert caplog.text.count("ZeroDivisionError") == 1
    assert re.search(r"were replaced: \d+ of flaky", caplog.text)


def test_a_config_gives_ids_pins_the_system_message_and_its_held_out_environments(export):
    config = {
        "chat": {"system": "Think."},
        "plugins": "echoes.py",
        "environments": [{"name": "sorting", "id": "wide", "params": {"count": 9}}],
        "eval": {"environments": ["unsolvable"]},
    }
    Path("config.yaml").write_text(json.dumps(config))
    (row,) = export("--config", "config.yaml", "-n", 1, out="rows.parquet")
    graded = json.loads(row["reward_model"]["ground_truth"])
    assert (row["data_source"], graded["env"]) == ("wide", "sorting")
    assert len(graded["problem"]["numbers"]) == 9
    assert row["prompt"][0]["content"] == "Think."
    (row,) = export("--config", "config.yaml", "-n", 1, "--split", "eval", "--references")
    assert (row["env"], row["reference"]) == ("unsolvable", "")


def test_an_environment_in_steps_is_exported_in_one_shot_where_it_can_be(export, caplog):
    rows = export("blocksworld", "househol?", "-n", 2, "--references")
    assert [row["env"] for row in rows] == ["blocksworld"] * 2
    assert "household is played only in steps" in caplog.text
    assert "Give all the actions" in questions(rows)[0]
    assert rewards.trl_reward([row["reference"] for row in rows], **columns(rows)) == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("household", "played only in steps"),
        ("househol?", "no rows"),
        ("sudoku -p mode=steps", "a row is a single turn"),
        ("sudoku -d 99", "levels 0 to 8"),
        ("sudoku -d 3-1", "-d 1-3"),
        ("sudoku -p blank_ratio=7", "sudoku.blank_ratio: should be less than 1"),
        ("sortng", "did you mean 'sorting'"),
        ("", "name the environments"),
        ("--config quickstart -p count=3", "-p goes with"),
        ("sorting --out rows.csv", ".jsonl or .parquet"),
        ("sorting --out kept.jsonl", "--overwrite"),
        ("sorting --out kept.jsonl/rows.jsonl", "cannot write"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, arguments, cause):
    Path("kept.jsonl").write_text("mine")
    result = cli("export", "--out", "rows.jsonl", *arguments.split())
    assert result.code == 2
    assert cause in result.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"kept.jsonl": "mine"}


def test_parquet_without_pyarrow_prints_the_pip_line(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "[parquet]" in cli("export", "sorting", "--out", "a.parquet").err


@pytest.mark.slow
@pytest.mark.parametrize("out", ["data/rows.jsonl", "data/rows.parquet"])
def test_a_failure_on_the_way_leaves_the_old_file(export, cli, out):
    export("sorting", "-n", 2, out=out)
    before = Path(out).read_bytes()
    arguments = ["export", "sorting", "bad_generator", "--out", out, "--overwrite"]
    result = cli("--plugin", "echoes.py", *arguments)
    assert result.code == 1
    assert "ZeroDivisionError" in result.err
    assert [path.read_bytes() for path in Path("data").iterdir()] == [before]


@pytest.mark.slow
@pytest.mark.parametrize("out", ["rows.jsonl", "rows.parquet"])
def test_memory_does_not_grow_with_the_rows(cli, monkeypatch, out):
    monkeypatch.setattr(formats, "_GROUP_CHARS", 50_000)
    peaks = []
    for count in (300, 300, 3000):  # the first does the imports
        tracemalloc.start()
        result = cli("export", "sorting", "-n", count, "--out", out, "--overwrite", "--json")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert result.lines == [{"out": out, "rows": count, "envs": {"sorting": count}}]
    assert peaks[2] < 1.5 * peaks[1]


def test_parquet_is_in_verls_schema_and_keeps_big_integers_exact(export):
    rows = export("multiplication", "sudoku", "-d", "0-60", "-n", 61, out="rows.parquet")
    assert list(rows[0]) == ["data_source", "prompt", "ability", "reward_model", "extra_info"]
    assert [row["extra_info"]["index"] for row in rows] == list(range(122))
    last = rows[-2]
    problem = json.loads(last["reward_model"]["ground_truth"])["problem"]
    product = problem["left"] * problem["right"]
    assert problem["left"] > 2**64
    assert str(problem["left"]) in last["prompt"][0]["content"]
    responses = [f"<answer>{value}</answer>" for value in (product, product + 1)]
    assert rewards.trl_reward(responses, **columns([last, last])) == [1, 0]


def test_score_grades_a_row_once_it_has_a_response(export, cli):
    rows = export("sorting", "sudoku", "sokoban", "-n", 2, "--references")
    lines = [json.dumps({**row, "response": row["reference"]}) for row in rows]
    Path("answered.jsonl").write_text("\n".join(lines))
    result = cli("score", "answered.jsonl", "--json")
    assert [line["status"] for line in result.lines] == ["correct"] * 6, result.err


@pytest.mark.parametrize(
    ("response", "status", "reward"),
    [
        ("<answer>1 2 3 4</answer>", "correct", 1),
        ("<answer>1 2 4 3</answer>", "wrong", 0.5**10),
        ("<answer>1 2</answer>", "invalid", -0.5),
        ("1 2 3 4", "malformed", -1),
    ],
)
def test_both_functions_give_the_rlve_reward(response, status, reward):
    text = truth("sorting", {"numbers": [4, 2, 3, 1]})
    result = rewards.compute_score("any", response, text)
    assert result == {"score": reward, "acc": status == "correct", "status": status}
    completions = [response, [{"role": "assistant", "content": response}]]
    assert (
        rewards.trl_reward(completions, reward_model=[{"ground_truth": text}] * 2) == [reward] * 2
    )


def test_an_answer_inside_reasoning_that_the_template_opened_earns_nothing():
    answer = "<answer>1 2</answer>"
    parsed = [{"role": "assistant", "reasoning_content": "Hm.", "content": answer}]
    completions = [answer, [{"role": "assistant", "content": answer}], f"</think>{answer}", parsed]
    column = [{"ground_truth": truth("sorting", {"numbers": [2, 1]})}] * 4
    assert rewards.trl_reward(completions, reward_model=column, opens_think=True) == [-1, -1, 1, 1]


@pytest.mark.full
def test_given_the_tokenizer_trls_reward_sees_marks_that_are_special_tokens():
    import tiny_model

    words, answer = tiny_model.byte_tokenizer(), "<answer>1 2</answer>"
    sampled = [f"<think>{answer}", f"<think>{answer}</think>No.<end>", f"<think></think>{answer}"]
    ids = [words.encode(text) for text in sampled]
    stripped = words.batch_decode(ids, skip_special_tokens=True)
    assert stripped == [answer, f"{answer}No.", answer]
    columns = {"reward_model": [{"ground_truth": truth("sorting", {"numbers": [2, 1]})}] * 3}
    assert rewards.trl_reward(stripped, completion_ids=ids, tokenizer=words, **columns) == [
        -1,
        -1,
        1,
    ]


@pytest.mark.parametrize(
    ("stripped", "status"),
    [
        ("analysisTry <answer>1 2</answer>", "malformed"),
        ("analysisTry <answer>1 2</answer>assistantfinalNo.", "malformed"),
        ("analysisTry <answer>2 1</answer>assistantfinal<answer>1 2</answer>", "correct"),
        ("analysis: easy. <answer>1 2</answer>", "correct"),
    ],
)
def test_gpt_osss_channels_are_told_apart_even_without_their_special_tokens(stripped, status):
    text = truth("sorting", {"numbers": [2, 1]})
    assert rewards.compute_score("any", stripped, text)["status"] == status


def test_reasoning_that_never_ends_is_named_as_a_sign_of_stripped_marks(caplog):
    text, answer = truth("sorting", {"numbers": [2, 1]}), "<answer>1 2</answer>"
    for response in [f"</think>{answer}", *[answer] * 60] * 2:
        rewards.compute_score("any", response, text, opens_think=True)
    assert not caplog.messages
    for _ in range(100):
        rewards.compute_score("any", answer, text, opens_think=True)
    (warning,) = caplog.messages
    assert "strips its marks as special tokens" in warning


def test_a_verifiers_failure_raises_with_the_problem_and_the_response():
    Path("echoes.py").write_text(NUMBERS)
    text, response = truth("bad_verifier", {"value": 3}), "<answer>3</answer>"
    cause = r'KeyError.*oops.*\{"value": 3\}.*<answer>3</answer>'
    with pytest.raises(gym_core.RunError, match=cause):
        rewards.compute_score("any", response, text, plugins="echoes.py")
    with pytest.raises(gym_core.RunError, match=cause):
        rewards.trl_reward([response], reward_model=[{"ground_truth": text}], plugins=["echoes.py"])


def test_rows_from_elsewhere_are_refused_and_never_scored():
    for text in ("42", "forty-two", "{}", None):
        with pytest.raises(gym_core.InputError, match="not from gym-core export"):
            rewards.compute_score("gsm8k", "<answer>42</answer>", text)
    with pytest.raises(gym_core.InputError, match="needs its column"):
        rewards.trl_reward(["<answer>42</answer>"], prompts=["?"])


@pytest.mark.slow
def test_datasets_reads_both_formats_and_stock_trl_takes_a_step_on_each(export):
    for out in ("rows.jsonl", "rows.parquet"):
        export("sorting", "multiplication", "-d", "0-30", "-n", 31, out=out)
    # These libraries read their switches when they are first imported.
    switches = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HOME": "cache"}
    script = [sys.executable, ROOT / "tests/core/test_export.py"]
    environment = {**os.environ, **switches, "PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(script, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(Path("loaded.json").read_text()) == read_lines("rows.jsonl")
    for step in json.loads(Path("steps.json").read_text()):
        assert step["rewards/trl_reward/mean"] == pytest.approx(step["expected"])
        assert step["grad_norm"] > 0


def step_in_trl(rows, reward):
    """One GRPO step of a model whose words are whole responses, so that its rewards differ."""
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast
    from trl import GRPOConfig, GRPOTrainer

    import tiny_model

    right = " ".join(
        map(str, sorted(json.loads(read_lines("rows.jsonl")[0]["problem"])["numbers"]))
    )
    worth = {f"<answer>{right}</answer>": 1, "<answer>1</answer>": -0.5}
    words = {word: id for id, word in enumerate(["<pad>", "<eos>", "<unk>", *worth])}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(words, "<unk>")),
        chat_template=tiny_model.TEMPLATE,
        pad_token="<pad>",
        eos_token="<eos>",
    )
    expected = []

    def watch(completion_ids, **columns):
        expected.extend(worth.get(list(words)[ids[0]], -1) for ids in completion_ids)
        return [0.0] * len(completion_ids)

    sizes = {"num_generations": 16, "per_device_train_batch_size": 16, "max_completion_length": 1}
    quiet = {"report_to": "none", "save_strategy": "no", "logging_steps": 1}
    trainer = GRPOTrainer(
        model=tiny_model.save("tiny", words=tokenizer),
        reward_funcs=[reward, watch],
        args=GRPOConfig("trl", max_steps=1, use_cpu=True, bf16=False, **sizes, **quiet),
        train_dataset=rows.select([0]),
    )
    trainer.train()
    assert set(expected) == {1, -0.5, -1}
    return {**trainer.state.log_history[0], "expected": sum(expected) / len(expected)}


if __name__ == "__main__":
    from datasets import load_dataset

    flat = load_dataset("json", data_files="rows.jsonl", split="train")
    Path("loaded.json").write_text(json.dumps(list(flat)))
    nested = load_dataset("parquet", data_files="rows.parquet", split="train")
    plain = nested.map(lambda row: {"prompt": row["prompt"][-1]["content"]})
    with_keyword = partial(rewards.trl_reward, plugins=["echoes.py"])
    steps = [step_in_trl(flat, rewards.trl_reward), step_in_trl(plain, with_keyword)]
    Path("steps.json").write_text(json.dumps(steps))
