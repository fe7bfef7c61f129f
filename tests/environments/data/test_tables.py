"""Files as people keep them give the same rows, or a message that names the cause."""

import gzip
import json
from datetime import date, time
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pyarrow.parquet
import pytest

import gym_core
from gym_core import InputError
from gym_core_families import tables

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
        ("a.csv", CSV + "-,-\nTotal:,1004\n"),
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


def answers_of(text, name="a.csv", **settings):
    Path(name).write_text(text, "utf-8")
    return [row["answer"] for row in read(name, **settings)]


def test_a_decimal_comma_is_read_beside_a_unit_and_not_in_a_list():
    golds = ["12,5%", "3,5 kg", "3,142", "x = -0,5", "1,5 m^2", "1,2,3", "(1,2)", "1,5, 2,5"]
    text = "question;answer\n" + "".join(f"?;{gold}\n" for gold in golds)
    by_comma = ["12.5%", "3.5 kg", "3.142", "x = -0.5", "1.5 m^2", "1,2,3", "(1,2)", "1.5, 2.5"]
    assert answers_of(text, decimal="comma") == by_comma


@pytest.mark.parametrize("gold", ["12,5%", "3,5 kg", "3,142", "1.250", "1.234,5 €"])
def test_a_number_that_a_semicolon_table_leaves_in_doubt_is_refused(gold):
    with pytest.raises(InputError, match=r"line 3: the answer .* may be .*set `decimal`"):
        answers_of(f"question;answer\n?;7\n?;{gold}\n" + "?;7\n" * 99)


def test_the_separator_or_another_gold_settles_what_a_comma_is():
    assert answers_of('question,answer\n?,"3,142"\n') == ["3,142"]
    for other in ("2.5", "0.125", "1,000,000"):
        assert answers_of(f"question;answer\n?;3,142\n?;{other}\n") == ["3,142", other]


@pytest.mark.parametrize(
    "questions",
    [
        ['"Open', "Next?", 'How long is 5"'],
        ['"Tin" means what?', "Next?"],
        ['"Open', "Next?", '"Again', "Last?"],
    ],
)
def test_a_stray_quote_in_a_tsv_is_text(questions):
    rows = [{"question": text, "answer": str(n)} for n, text in enumerate(questions)]
    lines = "".join(f"{row['question']}\t{row['answer']}\n" for row in rows)
    Path("a.tsv").write_text(f"question\tanswer\n{lines}")
    assert read("a.tsv") == rows


def test_a_quoted_cell_of_a_tsv_keeps_its_lines_and_tabs():
    assert answers_of('question\tanswer\n?\t"if x:\n\ty"\n', "a.tsv") == ["if x:\n\ty"]


def test_a_workbook_gives_its_cells_as_they_are_seen():
    book = openpyxl.Workbook()
    book.active.append(["Answer", "the questions on the next sheet"])
    sheet = book.create_sheet("Quiz")
    golds = [4, 0.1 + 0.2, 3.142, 0.03125, date(2024, 1, 5), time(7, 45), "3,5", True]
    for row in (["My quiz"], [], ["Question", "Answer"], *(["?", g] for g in golds), ["Total", 9]):
        sheet.append(row)
    sheet["B7"].number_format = "0.0%"
    book.save("a.xlsx")
    seen = ["4", "0.3", "3.142", "3.125%", "2024-01-05", "07:45", "3.5", "True"]
    assert [row["answer"] for row in read("a.xlsx", decimal="comma")] == seen
    sheet["B5"] = "=1/0"
    book.save("a.xlsx")
    with pytest.raises(InputError, match=r"a\.xlsx, row 5: 'Answer' is empty"):
        read("a.xlsx", decimal="comma")


def test_a_workbook_with_a_table_of_texts_as_excel_saves_it():
    book = openpyxl.Workbook()
    for row in ([0, 1], [2, 3], [3, 2]):
        book.active.append(row)
    book.save("numbers.xlsx")
    texts = ["<t>question</t>", "<t>answer</t>", "<t>é_x000D_\nb</t>"]
    texts.append("<r><t>in two</t></r><r><rPr><b/></rPr><t> styles</t></r>")
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/texts.xml" ContentType="{kind}"/><Override'
    with ZipFile("numbers.xlsx") as source, ZipFile("a.xlsx", "w") as saved:
        for name in source.namelist():
            part = source.read(name).decode().replace('t="n"', 't="s"')
            saved.writestr(name, part.replace("<Override", listed, 1))
        saved.writestr(
            "xl/texts.xml", f'<sst xmlns="{space}"><si>{"</si><si>".join(texts)}</si></sst>'
        )
    assert [[*row.values()] for row in read("a.xlsx")] == [
        ["é\nb", "in two styles"],
        ["in two styles", "é\nb"],
    ]


def test_test_rows_are_never_mixed_in_unasked():
    splits = {"train": ROWS[:1], "Test": ROWS[1:]}
    marked = [row | {"Split": split} for split, rows in splits.items() for row in rows]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, marked)))
    Path("a.json").write_text(json.dumps(splits))
    book = openpyxl.Workbook()
    for split, (row,) in splits.items():
        (sheet := book.create_sheet(split)).append([*row])
        sheet.append([*row.values()])
    book.save("a.xlsx")
    for name in ("a.jsonl", "a.json", "a.xlsx"):
        assert [read(name, split=s) for s in ("train", "test", "all")] == [*splits.values(), ROWS]
        for split in (None, "dev"):
            with pytest.raises(InputError, match=r"split: should be one of .*: train, test"):
                read(name, split=split)
    Path("test.jsonl").write_text(LINES)
    assert read("test.jsonl", split="test") == ROWS
    with pytest.raises(InputError, match="has no column `split`"):
        read("test.jsonl", split="train")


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


@pytest.mark.full
def test_a_hugging_face_folder_is_read_saved_or_as_on_the_hub(monkeypatch, tmp_path):
    import datasets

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
        ("a.csv", CSV + "3 - 10?,(7)\n", r"line 5: the answer \(7\) may be negative"),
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
    assert (
        str(Path("work/a.jsonl").resolve())
        in cli("train", "work/config.yaml", "--dry-run", "--json").out
    )
    Path("work/a.jsonl").unlink()
    assert "environments.0.settings.path: there is no file" in cli("train", "work/config.yaml").err
