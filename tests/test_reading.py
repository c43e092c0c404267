"""Tables as people have them."""

import gzip
import json
import re
import subprocess
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltddm
from ltddm import Events
from ltddm.io import LineReader, Schema, read_log, read_switches

pytestmark = pytest.mark.filterwarnings("ignore:.*do not fit the log")

AT = pd.to_datetime(["2025-03-04 09:05:00", "2025-03-14 13:00:30", "2025-04-02 00:00:00"])
NUMBERS = [0.5, 12.25, 1040.0]
MINUTES = pd.Timedelta("20min")
SPANS = Events.from_spans({"007": [(1, 4), (9, 12.5)], "NA": [(2, 6)]})
CHANGES = [(1, "007", 1), (2, "NA", 1), (4, "007", 0), (6, "NA", 0), (9, "007", 1), (12, "007", 0)]


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ltddm.read(tmp_path / name, **options)

    return read


def rows(events):
    return [tuple(row) for row in events.to_frame().itertuples(index=False)]


def onsets(events):
    return [row[:2] for row in rows(events)]


SHAPES = {
    "times": ({"time": NUMBERS}, {}, Events.from_times({"events": NUMBERS})),
    "streams": (
        {"job": ["007", "NA", "007"], "timestamp": AT},
        {},
        Events.from_times({"007": AT[::2], "NA": AT[1:2]}),
    ),
    "spans": ({"stream": ["007", "NA", "007"], "start": [1, 2, 9], "end": [4, 6, 12.5]}, {}, SPANS),
    "dated spans": (
        {"Machine": "a", "Start Time": AT, "End Time": AT + MINUTES},
        {},
        Events.from_spans({"a": list(zip(AT, AT + MINUTES, strict=True))}),
    ),
    "durations": (
        {"onset": [1, 2, 9], "duration": [3, 4, 3.5], "trial_type": ["007", "NA", "007"]},
        {},
        SPANS,
    ),
    "states": (
        {"time": [0, 0.5, 1, 1.5, 2], "State": ["OFF", "ON", "ON", "OFF", "ON"]},
        {},
        Events.from_spans({"state": [(0.5, 1.5), (2, 2.5)]}, 0.5, start=0),
    ),
    "measurement": (
        {"time": [0, 2, 4, 6, 8], "watts": [1.5, 80.25, 30, 31, 40]},
        {"threshold": 30},
        Events.from_spans({"watts": [(2, 4), (6, 10)]}, 2, start=0),
    ),
    "wide": (
        {"date": pd.date_range("2025-03-12", periods=3), "open": [0, 1, 1], "stop": [1, 0, 0]},
        {},
        Events.from_spans(
            {"open": [("2025-03-13", "2025-03-15")], "stop": [("2025-03-12", "2025-03-13")]}, "1D"
        ),
    ),
}
WRITERS = {
    "a.csv": lambda f, p: f.to_csv(p, index=False),
    "index.csv": lambda f, p: f.to_csv(p),
    "shuffled.csv": lambda f, p: f.set_axis(f.index * 7 % 11).to_csv(p),
    "german.CSV": lambda f, p: f.to_csv(
        p, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S", index=False, encoding="utf-8-sig"
    ),
    "newest.csv": lambda f, p: f[::-1].to_csv(p, index=False, quoting=1, lineterminator="\r\n"),
    "titled.csv": lambda f, p: p.write_text(
        "Plant 4, hall B\n\n" + f.to_csv(index=False).replace("\n", "\n\n")
    ),
    "joined.csv": lambda f, p: p.write_text(f[:2].to_csv(index=False) + f[2:].to_csv(index=False)),
    "a.tsv": lambda f, p: f.to_csv(p, sep="\t", index=False),
    "a.csv.gz": lambda f, p: p.write_bytes(gzip.compress(f.to_csv(index=False).encode())),
    "a.parquet": lambda f, p: f.to_parquet(p),
    "a.jsonl": lambda f, p: f.to_json(p, orient="records", lines=True, date_format="iso"),
    "a.json": lambda f, p: f.to_json(p, orient="records", date_format="iso", indent=1),
    "a.xlsx": lambda f, p: f.to_excel(p, index=False),
    "offset.xlsx": lambda f, p: f.to_excel(p, startrow=2, startcol=1, index=False),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", WRITERS)
def test_every_shape_in_every_format(tmp_path, shape, name):
    columns, options, expected = SHAPES[shape]
    WRITERS[name](pd.DataFrame(columns), tmp_path / name)
    assert ltddm.read(tmp_path / name, **options) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_frames(shape):
    columns, options, expected = SHAPES[shape]
    frame = pd.DataFrame(columns)
    before = frame.copy()
    indexed = frame.set_index(frame.columns[0])
    for form in (frame, indexed, frame.convert_dtypes(), frame.astype("category")):
        assert Events.from_frame(form, **options) == expected
    assert Events.from_frame(frame.convert_dtypes(dtype_backend="pyarrow"), **options) == expected
    assert frame.equals(before)
    assert rows(Events.from_frame(expected.to_frame())) == rows(expected)


def test_npy(tmp_path):
    def read(array, **options):
        np.save(tmp_path / "a.npy", array)
        return ltddm.read(tmp_path / "a.npy", **options)

    y = np.array([[0, 1], [1, 1], [0, 0], [1, 0]])
    for array in (y, y.astype(bool), y.astype(">f4"), y[:, 0], y[:2]):
        assert read(array) == Events.from_array(array)
    assert read(y, rate=4).end == 1
    assert read(NUMBERS) == Events.from_times({"events": NUMBERS})
    assert read(AT.to_numpy()) == Events.from_times({"events": AT})
    assert rows(read([[1, 4], [9, 12]], time=1, until=2)) == [("events", 1, 4), ("events", 9, 12)]
    assert read([0.1, 7, 8, 0.3], threshold=1) == Events.from_array([0, 1, 1, 0])
    with pytest.raises(ValueError, match="which column has the times"):
        read([0, 2, 1, 0, 3])
    with pytest.raises(ValueError, match=r"not a valid \.npy"):
        read(np.array([{}], object))


SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%m/%d/%y, %I:%M:%S\u202f%p",
    "%d.%m.%y %H:%M:%S",
    "%d-%b-%Y %H:%M:%S",
    "%d %B %Y %H:%M:%S",
    "%A, %B %d, %Y at %I:%M:%S %p",
    "%a %b %d %H:%M:%S %Y",
    "%Y-%m-%d %H:%M:%S,000",
    "%Y年%m月%d日 %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%Y%m%d %H:%M:%S",
    "%Y%m%dT%H%M%S",
    "%Y-%m-%d_%H-%M-%S",
    "%Y-%m-%d-%H.%M.%S",
    "[%d/%b/%Y:%H:%M:%S]",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_dates(read, spelling):
    text = "".join(f'a,"{time:{spelling}}"\n' for time in AT)
    assert read("stream,time\n" + text) == Events.from_times({"a": AT})


def test_zones(read):
    paris = AT.tz_localize("Europe/Paris")
    expected = Events.from_times({"events": paris})
    for spelling in ("%Y-%m-%d %H:%M:%S%z", "%a, %d %b %Y %H:%M:%S %z"):
        assert read("time\n" + "\n".join(paris.strftime(spelling))) == expected
    assert read("\n".join(paris.tz_convert("UTC").strftime("%Y-%m-%d %H:%M:%S UTC"))) == expected
    assert read("\n".join(AT.astype(str)), zone="Europe/Paris") == expected
    assert read("\n".join(f"{t.timestamp():.0f}" for t in paris), time_format="unix") == expected
    text = "\n".join(paris.strftime("%a %b %d %H:%M:%S %Z %Y"))
    assert read(text, zone="Europe/Paris") == expected
    assert read(text, zone="Europe/Paris", start="2025-03-01").start.hour == 0
    with pytest.raises(ValueError, match="give the `zone`"):
        read(text)


def log(header, line, on, off):
    """The same ON/OFF log as some program would write it."""
    lines = [
        line.format(t=AT[0] + pd.Timedelta(t, "min"), name=name, state=on if state else off, k=k)
        for k, (t, name, state) in enumerate(CHANGES)
    ]
    return "\n".join([header, *lines]).lstrip("\n") + "\n"


STATE_LOGS = [
    log("entity_id,state,last_changed", "{name},{state},{t:%FT%T}.000", "on", "off"),
    log("TagName;DateTime;Value;Quality", "{name};{t:%F %T};{state};Good", "1", "0"),
    log("Datum;Uhrzeit;Anlage;Zustand", "{t:%F;%T};{name};{state}", "EIN", "AUS"),
    log("Date,Time,Unit,Status", "{t:%F} 00:00:00,{t:%T},{name},{state}", "Running", "Idle"),
    log("date,time,device,is_on", "45720,{t:%H:%M},{name},{state}", "TRUE", "FALSE"),
    log("id,logged_at,device,event", "{k},{t},{name},{state}", "start", "stop"),
    log("sensor,when,action,user", "{name},{t},{state},ann", "Opened", "Closed"),
    log("year,month,day,hour,minute,name,on", "2025,3,4,9,{t.minute},{name},{state}", 1, 0),
    log("date time name state", "{t} {name}   {state}", "ON", "OFF"),
    log("| time | device | state |\n|---|:--|--:|", "| {t} | {name} | {state} |", "on", "off"),
    log("sep=;\ntime;name;state\n[UTC];;", "{t};{name};{state}", "1,0", "0,0"),
    log("# Logger 3\n# time,name,state", "{t},{name},{state},", "up", "down"),
    log(
        "#datatype,string,long,dateTime,dateTime,dateTime,double,string\n"
        ",result,table,_start,_stop,_time,_value,host",
        ",,0,2025-03-01,2025-04-01,{t},{state},{name}",
        1,
        0,
    ),
]


@pytest.mark.parametrize("text", STATE_LOGS)
def test_logs_of_states(read, text):
    spans = [("007", 1, 4), ("NA", 2, 6), ("007", 9, 12)]
    minute = pd.Timedelta(1, "min")
    assert rows(read(text)) == [(s, AT[0] + a * minute, AT[0] + b * minute) for s, a, b in spans]


SMALL = [
    ("0.5\n12.25\n", {}, [("events", 0.5), ("events", 12.25)]),
    ("Beats\n0,5\n12,25\n", {}, [("events", 0.5), ("events", 12.25)]),
    ("0,5\n12,25\n", {"decimal": ","}, [("events", 0.5), ("events", 12.25)]),
    ("10:00:00 a  ON\n10:00:09 a  OFF\n", {}, [("a", 36000)]),
    ("stream,time\nNA,5\nNone,7\n", {}, [("NA", 5), ("None", 7)]),
    ("machine,time\nNA,5\n", {}, [("NA", 5)]),
    ("pump,time\n007,5\n012,7\n", {}, [("007", 5), ("012", 7)]),
    ("stream,time\n2025-03-01,5\n", {}, [("2025-03-01", 5)]),
    ("pump,on,off\n3,5,9\n4,7,12\n3,20,25\n", {}, [("3", 5), ("4", 7), ("3", 20)]),
    ("stream,start,end\na,0,1\nb,0,1\nc,1,1\n", {}, [("a", 0), ("b", 0), ("c", 1)]),
    ("start,stop\n1,0\n0,0\n0,1\n", {}, [("start", 0), ("stop", 2)]),
    ("time,close,high\n0,1,0\n1,0,1\n", {}, [("close", 0), ("high", 1)]),
    ("time,signal\n0,5\n1,70\n2,9\n", {"threshold": 30}, [("signal", 1)]),
    ("time,state,host up\n0,1,\n1,0,\n2,1,Logged\n", {}, [("state", 0), ("state", 2)]),
    ("VarName;t;VarValue;Validity\nM1;4;1;1\nM1;9;0;1\n", {}, [("M1", 4)]),
    ('May 2025\ntime\n0,5\n""\n2,25\n', {}, [("events", 0.5), ("events", 2.25)]),
    ("time\n0\n1\n", {}, [("events", 0), ("events", 1)]),
    ("time\n7\n", {}, [("events", 7)]),
    ("b,7\nb,9\na,2\n", {}, [("a", 2), ("b", 7), ("b", 9)]),
    ('name,t\na,"1,234.5"\nb,7\n', {}, [("b", 7), ("a", 1234.5)]),
    ("name;t\na;1.234,5\nb;7\n", {}, [("b", 7), ("a", 1234.5)]),
    ("# time unit\n1.5e+00 3\n2.0e+00 4\n", {}, [("3", 1.5), ("4", 2)]),
    ("time\n01:02.5\n01:04.0\n", {}, [("events", 62.5), ("events", 64)]),
    ("time\n0 days 23:00:00\n1 days 00:00:01\n", {}, [("events", 82800), ("events", 86401)]),
    ("stream,time\n0,1.5\n1,2\n", {}, [("0", 1.5), ("1", 2)]),
    ("stream,time\non,1\nnull,2\n1.0,3\n", {}, [("on", 1), ("null", 2), ("1.0", 3)]),
    ('stream,time\n"a,""b""\nc",1\n', {}, [('a,"b"\nc', 1)]),
    ("job,time,status\na,1,ok\nb,2,failed\n", {}, [("a", 1), ("b", 2)]),
    ("job,time,ok\na,1,true\na,3,false\n", {"instants": True}, [("a", 1), ("a", 3)]),
    ("x,y,t\na,b,1\na,c,2\n", {"stream": ["X", 2]}, [("a/b", 1), ("a/c", 2)]),
    ("job,t,site\na,1,x\nb,2,y\n", {"where": {"site": "y"}}, [("b", 2)]),
    ("job,t\na,1\nb,2\n", {"where": {"job": "b"}}, [("b", 2)]),
    ("name,id,t\na,4,1\nb,5,2\n", {"instants": True}, [("a", 1), ("b", 2)]),
    ("t,mode\n1,heat\n2,fault\n5,heat\n", {"on": "heat"}, [("mode", 1), ("mode", 5)]),
    ("a,b\n250,125\n500,\n", {"time": ["a", "b"], "rate": 125}, [("b", 1), ("a", 2), ("a", 4)]),
    ("time,1,2\n0,0,1\n1,1,0\n", {}, [("2", 0), ("1", 1)]),
    ("3,4\n0,1\n1,0\n", {"separator": ","}, [("4", 0), ("3", 1)]),
    ("on,off\n0,1\n1,0\n0,0\n", {}, [("off", 0), ("on", 1)]),
    (",0,1\n0,0,1\n1,1,0\n2,0,0\n", {}, [("1", 0), ("0", 1)]),
    ("0,1\n1,0\n0,0\n", {}, [("1", 0), ("0", 1)]),
    ("name,t\nKühler,1\n".encode("cp1252"), {"encoding": "cp1252"}, [("Kühler", 1)]),
    ("name\tt\nKühler\t1\n".encode("utf-16"), {"encoding": "utf-16"}, [("Kühler", 1)]),
    ("t\n03/04/2025\n", {"date_order": "dmy"}, [("events", pd.Timestamp("2025-04-03"))]),
    ("t\n2025-04-03\n", {"date_order": "mdy"}, [("events", pd.Timestamp("2025-04-03"))]),
    ("name\tt\nKühler\t1\n".encode("utf-16"), {}, [("Kühler", 1)]),
    ("\ufeffname\tt\nKühler\t1\n".encode("utf-16-be"), {"encoding": "cp1252"}, [("Kühler", 1)]),
    ("onset,duration,trial_type,sample\n2,1,a,500\n6,1,a,1500\n", {}, [("a", 2), ("a", 6)]),
    ("onset,duration,response_time\n0,1,0.4\n", {}, [("events", 0)]),
    ("onset,duration,trial\n2,1,1\n7,1,2\n12,1,1\n", {}, [("events", t) for t in (2, 7, 12)]),
    ("RR (ms)\n800\n790\n850\n", {"intervals": True}, [("events", t) for t in (800, 1590, 2440)]),
    ("job,gap\na,2\nb,3\na,2\n", {"intervals": True}, [("a", 2), ("b", 3), ("a", 4)]),
    ('"t","lit"\n"1",5,0\n"2",6,1\n"3",7,0\n', {}, [("lit", 6)]),
    ('"t" "job"\n"1" 5 "a b"\n"2" 7 "c"\n', {}, [("a b", 5), ("c", 7)]),
    ('"x"\n"1" 0.5\n"2" 2.5\n"3" 4\n', {}, [("events", t) for t in (0.5, 2.5, 4)]),
    ("0.5\t1.0\tcall\n\\\t20.0\t40.0\n2.5\t3.0\tcall\n", {}, [("call", 0.5), ("call", 2.5)]),
    ("0.0 1.5 C\n1.5 3.0 G\n", {"name": "song.lab"}, [("C", 0), ("G", 1.5)]),
    ("t\n4\n9\n", {"name": "beats.out"}, [("events", 4), ("events", 9)]),
    (
        "onset,duration,value,stim_end_time\n1,n/a,0,4\n6,n/a,1,9\n",
        {},
        [("events", 1), ("events", 6)],
    ),
    ("onset,duration,trial_type,event_type,time\n1,1,a,x,4\n6,1,b,x,9\n", {}, [("a", 1), ("b", 6)]),
    ("1|INFO|a\n5|WARN|a\n", {}, [("a", 1), ("a", 5)]),
    ("flow,made_at\n1.5,60\n70.5,120\n", {"threshold": 30}, [("flow", 120)]),
    ("job,end\na,5\nb,7\n", {}, [("a", 5), ("b", 7)]),
    ("t,choice\n5,success\n7,error\n", {}, [("success", 5), ("error", 7)]),
    ("t,job\n5,a\n7,a\0\n", {}, [("a", 5), ("a", 7)]),
    ("t,a\n5,0E+00\n7,1E+00\n", {}, [("a", 7)]),
    ("a,5\nb,6,on\nb,8,off\na,9,\n", {}, [("a", 5), ("b", 6), ("a", 9)]),
    ("job,t,state\na,1,success\na,4,failed\n", {}, [("a", 1), ("a", 4)]),
    ("job,t,state\na,1,started\na,2,failed\na,4,started\na,6,done\n", {}, [("a", 1), ("a", 4)]),
    (
        '{"n": 2, "runs": [{"name": "a", "at": 3}, {"name": "a", "at": 5}]}',
        {},
        [("a", 3), ("a", 5)],
    ),
    ('{\n"data": {"runs": [\n{"name": "a",\n"at": 3}]}\n}', {}, [("a", 3)]),
    ('{"n": 2, "runs": [{"name": "a", "at": 3}]}\n\n\n', {}, [("a", 3)]),
    ('```json\n{"n": 2, "runs": [{"name": "a", "at": 3}]}\n```\n', {}, [("a", 3)]),
    ("[2.5] fan started \n[4.0] fan stopped \n", {}, [("fan", 2.5)]),
    ("pump,fan\n\uff10,1\n1,0\n", {}, [("fan", 0), ("pump", 1)]),
    ('{"t": [1, 4], "job": ["a", "b"]}', {}, [("a", 1), ("b", 4)]),
    ('{"t": 3, "job": "a", "tags": [{"k": "v"}]}', {}, [("a", 3)]),
    ('[[{"t": 3, "job": "a"}], [{"t": 5, "job": "b"}]]', {}, [("a", 3), ("b", 5)]),
    ('"Job\nname","Start\ntime"\na,3\nb,5\n', {}, [("a", 3), ("b", 5)]),
    (
        "[    2.500000] link lost\n[   12.000000] link lost\n",
        {},
        [("link lost", t) for t in (2.5, 12)],
    ),
    ("job   time\n----  ----\na b      3\n\n日本     5\n", {}, [("a b", 3), ("日本", 5)]),
    ('Date Time job\n2025-03-14 13:00 "a b"\n', {}, [("a b", pd.Timestamp("2025-03-14 13:00"))]),
    ('job  time\n---  ----\n"a",    3\n', {}, [('"a",', 3)]),
    ("t\n2025-03-14T13\n", {}, [("events", pd.Timestamp("2025-03-14 13:00"))]),
    ('t,source\n2.5,a,"It ran."\n5,b,"It ran."\n', {"header": 1}, [("a", 2.5), ("b", 5)]),
    ("[1.5, 4]", {"name": "a.json"}, [("events", 1.5), ("events", 4)]),
    ("t\n45720.5\n", {"time_format": "excel"}, [("events", pd.Timestamp("2025-03-04 12:00"))]),
]


@pytest.mark.parametrize(("text", "options", "expected"), SMALL)
def test_small_files(read, text, options, expected):
    assert onsets(read(text, **options)) == expected


def test_identifiers_name_no_streams(read):
    assert read("id,time\n" + "".join(f"x{k * k},{k}\n" for k in range(20))).names == ["events"]


def test_nested_json_keeps_names_as_written(read):
    lines = [{"at": 1, "job": {"name": "007"}}, {"at": 2.5, "job": {"name": 7}, "note": None}]
    assert onsets(read("\n".join(map(json.dumps, lines)), "a.jsonl")) == [("007", 1), ("7", 2.5)]


def test_a_shift_may_pass_midnight(read):
    text = "date,from,to\n2025-03-14,22:00,02:30\n2025-03-15,08:00,09:00\n"
    assert rows(read(text))[0][1:] == tuple(pd.to_datetime(["20250314 22:00", "20250315 02:30"]))


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("start,duration (min)\n2025-03-14 10:00,1.5\n", pd.Timedelta(90, "s")),
        ("start,duration\n2025-03-14 10:00,00:01:30\n", pd.Timedelta(90, "s")),
        ("time_ms,duration_ms\n10,90\n", 90),
        ("time_ms,duration_s\n10,2\n", 2000),
    ],
)
def test_units_of_durations(read, text, length):
    [(_, start, end)] = rows(read(text))
    assert end - start == length


