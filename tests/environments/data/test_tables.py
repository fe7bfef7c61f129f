"""Files as people keep them give the same rows, or a message that names the cause."""

import gzip
import json
from pathlib import Path

import datasets
import pyarrow.parquet
import pytest

import gym_core
from gym_core import InputError
from gym_core_data import tables

ROWS = [
    {"question": 'Is "é", or 2;3\nthe answer?', "answer": "1,000"},
    {"question": "What is 2 + 2?", "answer": "4"},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
CSV = 'question,answer\n"Is ""é"", or 2;3\nthe answer?","1,000"\nWhat is 2 + 2?,4\n'
SEMICOLONS = 'question;answer\n"Is ""é"", or 2;3\nthe answer?";1,000\nWhat is 2 + 2?;4\n'


def read(path, **settings):
    dataset = gym_core.make("dataset", path=str(path), **settings)
    return [dataset.dump(problem) for _, problem in dataset.benchmark()]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", LINES),
        ("a.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n").replace('"4"', "4.0")),
        ("a.jsonl", f"```json\n// my rows\n{LINES}# the end\n```"),
        ("a.csv", f"```csv\n{CSV}```\n"),
        ("a.json", LINES),
        ("a.json", json.dumps(ROWS)),
        ("a.JSON", json.dumps(ROWS, indent=2)),
        ("a.json", json.dumps({"version": 2, "data": ROWS})),
        ("a.csv", CSV),
        ("a.csv", "\ufeff" + CSV.replace("\n", "\r\n") + ",\r\n\r\n"),
        ("a.csv", "My questions, v2\n\n" + CSV.replace("question,answer", " Question, ANSWER ,")),
        ("a.csv", "sep=;\n" + SEMICOLONS),
        ("a.tsv", SEMICOLONS.replace(";", "\t").replace("2\t3", "2;3")),
    ],
)
def test_each_text_format_gives_the_same_rows(name, text, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK", 7)
    Path(name).write_bytes(text.encode())
    Path(f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    assert read(name) == read(f"{name}.gz") == ROWS


def test_another_encoding_is_named_and_then_read():
    Path("a.csv").write_bytes(CSV.encode("cp1252"))
    with pytest.raises(InputError, match=r"not UTF-8 text.*`encoding`"):
        read("a.csv")
    assert read("a.csv", encoding="cp1252") == ROWS


def test_the_decimal_mark_of_a_table_is_as_it_is_said_to_be():
    golds = ["3,5", "1.234,5", "-12.000", "1\xa0234,5", "7", "x, y"]
    Path("a.csv").write_text("question;answer\n" + "".join(f"?;{g}\n" for g in golds), "utf-8")
    by_comma = ["3.5", "1234.5", "-12000", "1234.5", "7", "x, y"]
    assert [row["answer"] for row in read("a.csv", decimal="comma")] == by_comma
    assert [row["answer"] for row in read("a.csv", decimal="point")] == golds


def test_parquet_in_verls_schema_has_its_messages_and_its_ground_truth():
    system, user = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "2 + 2?"}
    truth = {"style": "rule", "ground_truth": "4"}
    rows = [
        {"prompt": p, "reward_model": truth, "extra_info": {"n": 1}}
        for p in ([user], [system, user])
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    assert read("a.parquet", level="extra_info.n") == [
        {"question": "2 + 2?", "answer": "4"},
        {"question": [system, user], "answer": "4"},
    ]
    entry = {"name": "dataset", "settings": {"path": "a.parquet", "instruction": ""}}
    config = {"environments": [entry], "curriculum": "static", "chat": {"system": "Ours."}}
    drawn = gym_core.session({**config, "eval": {"environments": "sorting"}}).draw(2)
    assert sorted([m["content"] for m in each.messages] for each in drawn) == [
        ["Be brief.", "2 + 2?"],
        ["Ours.", "2 + 2?"],
    ]


def test_a_hugging_face_folder_is_read_saved_or_as_on_the_hub(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    table = datasets.Dataset.from_list(ROWS)
    table.save_to_disk("one")
    datasets.DatasetDict(train=table.select([0]), test=table).save_to_disk("two")
    Path("hub/data").mkdir(parents=True)
    table.to_parquet("hub/data/train-00000-of-00001.parquet")
    assert read("one") == read("two", split="test") == read("hub") == ROWS
    with pytest.raises(InputError, match=r"split: should be one of .*train, test"):
        read("two")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "puzzle,gold\n1,2\n", "no column 'question'; the columns are 'puzzle', 'gold'"),
        ("a.csv", CSV + "Why?,\n", "a.csv, line 5: 'answer' is empty"),
        ("a.csv", CSV + "Add 1, 2,3\n", "a.csv, line 5: it has 3 cells, and the header 2"),
        ("a.csv", CSV + '"Open,3\nNext,4\n', "a.csv, line 5: unexpected end of data"),
        ("a.csv", "question,answer,Answer\n1,2,3\n", "two columns have the same name"),
        ("a.csv", SEMICOLONS + "Half of 7?;3,5\n", "line 5: the answer 3,5 may be one number or"),
        ("a.csv", CSV + "Why?,#DIV/0!\n", "line 5: the answer is #DIV/0!"),
        ("a.csv", "question,answer\n", "has no rows"),
        ("a.jsonl", LINES + "\n{'question': 1}\n" + LINES, "a.jsonl, line 4: not JSON"),
        ("a.jsonl", LINES + '{"question": "cut', "a.jsonl, line 3: not JSON"),
        ("a.jsonl", LINES + '{"question": "?"}\n', "line 3: there is no column 'answer'"),
        ("a.jsonl", LINES + '{"question": "?", "answer": NaN}', "line 3: the answer should be"),
        ("a.jsonl", '{"question": "?", "answer": 1, "answer": 2}', "'answer' has two values"),
        ("a.jsonl", '{"question": [{"role": "bot"}], "answer": 1}', "each message needs a `role`"),
        ("a.json", json.dumps([*ROWS, 5]), "line 1, row 3: a row is a JSON object"),
        ("a.parquet", "text", "cannot read"),
        ("a.xlsx", "", "cannot read"),
        ("a.xls", "", "should end in .jsonl"),
    ],
)
def test_a_bad_file_names_its_line_and_the_cause(name, text, message):
    Path(name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read(name)


@pytest.mark.parametrize(
    "written", [(3, 10, 2.5), ("Level 3", "Level 10", "level 2,5"), ("medium", "Hard", "easy")]
)
def test_difficulties_become_levels_by_their_rank(sums, written):
    sums("a", range(3), lambda n: {"hardness": written[n]})
    dataset = gym_core.make("dataset", path="a.jsonl", level="hardness")
    assert [task.level for task, _ in dataset.benchmark()] == [1, 2, 0]


def test_a_path_is_looked_for_beside_the_config(sums, cli):
    Path("work").mkdir()
    entry = sums("work/a", range(9)) | {"id": "a", "settings": {"path": "a.jsonl"}}
    config = {"environments": [entry], "curriculum": "static", "trainer": "simulated"}
    Path("work/config.yaml").write_text(json.dumps(config))
    assert str(Path("work/a.jsonl").resolve()) in cli("train", "work/config.yaml", "--dry-run").out
    Path("work/a.jsonl").unlink()
    assert "environments.0.settings.path: there is no file" in cli("train", "work/config.yaml").err
