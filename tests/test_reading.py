"""Tables as people have them. Any warning that a test does not expect is an error."""

import gzip
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltddm
from ltddm import Events
from ltddm.io import read_log

pytestmark = pytest.mark.filterwarnings("error")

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


@pytest.mark.parametrize(
    "spelling",
    [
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
    ],
)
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


@pytest.mark.parametrize(
    "text",
    [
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
    ],
)
def test_logs_of_states(read, text):
    spans = [("007", 1, 4), ("NA", 2, 6), ("007", 9, 12)]
    minute = pd.Timedelta(1, "min")
    assert rows(read(text)) == [(s, AT[0] + a * minute, AT[0] + b * minute) for s, a, b in spans]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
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
        ("t\n45720.5\n", {"time_format": "excel"}, [("events", pd.Timestamp("2025-03-04 12:00"))]),
    ],
)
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


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        (
            "s,t\na,n/a\na,1\na,5\n",
            {},
            "1 of 3 rows that have no value for 't', the first on line 2",
        ),
        ("s,t\na,1\n,2\na,5\n", {}, "1 of 3 rows that have no value for 's', the first on line 3"),
        ("s,t\na,1\na,1\na,5\n", {}, "1 of 3 events repeat"),
        ("start,end\n1,3\n2,4\n5,6\n", {}, "1 of 3 events repeat, touch or overlap"),
        ("s,t\na,1\na,1.2\na,5\n", {"step": 1}, "merges 1 of 3 events"),
        ("s,t\na,1\na,5\na,9\n", {"end": 8}, "1 of 3 events lie outside"),
        ("s,t\na,1\na,5\nTotal,6\n", {}, "line 4 as a total"),
        ("Rows,2\ns,t\na,1\na,5\n", {}, "line 1 above the header"),
        ("t,state\n1,on\n2,unavailable\n3,off\n5,on\n", {}, "1 of 4 rows"),
        (
            "t,code\n1,7\n2,9\n3,8\n5,7\n",
            {"on": 7, "off": 8},
            "1 of 4 rows whose 'code' is neither",
        ),
        ("t,a,temp\n1,1,20\n3,0,21\n5,1,22\n", {}, "left out 'temp'"),
    ],
)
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
        ("t,t\n1,2\n", {}, "more than one column"),
        ("s,t\na,1\n", {"time": "when"}, "`time` is 'when', but the columns are 's', 't'"),
        ("a,b\n1,2\n", {"start": "a", "end": "b"}, "use `time`"),
        ("s,t\na,1\n", {"sheet": "x"}, "`sheet` does not apply"),
        ("s,t\na,1\n", {"where": {"s": "b"}}, "keeps no row"),
        ("s,t\nü,1\n".encode("cp1252"), {}, "give its `encoding`"),
        ("s,t\na,1\n".encode("utf-16-le"), {}, "give its `encoding`"),
        *[("t\n1\n", {"name": f"a.{s}"}, "not a valid") for s in ("xlsx", "npy", "pq", "csv.gz")],
        ('{"t": 1}\n{"t": \n', {"name": "a.jsonl"}, "line 2 is not JSON"),
        (b"%PDF-1.4\n%\xe2\xe3", {"name": "a.pdf"}, "not utf-8 text"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, text, options, message):
    with pytest.raises(
        ValueError, match=f"{re.escape(options.get('name', 'log.csv'))}: .*{message}"
    ):
        read(text, **options)


def test_unknown_options(read):
    with pytest.raises(TypeError, match="`tme` is not an option"):
        read("t\n1\n", tme="t")
    with pytest.raises(TypeError, match="`stream` does not apply to music"):
        read("", "a.mid", stream="s")


def test_a_log_keeps_exact_times(tmp_path):
    (tmp_path / "a.csv").write_text("stream,time\nb,0.123456789\na,1000\nb,0.123456789\n")
    found = read_log(tmp_path / "a.csv")
    assert (found.names, found.stream.tolist()) == (("a", "b"), [1, 0, 1])
    assert found.on.tolist() == [0.123456789, 1000, 0.123456789]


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
