import gzip
import json
import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streamnb.errors import StreamnbError
from streamnb.files import Columns, read_events, source
from streamnb.files.shapes import LINE_BYTES

TABLE = 'id,label,text,amount\na,spam,"win, ""now""\ncafé",1.5\nb,,lunch?,\n'
EVENTS = [
    {"id": "a", "label": "spam", "text": 'win, "now"\ncafé', "features": {"amount": 1.5}},
    {"id": "b", "text": "lunch?", "features": {}},
]


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def numbered(path, **options):
    for batch in read_events(path, Columns(**options)):
        yield from zip(batch.lines, batch.records, strict=True)


def events(path, **options):
    return [json.loads(record) for _, record in numbered(path, **options)]


@pytest.mark.parametrize("chunk", [1, 5, 1 << 20])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_json_lines_pass_through_with_their_numbers(save, monkeypatch, chunk, pack):
    monkeypatch.setattr(source, "BATCH_BYTES", chunk)
    path = save(pack(b'\xef\xbb\xbf{"a": 1}\r\n\r\n  \nbad \xff\n\xef\xbb\xbf{}\n[1]'), "a.jsonl")
    assert list(numbered(path)) == [(1, b'{"a": 1}'), (4, b"bad \xff"), (5, b"{}"), (6, b"[1]")]


@pytest.mark.parametrize(("name", "head", "line"), [("a.jsonl", "", "{}\n"), ("a.csv", "text\n", "hi\n")])
def test_batches_are_bounded_and_progress_reaches_the_end(save, name, head, line):
    path, seen = save(head + line * 250_000, name), []
    assert [len(batch.records) for batch in read_events(path, Columns(), seen.append)] == [100_000, 100_000, 50_000]
    assert seen[-1] == path.stat().st_size


def test_a_huge_line_is_cut_and_never_held_whole(save):
    path = save(gzip.compress(b"{}\n" + b"x" * (8 * LINE_BYTES) + b"\n{}\n", 1), "a.jsonl.gz")
    tracemalloc.start()
    sizes = [(line, len(record)) for line, record in numbered(path)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [(1, 2), (2, LINE_BYTES + 1), (3, 2)]
    assert peak < 4 * LINE_BYTES


@pytest.mark.parametrize(("head", "line"), [(b"", b'{"text":"hi"}\n'), (b"text\n", b"hi\n")])
def test_standard_input_answers_each_line_at_once(monkeypatch, head, line):
    out, into = os.pipe()
    with open(out) as stdin, ThreadPoolExecutor(1) as pool, open(into, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_events(Path("-"), Columns())
        pipe.write(head)
        for _ in range(3):
            pipe.write(line)
            assert pool.submit(next, batches).result(30).records == [b'{"text":"hi"}']


def test_json_fields_are_renamed(save):
    path = save('{"label": 0, "y": "spam", "body": "hi", "n": 1e999}\nbad\n', "a.jsonl")
    records = [record for _, record in numbered(path, label="y", text="body")]
    assert records == [b'{"label":"spam","n":1e999,"text":"hi"}', b"bad"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", TABLE, {}),
        ("a.txt", TABLE.rstrip(), {}),
        ("a.CSV.gz", gzip.compress(TABLE.encode(), mtime=0), {}),
        ("a.csv", "\ufeff" + TABLE.replace("\n", "\r\n"), {}),
        ("a.csv", TABLE.replace("\n", "\r"), {}),
        ("a.csv", "\n,,,\n" + TABLE.replace("\nb", "\n\n , ,,\nid,label,text,amount\nb"), {}),
        ("a.csv", TABLE.replace(",", ";").replace("win;", "win,"), {}),
        ("a.csv", "sep=;\n" + TABLE.replace(",", ";").replace("win;", "win,").replace(".", ","), {"decimal": ","}),
        ("a.tsv", TABLE.replace(",", "\t").replace("win\t", "win,"), {}),
        ("a.csv", TABLE.replace("id,label,text", "ID, Label ,TEXT"), {}),
        ("a.csv", TABLE.replace("id,label,text", "key,y,body"), {"id": "key", "label": "Y", "text": "body"}),
        ("a.csv", "," + TABLE.replace("\na,", "\n0,a,").replace("\nb,", "\n1,b,"), {}),
        ("a.csv", TABLE.encode("utf-16"), {"encoding": "utf-16"}),
        ("a.csv", TABLE.encode("cp1252"), {"encoding": "cp1252"}),
    ],
)
def test_tables_as_people_save_them(save, name, content, options):
    assert events(save(content, name), **options) == EVENTS


def test_rows_know_their_first_line(save):
    assert [line for line, _ in numbered(save("\n" + TABLE))] == [3, 5]


def test_long_cells_bare_quotes_and_feedback(save):
    assert events(save("text\n" + "x" * 2_000_000)) == [{"text": "x" * 2_000_000}]
    assert events(save('text\n"Hi" he said', "a.tsv"), quotes=False) == [{"text": '"Hi" he said'}]
    assert events(save("id,label,by\n007,TRUE,ann")) == [{"id": "007", "label": "true", "by": "ann"}]
    assert events(save("class\n3"), label="") == [{"features": {"class": 3}}]


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        *[(cell, None, cell) for cell in ("00123", "1234567890123456", "DE", "NA", "1e999", "1_000", "1,2,3", "1.2.3")],
        *[(cell, None, None) for cell in ("", " ", "NaN", "#DIV/0!")],
        *[(cell, None, -12.5) for cell in ("-12.5", "−12.5", "(12.50)", "12.5-", "-$12.50", "-1.25e1", "-１２.５")],
        ("0", None, 0),
        ("50%", None, 0.5),
        ("TRUE", None, True),
        ("false", None, False),
        ("1,234.5", ".", 1234.5),
        ("1,234.5", None, 1234.5),
        ("1.234,5 €", ",", 1234.5),
        ("1.234", ",", 1234),
    ],
)
def test_cells(save, cell, decimal, value):
    [event] = events(save(f"label;x\na;{cell}\n"), decimal=decimal)
    assert repr(event["features"].get("x")) == repr(value)