def test_a_span_with_no_end_is_still_on(read):
    events = read("stream,start,end\na,1,4\nb,2,\na,6,9\n")
    assert events.to_array()[-1].tolist() == [0, 1]


def test_a_stream_has_no_state_before_its_first_row(read):
    events = read("time,name,state\n10,a,on\n14,b,off\n17,a,off\n19,b,on\n")
    assert events.untold().tolist() == [0, 4]
    assert events[1:].select("b").untold().tolist() == [3]


def test_sheets(tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            for name, columns in sheets.items():
                pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
        return tmp_path / "a.xlsx"

    assert ltddm.read(save(about={"Read me": ["From the logger"]}, may={"t": [4, 9]})).start == 4
    path = save(may={"t": [4, 9]}, june={"t": [20, 29]})
    assert ltddm.read(path, sheet="june").start == ltddm.read(path, sheet=2).start == 20
    with pytest.raises(ValueError, match="choose a `sheet` from 'may', 'june'"):
        ltddm.read(path)


UNTIDY = [
    (
        "s,t\na,n/a\na,1\na,5\n",
        {},
        "1 of 3 rows that have no value for 't', the first on line 2",
    ),
    ("s,t\na,1\n,2\na,5\n", {}, "1 of 3 rows that have no value for 's', the first on line 3"),
    ("start,end\n1,3\n2,4\n5,6\n", {}, "1 of 3 events repeat, touch or overlap"),
    ("start,end\n1,1.8\n2.2,3\n5,6\n", {"step": 1}, "merges 1 of 3 events"),
    ("s,t\na,1\na,5\na,9\n", {"end": 8}, "1 of 3 events lie outside"),
    ("s,t\na,1\na,5\nTotal,6\n", {}, "line 4 as a total"),
    ("Rows,2\ns,t\na,1\na,5\n", {}, "line 1 above the header"),
    ("t,state\n1,on\n2,unavailable\n3,off\n5,on\n", {}, "1 of 4 rows"),
    (
        "t,code\n1,7\n2,9\n3,8\n5,7\n",
        {"on": 7, "off": 8},
        "1 of 4 rows whose 'code' is neither",
    ),
    ("start,end\n1,2\n3,\n5,7\n", {}, "1 of 3 rows whose span has no end.*line 3"),
    ("at 1 a\nhello\nat 5 a\n", {"pattern": r"at (?P<time>\d+) (?P<stream>\w+)"}, "1 of 3 rows"),
    ("t,a,b\n0,n/a,0\n1,0,1\n3,0,0\n5,1,0\n", {}, "1 of 4 rows that have no value for 'a'"),
    ("t,a,temp\n1,1,20\n3,0,21\n5,1,22\n", {}, "left out 'temp'"),
]


@pytest.mark.parametrize(("text", "options", "warning"), UNTIDY)
def test_nothing_is_dropped_silently(read, text, options, warning):
    with pytest.warns(UserWarning, match=warning):
        assert [time for _, time in onsets(read(text, **options))] == [1, 5]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("stream,start,end\n", {}, "no rows"),
        ("t\n03/04/2025\n05/04/2025\n", {}, "line 2 of 't': '03/04/2025' is ambiguous.*date_order"),
        ("t\n13/04/2025\n04/13/2025\n", {}, "order of day and month"),
        ("t\n2025-02-30\n", {}, "'2025-02-30' is not a time"),
        ("t\n2025-03-14 10:00Z\n2025-03-14 11:00\n", {}, "line 3.*no time zone"),
        ("t\n2025-03-30 02:30\n", {"zone": "Europe/Paris"}, "when clocks change"),
        ("t\n45720.3784722222\n45720.4201388889\n", {}, "serial date.*time_format"),
        ("t\n23:00:00\n23:30:00\n00:10:00\n", {}, "line 4.*need dates"),
        ("0,5\n12,25\n", {}, "two cells or one number"),
        ('s,t\na,"1,234"\na,"2,500"\n', {}, "ambiguous: set `decimal`"),
        ("s,t\na,1,5\na,2,25\n", {}, "line 2 has more cells"),
        ("t,s\n1,a\n2,Pump, north\n3,a\n", {}, "line 3 has more cells"),
        ("t,s\n" + "1,a\n" * 500 + "2,a,b,c,d\n", {}, "line 502 has more cells"),
        ('s,t\n"a,1\nb,2\n', {}, "never closed"),
        ("s,t\na,1\n\na,#DIV/0!\na,3\n", {}, "line 4 of 't': '#DIV/0!'"),
        ("t\n1\ninf\n", {}, "line 3.*finite"),
        ("start,end\n5,2\n", {}, "line 2.*end before it starts"),
        ("t,power\n1,0.5\n2,70\n", {}, "`threshold`"),
        ("power\n0.5\n70\n3\n", {}, "`threshold`"),
        ("t,count\n1,1\n5,1\n", {}, "`instants`"),
        ("t,state\n1,ON\n2,FAULT\n3,OFF\n", {}, "line 3.*'FAULT' is neither"),
        ("job,t,ok\na,1,true\na,2,false\n", {}, "`value`.*`instants`"),
        ("t,name,did\n" + "1,a,heat\n2,a,cool\n" * 3, {}, "'did' alternates"),
        ("t,pump,state\n1,3,on\n2,4,on\n3,3,off\n4,4,off\n", {}, "set `stream` to it"),
        ("t,host,job\n1,a,x\n2,b,x\n3,a,y\n", {}, "set `stream`"),
        ("a,b\n1,0\n,1\n0,0\n", {}, "line 3.*each row is a step"),
        (
            "Id,Time,Job\n1,250313-06:00:00:0,a\n2,250313-07:00:00:0,a\n",
            {},
            "'Time'.*`time_format`",
        ),
        ("id,timestamp\n1,noon\n2,dusk\n", {}, "'timestamp'.*`time_format`"),
        ("Date,Time\n03-13,02:00:00\n03-14,02:00:03\n", {}, "'Date' may be a part of the time"),
        ("day,time\n1,02:00\n2,02:05\n", {}, "'day' may be a part"),
        ("job,date,hour\na,2025-03-14,5\na,2025-03-15,9\n", {}, "'hour' may be a part"),
        ("job,date,time\na,2025-03-14,530\na,2025-03-15,915\n", {}, "'time' may be a part"),
        ("job,time,ms\na,2025-03-14 10:00:00,5\na,2025-03-14 10:00:01,90\n", {}, "'ms' may be"),
        ("job,time,tz\na,2025-03-14 10:00,+01:00\n", {}, "'tz' may be a part"),
        ("job,time,duration\na,1,5 min\na,900,2 min\n", {}, "'duration'"),
        ("job,start,end\na,1,soon\na,9,later\n", {}, "'end'"),
        ("RR (ms)\n812\n790\n845\n", {}, "`intervals`"),
        ("job,min,sec\na,1,5\na,2,3\n", {}, "'min' may be a part"),
        ("job,time,at home\na,2025-03-14 10:00,CET\n", {}, "'at home' may be a part"),
        ("[03.13 06:00:00] door open\n[03.13 07:00:00] door closed\n", {}, "has the times"),
        ("eth0 link up\neth1 link down\n", {}, "has the times"),
        ("812\n790\n845\n", {}, "`intervals`"),
        ("RR (ms)\n#DIV/0!\n790\n845\n", {"intervals": True}, "line 2.*'#DIV/0!'"),
        ("pump,fan\nn/a,1\n1,1\n1,0\n", {}, "line 2.*each row is a step"),
        ("a,b,job\n1,2,x\n", {"time": ["a", "b"], "stream": "job"}, "several `time` columns"),
        ("t,duration_ms\n1,5\n", {}, "no unit to match"),
        ("start,end,stop\n1,2,3\n", {}, "set `time` and `until`"),
        ("t\n2025-03-14\n", {"intervals": True}, "must be lengths"),
        ("gap\n4\n-1\n", {"intervals": True}, "line 3.*negative"),
        ("t\n2025-03-14 10:00 EST\n", {"zone": "Europe/Paris"}, "not in the `zone`"),
        ('{"a": [{"t": 1}], "b": [{"t": 2}]}', {}, "set `sheet` to one of 'a', 'b'"),
        ("t,t\n1,2\n", {}, "could all be times"),
        ("time,stream,stream\n1,a,b\n", {}, "more than one column is titled 'stream'"),
        ("time,pump,pump\n1,0,1\n2,1,0\n", {}, "more than one column is titled 'pump'"),
        ("s,t\na,1\n", {"time": "when"}, "`time` is 'when', but the columns are 's', 't'"),
        ("a,b\n1,2\n", {"start": "a", "end": "b"}, "use `time`"),
        ("s,t\na,1\n", {"sheet": "x"}, "`sheet` does not apply"),
        ("s,t\na,1\n", {"where": {"s": "b"}}, "keeps no row"),
        ("s,t\nü,1\n".encode("cp1252"), {}, "give its `encoding`"),
        ("s,t\na,1\n".encode("utf-16-le"), {}, "give its `encoding`"),
        *[("t\n1\n", {"name": f"a.{s}"}, "not a valid") for s in ("xlsx", "npy", "pq", "csv.gz")],
        ('{"t": 1}\n{"t": \n', {"name": "a.jsonl"}, "line 2 is not JSON"),
        (b"%PDF-1.4\n%\xe2\xe3", {"name": "a.pdf"}, "is a PDF document"),
        (b"\x89PNG\r\n\xe2\xe3", {"name": "a.png"}, "not utf-8 text"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, text, options, message):
    with pytest.raises(
        ValueError, match=f"{re.escape(options.get('name', 'log.csv'))}: .*{message}"
    ):
        read(text, **options)


def test_unknown_options(read):
    with pytest.raises(ValueError, match="named groups"):
        read("a 1\n", pattern="(.) (.)")
    with pytest.raises(TypeError, match="`tme` is not an option"):
        read("t\n1\n", tme="t")
    with pytest.raises(TypeError, match="`stream` does not apply to music"):
        read("", "a.mid", stream="s")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"time": []}, TypeError, "`time` takes text"),
        ({"trial": [1, 2]}, TypeError, "`trial` takes one column"),
        ({"threshold": "high"}, TypeError, "`threshold` cannot be 'high'"),
        ({"where": "a"}, TypeError, "`where` cannot be"),
        ({"rate": 0}, ValueError, "`rate` must be positive"),
        ({"zone": "Mars/Olympus"}, ValueError, "`zone` must be a name"),
        ({"instants": True, "until": 2}, ValueError, "only one of"),
        ({"on": "a", "off": "A"}, ValueError, "both `on` and `off`"),
        ({"binary": "t"}, TypeError, "not an option"),
    ],
)
def test_bad_options(read, options, error, message):
    with pytest.raises(error, match=message):
        read("t\n1\n", **options)


