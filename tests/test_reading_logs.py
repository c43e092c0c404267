"""Logs and exports that are easily misread, or that are to be refused for the true reason."""

import bz2
import json
import lzma

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ltddm import Events, Forecaster
from ltddm.cli import ltddm as commands
from ltddm.io import LineReader, read_log, read_switches

pytestmark = pytest.mark.filterwarnings("ignore:messages that differ", "ignore:.* has no unit")

HOURS = pd.date_range("2025-05-20 01:00", periods=12, freq="h")
UTC, JOBS = HOURS.tz_localize("UTC"), ["mail", "purge"] * 6


@pytest.fixture
def read(tmp_path):
    def read(text, name="log", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_log(tmp_path / name, **options)

    return read


def lines(form, head=""):
    """Twelve hours, in which `job` takes turns and `k` counts."""
    rows = enumerate(zip(UTC, JOBS, strict=True))
    return head + "".join(
        form.format(t=t, job=job, k=k, unix=t.timestamp(), flag=k % 3 == 0, more=", so" * (k % 3))
        + "\n"
        for k, (t, job) in rows
    )


def events(log):
    return [log.names[k] for k in log.stream], log.on.tolist()


ZEEK = "#separator \\x09\n#path\tconn\n#fields\tts\tuid\tservice\n#types\ttime\tstring\tstring\n"
VIEWER = "Level,Date and Time,Source,Task Category\n"
READ = {  # a line, what is above the first, the name of a job's stream, and the times
    "docker": (
        '{{"log": "{job} took {k} ms\\n", "stream": "stderr", "time": "{t:%FT%T}Z"}}',
        *("", "{} took # ms", UTC),
    ),
    "an outlet": ("{t:%F %T},stdout,{job}", "time,stream,unit\n", "{}", HOURS),
    "logfmt": ('ts={t:%FT%T}Z level=info msg="a=\\"b\\" c" job={job}', "", "{}", UTC),
    "zeek": ("{unix}\tC{k}\t{job}", ZEEK, "{}", UTC),
    "an offset in hours": ("{t:%F %T} -05 [{k}] LOG:  {job}", "", "{}", UTC.shift(5)),
    "one before a colon": ("{t:%F %T} +10:10.0.0.{k}:LOG:  {job}", "", "{}", UTC.shift(-10)),
    "a reading and no offset": ("{t:%F %T} -12 dBm {job}", "", "# dBm {}", HOURS),
    "a prefix of PostgreSQL": ("{t:%F %T} UTC:[local]:a@b:[{k}]:LOG:  {job}", "", "{}", UTC),
    "a comma and a level": ("{t:%F %T}, Warning     {job}", "", "{}", HOURS),
    "a comma in a table": ("{t:%F %T}, {job}", "", "{}", HOURS),
    "compact times": ("{job},{t:%Y%m%dT%H%M}", "job,time\n", "{}", HOURS),
    "compact times in UTC": ("{job},{t:%Y%m%dT%H%M}Z", "job,time\n", "{}", UTC),
    "messages with no title": (
        'Information,{t:%m/%d/%Y %I:%M:%S %p},{job},None,"It ran, at last."',
        *(VIEWER, "{}", HOURS),
    ),
    "half a character": (
        '{{"time": "{t:%FT%T}", "job": "{job}", "\\udcff": "\\udce9 \\ud83d\\ude00 \\\\udce9"}}',
        *("", "{}", HOURS),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", READ)
def test_every_line_is_read_from_a_file_and_as_it_arrives(read, name):
    form, head, stream, times = READ[name]
    expected = list(map(stream.format, JOBS)), times.tolist()
    text = lines(form, head)
    assert events(read(text)) == expected
    reader = LineReader()
    logs = [events(reader.read(line.encode())[0]) for line in text.splitlines(True)]
    assert tuple([x for log in logs for x in log[k]] for k in (0, 1)) == expected


def test_messages_after_a_comma_may_have_commas(read):
    log = read(lines("{t:%F %T}, mail sent{more}"))
    assert log.on.tolist() == HOURS.tolist() and log.names[-1] == "mail sent, so, so"


def test_the_fields_of_a_web_log_may_change(read, monkeypatch):
    text = lines("{t:%F %T} /{job} 200", "#Fields: date time cs-uri-stem sc-status\n")
    text += lines("::1 {t:%F %T} /{job}", "#Date: x\n#Fields: c-ip date time cs-uri-stem\n")
    expected = [f"/{job}" for job in JOBS] * 2, UTC.tolist() * 2
    options = {"stream": "cs-uri-stem", "zone": "Asia/Tokyo"}  # in which to show the times
    assert events(read(text, **options)) == expected
    reader = LineReader(**options)
    reader.read(text[: text.index("::1")].encode())
    assert events(reader.read(text[text.index("::1") :].encode())[0])[1] == UTC.tolist()
    monkeypatch.setattr("ltddm.io.table.chunks.CHUNK", 100)
    assert events(read(text, **options)) == expected
    assert events(read("#Time Format: Local\n" + text))[1] == HOURS.tolist() * 2


ASKED = {  # a line, what is above the first, the question, an answer, and the streams that it gives
    "flags beside names": (
        *("{t:%F %T},{job},{flag},{flag}", "time,what,urgent,paid\n"),
        *("'what' could name streams", {"instants": True}, JOBS),
    ),
    "flags beside activities": (
        *("c{k},{job},{t:%F %T},{flag},{flag}", "Case ID,Activity,Complete Timestamp,A,B\n"),
        *("`instants`", {"instants": True}, JOBS),
    ),
    "messages": (
        *("{t:%F %T},{job}", "time,message\n"),
        *("'message' could name streams", {"stream": "message"}, JOBS),
    ),
    "a start after the time": (
        *("{job},{t:%F %H}:30,{t:%F %R}", "job,timestamp,start_time\n"),
        *("'start_time' may begin a span", {"time": "start_time", "until": "timestamp"}, JOBS),
    ),
    "a year first": (
        *("{t:%y/%m/%d %T} INFO {job}", ""),
        *("the year may be first", {"date_order": "ymd"}, JOBS),
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_a_question_has_an_answer_that_works(read, name):
    form, head, question, answer, streams = ASKED[name]
    with pytest.raises(ValueError, match=question):
        read(lines(form, head))
    assert events(read(lines(form, head), **answer)) == (streams, HOURS.tolist())


def test_the_key_that_sorts_the_rows_is_not_their_time(read):
    days = ["20240301", "20240519", "20240102", "20240220"]
    log = read("".join(f"x {k // 2 + 7} {day}\n" for k, day in enumerate(days)), instants=True)
    assert sorted(log.on) == sorted(pd.to_datetime(days))
    with pytest.raises(ValueError, match="cannot tell which column has the times"):
        read("x 7 1700000500\nx 7 1700000900\nx 8 1700000100\nx 9 1700000700\n", instants=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20250520T010000Z\n", "an iCalendar file"),
        (
            "File: a\n\nStart Date: 05/20/25\nEnd Date: 05/20/25\nSubject: 1\nA:\n 0: 1.5\n",
            "Med-PC",
        ),
        (json.dumps({"ocel:events": {"e": {"ocel:activity": "a"}}}, indent=1), "OCEL"),
        (json.dumps({"events": {"e": {"time": 1}}}, indent=1), "no list of rows"),
        ('[\n {"time": 1},\n {"time"', "neither one whole document"),
        ("trip_id,arrival_time,departure_time,stop_sequence\n1,08:00:00,08:00:00,1\n", "GTFS"),
        ('<?xml version="1.0"?>\n<log>\n</log>\n', "XML"),
        (b"SQLite format 3\0\xff", "an SQLite database"),
        (lzma.compress(b"time\n1\n"), r"compressed.*\.xz"),
        (
            "".join(f"0520 01{k:02} {'word ' * (k % 5)}x\n" for k in range(20)),
            "no table.*`pattern`",
        ),
        (lines("{t:%F %T},it took {k} ms", "time,log\n") + "2025-05-21,it took 0 ms\n", "messages"),
    ],
)
def test_a_refusal_is_true(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("xz", lzma.compress), ("bz2", bz2.compress), ("zst", lambda b: pa.compress(b, "zstd", True))],
)
def test_a_rotated_log_may_be_compressed(read, suffix, pack):
    packed = pack(lines("{t:%F %T} {job}").encode())
    assert events(read(packed, f"log.2.{suffix}")) == (JOBS, HOURS.tolist())
    with pytest.raises(ValueError, match=f"not a valid .{suffix} file"):
        read(packed[:-9], f"log.2.{suffix}")


def test_cells_that_are_no_text_keep_apart():
    frame = pd.DataFrame({"time": [1, 2]})
    for names in ([b"\xff", b"\xfe"], ["\udcff", "\udcfe"]):
        column = pd.Series(names, dtype=object)
        assert len(read_log(frame.assign(stream=column, digest=column)).names) == 2


def test_a_folder_of_parquet_has_the_columns_of_all_its_files(tmp_path, capsys):
    for k, more in enumerate([{}, {"status": ["failed"] * 6}]):
        job = pa.array([JOBS[k]] * 6, pa.large_string())  # polars keeps it in the files too
        (folder := tmp_path / f"job={JOBS[k]}").mkdir()
        pq.write_table(pa.table({"job": job, "time": HOURS[k::2], **more}), folder / "0.parquet")
    found = read_switches(tmp_path).switches()
    assert set(zip(found["stream"], found["state"], strict=True)) == {
        ("mail", None),
        ("purge", "failed"),
    }
    commands.main(["forecast", str(tmp_path), "--format", "json"], standalone_mode=False)
    assert '"failed"' in capsys.readouterr().out


def test_what_was_read_names_the_columns_that_were_not(read):
    log = read(lines("{t:%F %T},{job},x,{k}.5", "time,job,user,size\n"), instants=True)
    assert str(log.schema).endswith("each row an event; not used: 'user', 'size'")


def test_an_exit_among_doors_is_no_exit_code(read):
    assert read("time,entry,exit\n1,1,0\n2,0,1\n3,0,0\n").names == ("entry", "exit")


def test_a_column_of_arrow_keeps_its_zone():
    times = UTC.tz_convert("Asia/Tokyo")
    for column in (pa.array(times), pa.chunked_array([pa.array(times)])):
        assert Events.from_times({"a": column}) == Events.from_times({"a": times})
        (forecaster := Forecaster()).learn_many(JOBS, column)
        assert str(forecaster.latest) == str(times[-1])
