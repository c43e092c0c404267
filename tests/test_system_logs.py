"""The jobs in a syslog or the journal, and their starts, ends and failures."""

import json
import warnings

import pandas as pd
import pytest

import ltddm
from ltddm.forecast.clocks import Lengths
from ltddm.forecast.watch import Watch
from ltddm.io import LineReader, Schema, read_log, read_switches

NIGHT = pd.Timestamp("2025-04-01 03:00")
DAY, SECOND = pd.Timedelta(days=1), pd.Timedelta(seconds=1)

# A night of one unit as each generation of systemd logs it: the seconds, and the message.
NAMED = [
    (0, "Starting dump.service - Dump the shop..."),
    (30, "dump.service: Deactivated successfully."),
    (30, "Finished dump.service - Dump the shop."),
    (30, "dump.service: Consumed 2.1s CPU time."),
]
NAMED_FAILS = [
    NAMED[0],
    (30, "dump.service: Main process exited, code=killed, status=9/KILL"),
    (30, "dump.service: Failed with result 'oom-kill'."),
    (30, "Failed to start dump.service - Dump the shop."),
]
BEGINS, SUCCEEDS = (0, "Starting Dump the shop..."), (30, "dump.service: Succeeded.")
FAILS = [BEGINS, NAMED_FAILS[2], (30, "Failed to start Dump the shop.")]
UNITS = {
    "252": (NAMED, NAMED_FAILS),
    "249": ([BEGINS, NAMED[1], (30, "Finished Dump the shop.")], FAILS),
    "241": ([BEGINS, SUCCEEDS, (30, "Started Dump the shop.")], FAILS),
    "237": ([BEGINS, (30, "Started Dump the shop.")], FAILS),
    "219": (
        [BEGINS, (30, "Started Dump the shop.")],
        [BEGINS, FAILS[2], (30, "Unit dump.service entered failed state.")],
    ),
    "simple": ([(0, "Started dump.service."), NAMED[1]], [(0, "Started dump.service."), FAILS[1]]),
    "exec": (
        [NAMED[0], (1, "Started dump.service - Dump the shop."), NAMED[1]],
        [NAMED[0], (1, "Started dump.service - Dump the shop."), FAILS[1]],
    ),
}


def nightly(*nights, tag="systemd[1]"):
    return [
        (NIGHT + k * DAY + after * SECOND, tag, text)
        for k, night in enumerate(nights)
        for after, text in night
    ]


def syslog(lines):
    return "".join(f"{at:%b %e %T} shop {tag}: {text}\n" for at, tag, text in lines)


def rfc_5424(lines):
    tags = [[*tag.rstrip("]").split("["), "-"] for _, tag, _ in lines]
    return "".join(
        f"<30>1 {at:%FT%T} shop {tag[0]} {tag[1]} - - {text}\n"
        for (at, _, text), tag in zip(lines, tags, strict=True)
    )


