"""A log that arrives a line at a time."""

import pandas as pd
import pytest

from ltddm.io import LineReader, read_switches

pytestmark = pytest.mark.filterwarnings("ignore:waiting for more", "ignore:.*above the table")

NINE = pd.Timestamp("2025-01-06 09:00")


def watch(text, reader=None, **options):
    """The events, and the numbers of the lines that were skipped."""
    reader = reader or LineReader(**options)
    lines = (text if isinstance(text, bytes) else text.encode()).splitlines(keepends=True)
    batches = [*map(reader.read, lines), reader.close()]
    events = [row for log, _ in batches for row in rows(log)]
    return events, [number for _, skipped in batches for number, _ in skipped]


def rows(log):
    return list(log.switches().itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("a,5", ("a", 5, None)),
        ("007,5.5\r", ("007", 5.5, None)),
        ("5;a", ("a", 5, None)),
        ("17,1700000000", ("17", 1.7e9, None)),
        ('"a, b", 5, ON', ("a, b", 5, "on")),
        ("a\t5\toff", ("a", 5, "off")),
        ("a 1 on", ("a", 1, "on")),
        ('5" pipe,7', ('5" pipe', 7, None)),
        ("a,0", ("a", 0, None)),
        ("a,5,1", ("a", 5, "on")),
        ("50", ("events", 50, None)),
        ("a 2025-01-06 09:00:00", ("a", NINE, None)),
        ("2025-01-06T09:00 17 stop", ("17", NINE, "off")),
        ("time job\n2025-01-06 09:00:00 a", ("a", NINE, None)),
        ('{"stream": "a", "time": 5, "state": "on"}', ("a", 5, "on")),
        ('{"stream": "a", "time": 5, "state": false}', ("a", 5, "off")),
        ('{"Job": "a", "ts": "2025-01-06T09:00", "took": 3}', ("a", NINE, None)),
        ("time,event,job\n5,start,a", ("a", 5, "on")),
        ("time,job,status\n5,a,end", ("a", 5, "off")),
        ("time,job,status\n5,a,failed", ("a", 5, "failed")),
        ("a,5,error", ("a", 5, "failed")),
        ("2025-01-06 09:00:00 ERROR backup failed", ("backup", NINE, "failed")),
        ("\ufeffTimestamp,Note,Job name\n5,x,a", ("a", 5, None)),
        ("job,start,end\na,5,", ("a", 5, "on")),
    ],
)
def test_the_very_first_line_is_read(text, event):
    assert rows(LineReader().read(f"{text}\n".encode())[0]) == [event]


JUNK = [
    *(b"a", b"7", b"error 42", b"a,", b",5", b"a,nan", b"a,inf", b"a,5,maybe", b"a,5,on,x", b"{"),
    *(b"\xff,5", b"a,time", b'{"time": 5, "x": 1}', b'"a,5', b"a" * 99999 + b",5", b"a,9999-01-01"),
]


@pytest.mark.parametrize("line", JUNK, ids=lambda line: repr(line[:20]))
def test_forecast_and_watch_skip_the_same_junk(tmp_path, line):
    text, expected = b"a,10\na,20\n" + line + b"\na,30\n", [("a", t, None) for t in (10, 20, 30)]
    assert watch(text) == (expected, [3])
    (tmp_path / "log").write_bytes(text)
    with pytest.warns(UserWarning, match="line 3"):
        assert rows(read_switches(tmp_path / "log")) == expected


@pytest.mark.parametrize(
    "line", ["{", "[1", '{"time": 5}', '{"stream": [], "time": 5}', '{"a":' * 9999]
)
def test_junk_among_json(line):
    good = '{"stream": "a", "time": 5}\n'
    assert watch(f"{good}{good}{line}\n{good}") == ([("a", 5, None)] * 3, [3])