def test_a_pattern_that_fits_no_line_is_named(read):
    with (
        pytest.warns(UserWarning, match="do not fit the `pattern`"),
        pytest.raises(ValueError, match="no line fits the `pattern`"),
    ):
        read("a 1\nb 2\n", pattern=r"at (?P<time>\d+)")


def test_a_log_keeps_exact_times(tmp_path):
    (tmp_path / "a.csv").write_text("stream,time\nb,0.123456789\na,1000\nb,0.123456789\n")
    found = read_log(tmp_path / "a.csv")
    assert (found.names, found.stream.tolist()) == (("a", "b"), [1, 0, 1])
    assert found.on.tolist() == [0.123456789, 1000, 0.123456789]


HOURS = [pd.Timestamp("2025-03-13 06:00") + pd.Timedelta(hours=k) for k in range(4)]
PARIS = {"zone": "Europe/Paris"}
RAW = [  # a line, the options, and its stream
    ("{t:%F %T},000 backup", {}, "backup"),
    ("\x1b[2m{t:%F %T}\x1b[0m \x1b[32mINFO\x1b[0m backup", {}, "backup"),
    ("{t:%F %T} INFO backup finished", {}, "backup"),
    ("[{t:%FT%T}] [WARN] disk is full", {}, "disk is full"),
    ("{t:%F %T},000 - sync - INFO - all well", {}, "sync - all well"),
    ("{t:%Y/%m/%d %T} sent, at last\nTraceback (most recent call last):", {}, "sent, at last"),
    ("{t:%b %e %T} host CRON[{k}]: (root) CMD (backup)", {"year": 2025}, "backup"),
    ("{t:%FT%T}+01:00 host sshd[{k}]: Accepted", PARIS, "sshd"),
    ("<34>1 {t:%FT%T}+01:00 host su - ID{k} - done", PARIS, "su"),
    ('::1 - - [{t:%d/%b/%Y:%T} +0100] "GET /a?b={k} HTTP/1.1" 200 12 "-" "curl"', PARIS, "events"),
    ('::1 - - [{t:%d/%b/%Y:%T} +0100] "GET /a?{k}" 200 -', PARIS | {"stream": "path"}, "/a"),
    ("{t:%a %b %e %T %Y} +0100", PARIS, "events"),
    ("{t:%F %T} +0100 CET", PARIS, "events"),
    ('{{"__REALTIME_TIMESTAMP": "{us}", "_SYSTEMD_UNIT": "a.service"}}', PARIS, "a.service"),
    ("job=é{k} at={t:%FT%T}", {"pattern": r"=(?P<stream>[^\W\d]+).*at=(?P<time>\S+)"}, "é"),
    ("{k},{t:%Y%m%d-%T}:000,a", {"time": 2, "time_format": "%Y%m%d-%H:%M:%S:%f"}, "a"),
    ("{t:%m-%d,%T},a", {"time": [1, 2], "time_format": "%m-%d %H:%M:%S", "year": 2025}, "a"),
    ("17,{t:%FT%T}", {}, "17"),
    ("{t:%b %e %T} router daemon.info dhcp[{k}]: renewed", {"year": 2025}, "dhcp"),
    ("{t:%b %e %T} mac Web Helper[{k}] <Notice>: ran", {"year": 2025}, "Web Helper"),
    ("{t:%FT%T}+0100 host kernel: ran {k}", PARIS, "kernel"),
    ("{t:%FT%T}+01:00 INFO backup: done", PARIS, "backup"),
    ("{us:.10} host sshd[{k}]: Accepted", PARIS | {"time_format": "unix"}, "sshd"),
    ("INFO {t:%F %T},000 backup finished", {}, "backup"),
    ("{t:%F}\xa0{t:%T}\xa0mail\xa0sync\xa0finished", {}, "mail sync"),
]  # fmt: skip