def journal(lines):
    def entry(at, tag, text):
        program, _, pid = tag.rstrip("]").partition("[")
        fields = text if isinstance(text, dict) else {"MESSAGE": text}
        usual = {"_HOSTNAME": "shop", "SYSLOG_IDENTIFIER": program, "_PID": pid}
        return json.dumps({"__REALTIME_TIMESTAMP": str(at.value // 1000), **usual, **fields})

    return "".join(entry(*line) + "\n" for line in lines)


FORMS = pytest.mark.parametrize("form", [syslog, rfc_5424, journal])


def told(log):
    """Each event's stream, seconds since the first night, and state."""
    rows = log.switches()
    if rows.empty:
        return []
    seconds = (rows["time"].dt.tz_localize(None) - NIGHT) // SECOND
    return list(zip(rows["stream"], seconds, rows["state"], strict=True))


def at_once(text, **options):
    log, skipped = LineReader(year=2025, **options).read(text.encode())
    assert not skipped
    return told(log)


def one_by_one(text, reader=None):
    reader = reader or LineReader(year=2025)
    with warnings.catch_warnings(action="error"):
        return [x for line in text.splitlines(True) for x in told(reader.read(line.encode())[0])]


def alerts(text, live=False):
    watch = Watch(ltddm.Forecaster(), {}, Lengths(), "log", year=2025)
    *early, last = text.encode().splitlines(True) if live else [text.encode()]
    reports = [x for line in early for x in watch.take(line, "waiting")] + watch.take(last, "end")
    return [(report["stream"], report["status"]) for report in reports]


@FORMS
def test_each_command_of_cron_is_a_stream(form):
    lines = [
        (NIGHT, "CRON[5]", "pam_unix(cron:session): session opened for user root"),
        (NIGHT, "CRON[6]", "(root) CMD (   cd / &&  (tidy --all))"),
        (NIGHT, "/USR/SBIN/CRON[7]", "(www) CMD (php tick.php)"),
        (NIGHT + SECOND, "crond[2]", "USER root pid  81 cmd /bin/sweep"),
        (NIGHT + SECOND, "CRON[5]", "(CRON) info (No MTA installed, discarding output)"),
        (NIGHT + 2 * SECOND, "CRON[5]", "(CRON) error (grandchild #7 failed with exit status 1)"),
        (NIGHT + 2 * SECOND, "crontab[9]", "(root) LIST (root)"),
    ]
    assert at_once(form(lines)) == one_by_one(form(lines)) == [
        ("cd / && (tidy --all)", 0, None),
        ("php tick.php (www)", 0, None),
        ("/bin/sweep", 1, None),
        ("php tick.php (www)", 2, "failed"),
        ("crontab", 2, None),
    ]  # fmt: skip


def test_a_cron_that_logs_ends_gives_runs():
    text = syslog(nightly([(0, "(root) CMD (dump)"), (9, "(root) CMDEND (dump)")], tag="CROND[4]"))
    assert at_once(text) == [("dump", 0, "on"), ("dump", 9, "off")]


@FORMS
@pytest.mark.parametrize("version", UNITS)
def test_a_unit_starts_ends_and_fails(form, version):
    good, bad = UNITS[version]
    ends = ["off", "failed", "failed", "off"]
    expected = [
        ("dump.service", 86400 * k + after, state)
        for k, end in enumerate(ends)
        for after, state in ((0, "on"), (30, end))
    ]
    assert at_once(form(nightly(good, bad, bad, good))) == expected
    assert alerts(form(nightly(*[good] * 15, bad, bad, bad))) == [("dump.service", "failed")]


@pytest.mark.parametrize("version", ["252", "249", "241", "simple", "exec"])
def test_a_unit_that_arrives_line_by_line_is_the_same_from_its_second_run(version):
    good, bad = UNITS[version]
    text = syslog(nightly(good, good, bad, bad, good))
    assert [event for event in one_by_one(text) if event[1] > 30] == at_once(text)[2:]


def test_a_stream_keeps_its_name_after_a_restart():
    good, bad = UNITS["237"]  # whose good runs never name their unit
    reader = LineReader()
    reader.read(syslog(nightly(good)).encode())
    saved = Schema.from_json(json.loads(json.dumps(reader.schema.to_json())))
    later = at_once(syslog(nightly(bad)), schema=saved)
    assert later == [("Dump the shop", 0, "on"), ("Dump the shop", 30, "failed")]


@pytest.mark.parametrize("form", [syslog, journal])
def test_a_state_that_was_not_read_by_jobs_loses_the_streams_that_are_gone(form):
    zone = "UTC" if form is journal else None
    forecaster = ltddm.Forecaster()
    for name in ("CRON", "cron.service", "systemd", "dump.service"):
        forecaster.learn_many(
            name, pd.date_range(end=NIGHT + 30 * SECOND - DAY, periods=9, tz=zone)
        )
    watch = Watch(forecaster, {}, Lengths(), "log", year=2025)
    with pytest.warns(UserWarning, match="is forgotten"):
        reports = watch.take(form(nightly(NAMED, NAMED, NAMED_FAILS)).encode(), "end")
    assert [(x["stream"], x["status"]) for x in reports] == [("dump.service", "failed")]
    assert forecaster.streams == ("dump.service",)


def test_a_program_may_have_the_name_of_a_job():
    lines = [
        (NIGHT, "CROND[4]", "(root) CMD (dump)"),
        (NIGHT, "dump[4]", "wrote 9 tables"),
        (NIGHT, "CROND[3]", "(root) CMDEND (dump)"),
        (NIGHT, "systemd[1]", "Started redis."),
        (NIGHT, "redis[7]", "ready"),
    ]
    assert [(job, state) for job, _, state in at_once(syslog(lines))] == [
        *[(job, state) for job in ("dump", "redis (unit)") for state in ("on", "off")],
        ("redis", None),
    ]


def test_a_daemon_recovers_when_it_is_up_again():
    up = [(0, "Starting web.service - Web..."), (1, "Started web.service - Web.")]
    down = [(0, "web.service: Failed with result 'signal'."), (0, "Stopped web.service - Web.")]
    stop = [(0, "Stopping web.service - Web..."), (1, "web.service: Deactivated successfully.")]
    events = at_once(syslog(nightly(up, down, up, stop, up)))
    assert [state for *_, state in events] == ["on", "off", "failed", "on", "off", "on", "off"]


def test_a_unit_whose_ends_are_not_logged_is_watched_by_its_starts():
    good = [(0, "Started dump.service.")]
    bad, other = [*good, (2, FAILS[1][1])], nightly(*[[(9, "ok")]] * 18, tag="other")
    assert alerts(syslog(nightly(*[good] * 15, bad, bad, bad))) == [("dump.service", "failed")]
    assert alerts(syslog(sorted(nightly(*[good] * 15) + other))) == [("dump.service", "overdue")]


@pytest.mark.parametrize(
    ("tag", "good", "bad", "job"),
    [
        ("systemd[1]", ["Started dump.service."], [FAILS[1][1]], "dump.service"),
        ("CRON[4]", ["(root) CMD (dump)"], ["(CRON) error (grandchild #4 failed with...)"], "dump"),
        ("dump[4]", ["Starting the dump", "wrote 9 tables"], ["dump failed"], "dump"),
    ],
)
@pytest.mark.parametrize("live", [False, True])
def test_a_start_is_no_recovery(tag, good, bad, job, live):
    good, bad = list(enumerate(good)), list(enumerate(good[:1] + bad))
    text = syslog(nightly(*[good] * 5, bad, bad, bad, good, good, tag=tag))
    assert alerts(text, live) == [(job, "failed"), (job, "recovered")]


def test_the_newest_lines_may_come_first(tmp_path):
    lines = nightly(NAMED, NAMED_FAILS, NAMED)
    (path := tmp_path / "journal").write_text(journal(lines[::-1]))
    assert told(read_switches(path)) == at_once(journal(lines))


def test_logins_and_the_chatter_of_systemd_are_no_jobs():
    chatter = [
        "Started session-41.scope - Session 41 of User ann.",
        "Started Session 41 of user ann.",
        "Starting user@1000.service - User Manager for UID 1000...",
        "Started dump.timer - Every night.",
        "run-docker-netns-4f.mount: Deactivated successfully.",
        "Reached target timers.target - Timer Units.",
    ]
    assert at_once(syslog(nightly([(0, text) for text in chatter], NAMED))) == [
        ("dump.service", 86400, "on"),
        ("dump.service", 86430, "off"),
    ]


def test_the_fields_of_the_journal_may_come_late_and_in_any_language():
    unit = {"USER_UNIT": "dump.service", "MESSAGE": "Échec"}
    lines = nightly([(k - 300, "up") for k in range(300)], tag="kernel") + nightly(
        [(0, unit | {"JOB_TYPE": "start"}), (30, unit | {"UNIT_RESULT": "oom-kill"})]
    )
    *early, start, failure = journal(lines).splitlines(True)
    (reader := LineReader()).read("".join(early).encode())
    expected = [("dump.service", 0, "on"), ("dump.service", 30, "failed")]
    assert one_by_one(start + failure, reader) == expected


def test_what_a_unit_writes_is_its_event_unless_systemd_tells_of_its_runs():
    def output(unit):
        return {"_SYSTEMD_UNIT": "user@7.service", "_SYSTEMD_USER_UNIT": unit, "MESSAGE": [27]}

    lines = nightly(NAMED, NAMED) + nightly(
        [], [(5, output("dump.service")), (6, output("sync.service"))], tag="sh[3]"
    )
    assert at_once(journal(sorted(lines, key=lambda line: line[0])))[2:] == [
        ("dump.service", 86400, "on"),
        ("sync.service", 86406, None),
        ("dump.service", 86430, "off"),
    ]


@pytest.mark.parametrize(
    ("text", "state"),
    [
        *[(text, "failed") for text in ("failed", "ERROR: nightly dump failed", "job aborted.")],
        *[(text, "failed") for text in ("FAILED (disk full)", "exited with status 2")],
        *[(text, None) for text in ("Failed password for ann", "lookup failed", "0 failed")],
        *[(text, None) for text in ("error: no banner", "exited with status 0")],
    ],
)
def test_a_program_may_say_that_it_failed(tmp_path, text, state):
    (path := tmp_path / "syslog").write_text(
        syslog(nightly([(0, "wrote 9 tables")], [(0, text)], tag="dump[8]"))
    )
    assert told(read_switches(path, year=2025)) == [("dump", 0, None), ("dump", 86400, state)]
    assert len(ltddm.read(path).to_frame()) == 2


def test_other_streams_than_the_jobs_have_every_line():
    text = syslog(nightly(NAMED))
    every = [("systemd", after, None) for after, _ in NAMED]
    assert at_once(text, stream="program") == every
    assert at_once(text, schema=Schema(time=("time",), stream=("program",), instants=True)) == every
    assert at_once(text, stream=["host", "job"])[0] == ("shop/dump.service", 0, "on")
    assert at_once(text, instants=True) == [("dump.service", 0, None)]


@pytest.mark.parametrize(
    "fold",
    [
        "shop last message repeated 3 times",
        "shop beat[2]: message repeated 3 times: [ alive]",
        "--- last message repeated 3 times ---",
    ],
)
def test_folded_messages_are_spread_evenly(fold):
    text = f"Apr  1 03:00:00 shop beat[2]: alive\nApr  1 03:03:00 {fold}\nApr  1 03:06:00 {fold}\n"
    assert at_once(text) == one_by_one(text) == [("beat", 60 * k, None) for k in range(7)]


@pytest.mark.parametrize("wrong", ["Jan  1 00:00", "Dec 31 19:00", "Sep  9 09:00"])
def test_lines_with_a_wrong_clock_are_set_aside(tmp_path, wrong):
    lines = syslog(nightly(*[[(0, "ok")]] * 4, tag="dump")).splitlines(True)
    lines[2:2] = [f"{wrong}:0{k} shop kernel: booting\n" for k in range(5)]
    (path := tmp_path / "syslog").write_text("".join(lines))
    expected = [("dump", 86400 * k, None) for k in range(4)]
    with pytest.warns(UserWarning, match="left out 5 of 9 rows whose date is far"):
        assert told(read_switches(path, year=2025)) == expected
    assert one_by_one("".join(lines)) == expected


def test_a_long_silence_is_believed_once_the_log_goes_on():
    text = syslog(nightly([(0, "ok")], *[[]] * 99, [(0, "ok")], [(0, "ok")], tag="dump"))
    assert [at // 86400 for _, at, _ in at_once(text)] == [0, 100, 101]
    assert [at // 86400 for _, at, _ in one_by_one(text)] == [0, 101]


@pytest.mark.parametrize(
    ("titles", "good", "bad"),
    [
        ("time,exit_code", "{at},0", "{at},1"),
        ("time,Return Code", "{at},0", "{at},137"),
        ("time,status", "{at},finished", "{at},failed"),
        ("time,result", "{at},green", "{at},error"),
        ("startTime,completionTime,status", "{at},{end},Complete", "{at},,Failed"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_failure_in_a_table_is_seen_whatever_the_good_runs_say(titles, good, bad):
    nights = [NIGHT + k * DAY for k in range(18)]
    rows = [
        "dump," + (good if k < 15 else bad).format(at=at, end=at + 30 * SECOND)
        for k, at in enumerate(nights)
    ]
    assert alerts("\n".join([f"job,{titles}", *rows, ""])) == [("dump", "failed")]


BANNER = "[    0.000000] Linux version 6.1.0"


def booted(at, *more):
    """A boot, with the lines of a unit and of a program that come with it."""
    lines = [("kernel", BANNER), ("systemd[1]", "Started getty.service."), ("ifup[9]", "up"), *more]
    return [(at + k * SECOND, *line) for k, line in enumerate(lines)]


def hourly(days):
    hours = pd.date_range(NIGHT, periods=24 * days, freq="h")
    return [(at, "CRON[7]", "(root) CMD (sync)") for at in hours]


@FORMS
def test_a_host_that_stops_booting_has_nothing_overdue(form):
    boots = [line for day in (0.1, 1.1, 2.8) for line in booted(NIGHT + day * DAY)]
    reports = alerts(form(sorted(boots + hourly(14))))
    assert {stream for stream, _ in reports} <= {"kernel"}


def test_a_job_counts_at_boots_once_it_has_failed_or_run_at_another_time(tmp_path):
    fails = "systemd[1]", "dump.service: Failed with result 'exit-code'."
    lines = [*booted(NIGHT, fails), (NIGHT + DAY / 2, "ifup[9]", "up"), *booted(NIGHT + DAY)]
    text, reader = syslog(lines), LineReader(year=2025)
    heard = one_by_one(text, reader)
    assert [x[:2] for x in heard if x[0] in ("ifup", "getty.service")] == [
        ("ifup", 43200),
        ("ifup", 86402),
    ]
    assert ("dump.service", 3, "failed") in heard
    saved = Schema.from_json(json.loads(json.dumps(reader.schema.to_json())))
    assert heard == at_once(text) == at_once(text, schema=saved)
    # A network learns all of them, and so must a watch that has its cues.
    (tmp_path / "syslog").write_text(text)
    whole = read_log(tmp_path / "syslog", year=2025)
    assert "getty.service" in whole.names
    assert "getty.service" in {x[0] for x in at_once(text, schema=whole.schema)}


def test_the_boot_of_one_host_hides_nothing_on_another():
    other = syslog([(NIGHT + 9 * SECOND, "backup[3]", "done")]).replace(" shop ", " db ")
    assert [x[0] for x in at_once(syslog(booted(NIGHT)) + other)] == ["kernel", "backup"]


def test_a_run_ends_though_the_clock_was_set_back_during_it(tmp_path):
    text = syslog(nightly(*[NAMED] * 5, [NAMED[0], (-9, NAMED[1][1]), (-9, NAMED[2][1])]))
    (tmp_path / "syslog").write_text(text)
    for heard in one_by_one(text), told(read_switches(tmp_path / "syslog", year=2025)):
        assert heard[-2:] == [("dump.service", 432000, "on"), ("dump.service", 432000, "off")]


def test_a_daemon_that_comes_up_as_another_unit_ends_does_not_take_its_name():
    lines = [
        *UNITS["249"][0],
        (40, "Starting Web server..."),
        (41, "tidy.service: Deactivated successfully."),
        (41, "Started Web server."),
    ]
    heard = at_once(syslog(nightly(lines)))
    assert {x[0] for x in heard} == {"dump.service", "tidy.service", "Web server"}