IIS = """#Software: Microsoft Internet Information Services 10.0
#Version: 1.0
#Date: 2025-01-06 09:00:00
#Fields: date time s-ip cs-method cs-uri-stem sc-status sc-win32-status time-taken
2025-01-06 09:00:00 10.0.0.1 GET /a 200 0 15
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "options", "stream"),
    [
        (IIS * 2, {}, "events"),  # the server writes its header again whenever it starts
        (IIS * 2, {"stream": "cs-uri-stem"}, "/a"),
        ("# Logger 3\n# job,time\n" + f"a,{NINE}\n" * 2, {}, "a"),
        ('"Job 1\nname","Time of\nrun 2\n(UTC)"\n' + f"a,{NINE}\n" * 2, {}, "a"),
        ("# line 7\n" * 30 + "job,time\n" + f"a,{NINE}\n" * 2, {}, "a"),
        (f"#ops,{NINE}\n" * 2, {}, "#ops"),
    ],
)
def test_a_header_of_several_lines_is_awaited(tmp_path, text, options, stream):
    (tmp_path / "log").write_text(text)
    expected = [(stream, NINE.tz_localize("UTC" if IIS in text else None), None)] * 2
    assert rows(read_switches(tmp_path / "log", **options)) == expected
    assert watch(text, **options) == (expected, [])


def test_a_column_that_began_as_states_may_turn_out_to_be_measured():
    text = "t,a,b\n" + "".join(f"{t},7,{80 if t == 300 else 0}\n" for t in range(302))
    reader = LineReader(value=["a", "b"], threshold=30)
    reader.read(text[: text.index("300,")].encode())
    assert watch(text[text.index("300,") :], reader) == ([("b", 300, "on"), ("b", 301, "off")], [])


def test_a_banner_may_come_first():
    assert watch("Starting up\na,5\na,9\n")[0] == [("a", 5, None), ("a", 9, None)]


@pytest.mark.parametrize("text", ["hello\nworld\nagain\n", "job,time\na,soon\n"])
def test_a_log_in_which_nothing_can_be_read_is_an_error(text):
    with pytest.raises(ValueError):
        watch(text)
    assert watch("") == watch("job,time\n") == ([], [])


def test_a_log_that_stays_unreadable_is_an_error_before_its_end():
    with pytest.raises(ValueError, match="no line could be read: line 2"):
        LineReader().read(b"job,time\n" + b"a,soon\n" * 11)


def test_a_live_log_asks_as_a_file_does():
    with pytest.raises(ValueError, match="`date_order`"):
        watch("job,time\na,03/04/2025\na,04/04/2025\n")
    with pytest.raises(ValueError, match="`threshold`"):
        watch("time,flow\n" + "".join(f"{t},{t % 7}.5\n" for t in range(10, 99)))


def test_states_may_begin_late():
    text = "".join(f"a,{t}\n" for t in range(2, 600)) + "b,600,on\nb,601,\nb,602,on\nb,603,failed\n"
    events, skipped = watch(text)
    assert (events[-3:], skipped) == (
        [("b", 600, "on"), ("b", 602, "on"), ("b", 603, "failed")],
        [600],
    )


def test_a_state_is_not_mentioned_until_there_is_one():
    for line, shape in (("a,5", "each row an event"), ("a,5,on", "states from column 3")):
        watch(line, reader := LineReader())
        assert str(reader.schema) == f"time column 2 (numbers), stream column 1, {shape}"


def test_a_failed_instant_does_not_give_its_stream_states():
    events, _ = watch("job,t,state,result\nb,1,on,\nb,2,off,\na,3,,failed\na,4,,ok\n")
    assert events[2:] == [("a", 3, "failed"), ("a", 4, None)]


def test_names_that_look_alike_are_reported():
    with pytest.warns(UserWarning, match="'sync' and 'Sync' look alike"):
        watch("sync,5\nsync,7\nSync,9\n")


def test_of_samples_only_the_changes_count():
    events, _ = watch("t,watts\n1,80\n2,70\n3,5\n4,6\n5,90\n", threshold=30)
    assert events == [("watts", 3, "off"), ("watts", 5, "on")]


def test_the_sum_of_intervals_and_the_year_carry_on():
    assert [t for _, t, _ in watch("gap\n5\n7\n4\n", intervals=True)[0]] == [5, 12, 16]
    events, _ = watch("Dec 31 23:00:00 h a: b\nJan  1 01:00:00 h a: b\n", year=2024)
    assert [t.year for _, t, _ in events] == [2024, 2025]


@pytest.mark.parametrize("every", ["15min", "1h"])
def test_the_repeated_hour_carries_on(every):
    times = pd.date_range("2025-11-02 03:00Z", "2025-11-02 09:00Z", freq=every)
    text = "".join(f"a,{t:%FT%T}\n" for t in times.tz_convert("America/Chicago"))
    assert [t for _, t, _ in watch(text, zone="America/Chicago")[0]] == times.tolist()


def test_chunks_may_end_anywhere():
    content, reader = "job,time\r\né,5\r\né,9\r\n".encode("utf-16"), LineReader()
    events = [row for byte in content for row in rows(reader.read(bytes([byte]))[0])]
    assert events == [("é", 5, None), ("é", 9, None)]


def test_a_saved_schema_reads_on_below_the_header():
    watch("host,time,job\nx,13/01/2025,a\n", first := LineReader())
    events, _ = watch("y,01/02/2025,b\n", LineReader(first.schema))
    assert events == [("b", pd.Timestamp("2025-02-01"), None)]