def raw(line):
    micros = [str(t.tz_localize("Europe/Paris").value // 1000) for t in HOURS]
    return "".join(line.format(t=t, k=k, us=micros[k]) + "\n" for k, t in enumerate(HOURS))


@pytest.mark.parametrize(("line", "options", "stream"), RAW)
def test_raw_logs(read, line, options, stream):
    expected = [(stream, t.tz_localize(options.get("zone"))) for t in HOURS]
    assert onsets(read(raw(line), "app.log", **options)) == expected


def test_a_log_with_no_years_ends_before_tomorrow(tmp_path):
    days = pd.date_range(end=pd.Timestamp.now().floor("D"), periods=30, freq="20D")
    days = days[days.strftime("%b %d") != "Feb 29"]
    (tmp_path / "syslog").write_text("".join(f"{t:%b %e %T} host a: b\n" for t in days))
    found = read_log(tmp_path / "syslog")
    assert found.on.tolist() == days.tolist()
    assert f"year taken as {days[0].year}" in str(found.schema)


def test_messages_lose_their_numbers_with_a_warning(read):
    with pytest.warns(UserWarning, match="differ only in their numbers"):
        assert read(raw("{t} INFO copied {k}0 rows")).names == ["copied # rows"]
    assert read(raw("{t} INFO pump {k}")).names == [f"pump {k}" for k in range(4)]


AUTUMN = pd.date_range("2025-11-02 03:00Z", periods=24, freq="15min").tz_convert("America/Chicago")


@pytest.mark.parametrize("times", [AUTUMN, AUTUMN[::4], AUTUMN[::-1]])
def test_the_repeated_hour_of_autumn(read, times):
    text = "".join(f"{name},{t:%FT%T}\n" for name in "ab" for t in times)
    expected = Events.from_times({"a": times, "b": times})
    assert read(text, zone="America/Chicago") == expected


def test_a_rows_own_offset_outranks_the_zone(read):
    text = (
        "t\n2025-03-14 10:00 CET\n2025-03-14 10:00 UTC\n2025-03-14 10:00-02:00\n2025-03-14 15:00\n"
    )
    assert [t.hour for _, t in onsets(read(text, **PARIS))] == [10, 11, 13, 15]


def test_an_unknown_duration_is_an_instant(read):
    events = read("onset\tduration\tname\n1\tn/a\ta\n5\tn/a\ta\n9\t2\tb\n")
    assert rows(events) == [("a", 1, 2), ("a", 5, 6), ("b", 9, 11)]


def test_beats_by_their_extension(read):
    assert onsets(read("0.5 1\n1.0 2\n1.5 1\n", "a.beats")) == [
        ("events", t) for t in (0.5, 1, 1.5)
    ]


def test_merged_cells_fill_their_rows(tmp_path):
    frame = pd.DataFrame({"job": list("aab"), "t": [1, 5, 7], "note": list("xyz")})
    frame.set_index(["job", "t"]).to_excel(tmp_path / "a.xlsx", merge_cells=True)
    assert onsets(ltddm.read(tmp_path / "a.xlsx")) == [("a", 1), ("a", 5), ("b", 7)]


def test_parquet(tmp_path):
    ids = [2**60, 2**60 + 1, None]
    table = pa.table({"stream": ids, "time": [1, 5, 7]})
    pq.write_table(table, tmp_path / "a.parquet")
    for source in (tmp_path / "a.parquet", table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        with pytest.warns(UserWarning, match="1 of 3 rows"):
            assert read_log(source).names == tuple(map(str, ids[:2]))

    jobs = pd.DataFrame({"job": ["007", "8"], "time": [1, 5]})
    jobs.to_parquet(tmp_path / "folder", partition_cols=["job"])
    assert onsets(ltddm.read(tmp_path / "folder")) == [("007", 1), ("8", 5)]

    far = pa.table({"time": np.array(["2025-01-01", "9999-12-31"], "M8[us]")})
    pq.write_table(far, tmp_path / "far.parquet", use_deprecated_int96_timestamps=True)
    with pytest.raises(ValueError, match=r"row 2.*9999.*outside the years"):
        ltddm.read(tmp_path / "far.parquet")


def test_parquet_needs_no_import_by_the_user(tmp_path):
    pd.DataFrame({"job": "a", "time": [1, 5]}).to_parquet(tmp_path / "in", partition_cols=["job"])
    script = "import ltddm; print(ltddm.read('in').names)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"['a']\n"


@pytest.mark.parametrize(("shut", "ajar"), [("0", "1"), ("closed", "open")])
def test_a_threshold_leaves_columns_of_states_as_they_are(read, shut, ajar):
    text = f"time,watts,state,level\n1,5,{shut},0\n2,50,{ajar},1\n3,5,{ajar},1\n4,5,{shut},0\n"
    events = read(text, value=["watts", "state", "level"], threshold=30)
    assert rows(events) == [("watts", 2, 3), ("state", 2, 4)]
    assert str(events.schema).endswith("ON above 30 except in 'state'")
    with pytest.warns(UserWarning, match="each of 'watts', 'state', 'level' is a stream"):
        assert read(text, threshold=30) == events
    assert rows(read(text.upper(), schema=events.schema)) == [("WATTS", 2, 3), ("STATE", 2, 4)]


def test_a_meter_that_mostly_reads_0_or_1_is_still_measured(read):
    text = "time,a,b\n" + "".join(f"{t},{t + 40},{80 if t == 601 else t % 2}\n" for t in range(999))
    assert rows(read(text, value=["a", "b"], threshold=30).select("b")) == [("b", 601, 602)]


def test_a_stray_line_does_not_cost_the_dates_their_hours(tmp_path):
    (tmp_path / "a").write_text("date,time\n2025-03-14,06:00\nNote:,x\n2025-03-14,07:00\n")
    with pytest.warns(UserWarning, match="line 3 is skipped"):
        assert read_switches(tmp_path / "a").on.hour.tolist() == [6, 7]


def test_one_bad_cell_in_a_long_file_spoils_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("ltddm.io.table.chunks.CHUNK", 500)
    times = pd.date_range("2025-03-14", periods=99, freq="h")
    (tmp_path / "a").write_text("time\n" + "\n".join(times.strftime("%Y%m%d%H%M%S")) + "\nsoon\n")
    with pytest.warns(UserWarning, match="line 101 is skipped"):
        assert read_switches(tmp_path / "a").on.tolist() == times.tolist()


def test_a_file_is_the_same_in_small_chunks(read, monkeypatch):
    lines = [f'"pump\n{k % 3}",{k * 2}{"," * (k % 7 == 0)}\n' for k in range(300)]
    whole = read(text := "stream,time\n" + "".join(lines))
    monkeypatch.setattr("ltddm.io.table.chunks.CHUNK", 500)
    assert read(text) == whole and len(whole.to_frame()) == 300
    with pytest.raises(ValueError, match="line 602 of 'time'"):
        read(text + "a,soon\n")
    for options in ({}, {"where": {"stream": "b"}}):
        lines = [f"{'ab'[k % 2]},{AT[0] + k * MINUTES}\n" for k in range(99)] + ["b,1 May 2025"]
        for text in ("stream,time\n" + "".join(lines[:n]) for n in (99, 100)):
            monkeypatch.setattr("ltddm.io.table.chunks.CHUNK", 500)
            chunked = read(text, **options)
            monkeypatch.undo()
            assert chunked == read(text, **options)
    for line in ('{{"job": "a", "t": {}}}', "{} host a: b", "a {}"):
        times = (f"Mar  4 10:00:{k:02}" if "host" in line else k for k in range(2, 60, 2))
        whole = read(text := "".join(f"{line.format(t)}\n" for t in times))
        for size in (200, len(text)):
            monkeypatch.setattr("ltddm.io.table.chunks.CHUNK", size)
            assert read(text) == whole
    monkeypatch.setattr("ltddm.io.table.chunks.CHUNK", 200)
    lines = [{"job": "a", "t": 2 * k} | ({"note": "late"} if k > 30 else {}) for k in range(40)]
    assert len(rows(read("\n".join(map(json.dumps, lines))))) == 40


def test_a_schema_reads_the_next_file_the_same_way(tmp_path):
    def read(text, schema=None, **options):
        (tmp_path / "a.csv").write_text(text)
        return read_log(tmp_path / "a.csv", schema=schema, **options)

    january = read("time,job,host\n13/01/2025,a,x\n14/01/2025,b,x\n").schema
    assert (
        str(january)
        == "time 'time' (local dates, order dmy, no zone), stream 'job', each row an event; "
        "not used: 'host'"
    )
    assert Schema.from_json(json.loads(json.dumps(january.to_json()))) == january
    text = "HOST;Time;Job\nx;01/02/2025;a\ny;02/02/2025;a\n"
    february = read(text, january)
    assert (february.names, february.on.month.tolist()) == (("a",), [2, 2])
    assert read(text, january, stream="host", date_order="mdy").on.month.tolist() == [1, 2]
    assert read("when,name\n01/02/2025,a\n", january).on.month.tolist() == [2]
    with pytest.raises(ValueError, match="order of day and month"):
        read("time,job\n02/13/2025,a\n", january)
    with pytest.raises(ValueError, match="read by 'job', which this one lacks"):
        read("time,task,host\n01/02/2025,a,x\n01/02/2025,b,x\n", january)
    watts = read("t,watts\n1,5\n2,50\n3,5\n", threshold=30).schema
    assert read("t,watts\n1,50\n2,20\n3,50\n", watts).on.tolist() == [1, 3]
    assert read("t,watts\n1,50\n2,20\n3,50\n", watts, threshold=10).on.tolist() == [1]


def written(shape, name):
    return lambda path: WRITERS[name](pd.DataFrame(SHAPES[shape][0]), path)


TEXT_WRITERS = [name for name in WRITERS if not name.endswith((".gz", ".parquet", ".xlsx"))]
EVERY_TEXT = [
    *[(written(shape, name), SHAPES[shape][1]) for shape in SHAPES for name in TEXT_WRITERS],
    *[("stream,time\n" + "".join(f'a,"{t:{form}}"\n' for t in AT), {}) for form in SPELLINGS],
    *[(text, {}) for text in STATE_LOGS],
    *[(text, options) for text, options, _ in SMALL + UNTIDY if not {"step", "end"} & {*options}],
    *[(raw(line), options) for line, options, _ in RAW],
    ("".join(f"a,{t:%FT%T}\n" for t in AUTUMN), {"zone": "America/Chicago"}),
]


@pytest.mark.parametrize(("text", "options"), EVERY_TEXT, ids=range(len(EVERY_TEXT)))
def test_read_forecast_and_watch_see_the_same_events(tmp_path, text, options):
    warnings.simplefilter("ignore", UserWarning)
    path, options = tmp_path / "log", {k: v for k, v in options.items() if k != "name"}
    if callable(text):
        text(path)
    else:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def seen(*logs):
        return [row for log in logs for row in log.switches().itertuples(index=False, name=None)]

    forecast = seen(read_switches(path, **options))
    reader = LineReader(**options)
    watch = seen(reader.read(path.read_bytes())[0], reader.close()[0])
    assert Counter(watch) == Counter(forecast)

    # Of samples, the forecaster is not told the first: that state began before the log did.
    log = read_log(path, **options)
    starts = set(zip(np.take(log.names, log.stream), log.on, strict=True))
    if log.schema.samples:
        starts -= {(name, 0) for name in log.names} if log.in_steps else set(log.since.items())
    assert {row[:2] for row in forecast if row[2] != "off"} - ends(log) == starts - ends(log)
    assert ends(log) <= {row[:2] for row in forecast}


def ends(log):
    """Where the spans of a log end, apart from those that the end of the file cuts off."""
    if log.off is None:
        return set()
    known = log.off <= log.bounds()[1][0]
    return set(zip(np.take(log.names, log.stream[known]), log.off[known], strict=True))


CELLS = [
    *("time", "stream", "start", "end", "state", "date", "duration", "Close", "Volume"),
    *("a", "on", "off", "0", "1", "2", "-3", "1.5", "1,5", "1e400"),
    *("", "", "NA", '"', "#", "2025-03-14", "03/04/2025", "10:30", "2025-03-14 10:30+01:00"),
]


@settings(max_examples=100)
@given(
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(st.sampled_from(CELLS), min_size=n, max_size=n), max_size=5)
    ),
    st.sampled_from(",;\t "),
    st.sampled_from([{}, {"threshold": 1}, {"on": "a"}, {"instants": True}, {"prices": "up"}]),
)
def test_any_table_is_read_or_refused(tmp_path_factory, table, separator, options):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(separator.join(row) for row in table))
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            assert ltddm.read(path, **options).names
    except ValueError as error:
        assert "any.csv" in str(error)


@pytest.mark.parametrize("last", ["duration (msec): 1000", "interval = 5", "level (dB): 76.4"])
def test_a_setting_in_a_comment_is_no_title(read, last):
    with pytest.warns(UserWarning, match="left out lines 1 to 2 above the table"):
        events = read(f"# mode: 3\n# {last}\n10\n25\n31\n47\n", "spikes.txt")
    assert events.to_frame()["start"].tolist() == [10, 25, 31, 47]


def test_a_folder_of_logs_is_not_taken_for_damaged_parquet(tmp_path):
    (tmp_path / "syslog.1").write_text("Mar  1 02:00:07 db backup[4]: done\n")
    with pytest.raises(ValueError, match=r"no Parquet files: .* join rotated logs"):
        ltddm.read(tmp_path)