@pytest.mark.parametrize(
    ("name", "content", "options", "delivered", "message"),
    [
        ("a.csv", "label;x\na;1\nb;1,5\n", {}, 1, "a.csv, line 3: '1,5' in column 'x'.*--decimal"),
        ("a.csv", "label,x\na,1\nb,1,2\n", {}, 1, "line 3: the row 'b' has 3 cells"),
        ("a.csv", "label,x\na,1\nb\n", {}, 1, "line 3: the row 'b' has 1 cell"),
        ("a.csv", "label,x,\na,1,\nb,1,2\n", {}, 1, "line 3: '2' is in column 3, which has no name"),
        ("a.csv", 'text\na\n"b\nc\n', {}, 1, "line 3: a quoted cell.*--no-quotes"),
        ("a.csv", b"text\na\ncaf\xe9\n", {}, 1, "line 3: byte 0xe9 is not UTF-8.*--encoding"),
        ("a.csv", b"text\na\ncaf\xe9\n", {"encoding": "ascii"}, 1, "line 3: this is not ascii"),
        ("a.csv", "text\na\n".encode("utf-16"), {}, 0, "--encoding utf-16"),
        ("a.csv", "label,x\n", {"text": "body"}, 0, "no column is called 'body'.*'label', 'x'"),
        ("a.csv", "label,x,x\n", {}, 0, "2 columns called 'x'"),
        ("a.csv", "label,Label\n", {}, 0, "2 columns called 'label'"),
        ("a.csv", "Class,text\n", {}, 0, "--label-column 'Class'"),
        ("a.csv", "label,message\n", {}, 0, "--text-column 'message'"),
        ("a.csv", "5.1,3.5,setosa\n", {}, 0, "'5.1' looks like data"),
        ("a.tsv", "ham\tsee you\n", {}, 0, "'ham' looks like data"),
        ("a.xlsx", b"PK\x03\x04", {}, 0, "workbook"),
        ("a.json", '[{"text": "a"}]', {}, 0, "line 1: this is one JSON document"),
        ("a.json", '{\n  "text": "a"\n}', {}, 0, "line 1: this is one JSON document"),
        ("a.jsonl", '{"text": "a"}', {"label": "y"}, 1, "field 'y'.*--label-column"),
        ("a.jsonl.gz", gzip.compress(b"{}\n{}\n{", mtime=0)[:-8], {}, 2, "cut short"),
        ("a.csv.gz", gzip.compress(b"text\na\nb", mtime=0)[:-8], {}, 1, "cut short"),
    ],
)
def test_a_fault_is_named_after_the_rows_before_it(save, name, content, options, delivered, message):
    rows = numbered(save(content, name), **options)
    for _ in range(delivered):
        next(rows)
    with pytest.raises(StreamnbError, match=message):
        next(rows)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_an_empty_file_has_no_events(save, name):
    assert events(save("", name)) == events(save("\n \n", name)) == []


def test_a_missing_file(tmp_path):
    with pytest.raises(StreamnbError, match="No such file"):
        events(tmp_path / "absent")


@pytest.mark.parametrize("option", ["format", "delimiter", "encoding", "decimal"])
def test_a_bad_option(option):
    with pytest.raises(StreamnbError, match=f"--{option} '?wrong"):
        Columns(**{option: "wrong"})
