import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pytest
from requests.adapters import HTTPAdapter

from ltddm.cli.watch import watch as command
from ltddm.forecast import delivery, messages, service
from ltddm.forecast.clocks import Lengths
from ltddm.forecast.delivery import Notifier, Printer
from ltddm.forecast.outlets import Outlets, resume
from ltddm.forecast.service import Service
from ltddm.forecast.watch import Watch
from watching import TIMEOUT, beats, eventually, watching

SECRET = "hunter2secret"


@pytest.fixture
def webhook():
    """A server on loopback that keeps the messages it takes. It refuses them while `down`.

    Its first replies are those in `script`: a status, and headers.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            usual = (503 if server.down else 200), {}
            status, headers = server.script.pop(0) if server.script else usual
            (server.taken if status == 200 else server.refused).append(body)
            server.asked.append(self.path)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps({"requestId": f"r{len(server.taken)}"}).encode())

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.down, server.taken, server.refused = False, [], []
        server.script, server.asked = [], []
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"json://me:{SECRET}@{server.address}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def pager(webhook, monkeypatch):
    """Every request, whatever its host, goes to the webhook."""
    send = HTTPAdapter.send

    def rerouted(adapter, request, **options):
        request.url = f"http://{webhook.address}{request.path_url}"
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", rerouted)
    monkeypatch.setattr(service, "_PAGING_REST", 0)
    return webhook


@pytest.fixture
def mail():
    """A mail server on loopback, which refuses the addresses in `full`, and waits for `awake`."""

    class Handler(StreamRequestHandler):
        def handle(self):
            server.called.set()
            server.awake.wait()
            self.wfile.write(b"220 ready\r\n")
            for line in map(bytes.decode, self.rfile):
                if (verb := line[:4].upper()) == "RCPT":
                    to = line.partition("<")[2].partition("@")[0]
                if verb == "DATA":
                    self.wfile.write(b"354 go on\r\n")
                    text = b"".join(iter(self.rfile.readline, b".\r\n"))
                    server.taken.append((to, message_from_bytes(text)["Subject"]))
                refused = verb == "RCPT" and to in server.full
                self.wfile.write(b"452 full\r\n" if refused else b"250 ok\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.full, server.taken, server.handle_error = set(), [], lambda *_: None
        server.called, server.awake = threading.Event(), threading.Event()
        server.awake.set()
        server.url = (
            f"mailto://127.0.0.1:{server.server_address[1]}"
            "?smtp=127.0.0.1&from=me@example.com&to=ann@example.com,bob@example.com"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.awake.set()
        server.shutdown()


def overdue(name):
    return {"stream": name, "status": "overdue", "time": 9, "predicted": 5, "deadline": 6}


def recovered(name):
    return overdue(name) | {"status": "recovered"}


def deliver(url, reports):
    Notifier(Service(url, 1), reports, []).close(time.monotonic() + 60)


def test_a_failed_delivery_is_retried_and_holds_nothing_up(webhook, tmp_path):
    webhook.down, state = True, tmp_path / "state"
    with watching("--state", state, env=os.environ | {"LTDDM_NOTIFY": webhook.url}) as watch:
        watch.write(beats("b", 3000) + beats("c", 3001) + beats("a", 6000))
        assert {watch.report(), watch.report()} == {("b", "overdue"), ("c", "overdue")}
        eventually(lambda: len(webhook.refused) > 1)  # so the first failure has been told
        watch.write("b,6001\n")
        assert watch.report() == ("b", "recovered")
        eventually(lambda: len(resume(state)[1]["unsent"]) == 3)
        _, said = watch.end(signal.SIGKILL)
    assert "number 1 failed" in said
    assert SECRET not in said and SECRET.encode() not in state.read_bytes()

    refused = len(webhook.refused)
    with watching("--state", state, "--notify", webhook.url) as watch:
        eventually(lambda: len(webhook.refused) > refused)
        webhook.down = False
        eventually(lambda: not resume(state)[1]["unsent"])
    [message] = webhook.taken
    assert message["title"] == "ltddm: 2 overdue, 1 recovered"
    assert message["message"].splitlines()[0] == "`b` is overdue: it was due at 3060.0"


def test_many_alerts_are_one_message_that_fits(webhook):
    deliver(webhook.url, [overdue(f"job {i}") for i in range(5000)])
    [message] = webhook.taken
    *lines, rest = message["message"].splitlines()
    assert (message["title"], rest) == ("ltddm: 5,000 overdue", f"and {5000 - len(lines):,} more")


def test_in_a_short_message_no_recovery_pushes_out_an_alarm():
    reports = [overdue("a"), recovered("a"), recovered("b"), overdue("c")]
    assert messages.body(reports, 40) == "`c` is overdue: it was due at 5\nand 3 more"


def test_a_silent_host_is_told_with_what_it_missed():
    report = overdue("host web") | {"streams": ["a", "b", "c"]}
    assert messages.body([report], 99) == "`host web` is silent: from 5 it missed `a`, `b`, `c`"


@pytest.mark.parametrize(
    ("url", "key", "action", "opens", "closes"),
    [
        ("pagerduty://key@token", "dedup_key", "event_action", "trigger", "resolve"),
        ("pagerduty://key@token?dedup=own", "dedup_key", "event_action", "trigger", "resolve"),
        ("splunk://route@token", "entity_id", "message_type", "CRITICAL", "RECOVERY"),
    ],
)
def test_a_recovery_closes_its_own_incident(pager, url, key, action, opens, closes):
    for report in (overdue("a"), overdue("b"), recovered("a")):
        assert Service(url, 1, "one watch").send([report], []) is None
    Service(url, 1, "another").send([overdue("a")], [])
    assert [sent[action] for sent in pager.taken] == [opens, opens, closes, opens]
    a, b, closed, others = (sent[key] for sent in pager.taken)
    assert closed == a and len({a, b, others}) == 3


def test_an_incident_is_closed_by_its_number_after_a_restart(pager, tmp_path):
    for report in (overdue("a"), overdue("b"), recovered("a")):
        Service("opsgenie://token", 1, "watch", tmp_path / "kept").send([report], [])
    assert pager.taken[0]["message"].startswith("`a` is overdue")
    assert pager.asked[2].startswith("/v2/alerts/r1/close")
    assert (tmp_path / "kept").stat().st_mode & 0o777 == 0o700


def test_a_paging_service_takes_the_reports_one_at_a_time(webhook, monkeypatch):
    monkeypatch.setattr(service, "_PAGING_REST", 0)
    url = f"goalert://{webhook.address}/{uuid.UUID(int=1, version=4)}"
    deliver(url, [overdue("a"), overdue("b"), recovered("a")])
    a, b, closed = (sent["dedup"] for sent in webhook.taken)
    assert closed == a != b


def test_a_redirect_is_followed_only_if_it_keeps_the_message(webhook):
    webhook.script = [(status, {"Location": "/moved"}) for status in (301, 308)]
    assert Service(webhook.url, 1).send([overdue("a")], []).status == 301
    assert Service(webhook.url, 1).send([overdue("a")], []) is None
    assert (len(webhook.taken), webhook.asked[-1]) == (1, "/moved")


def test_a_service_is_left_alone_for_as_long_as_it_asks(webhook, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", 0.001)
    webhook.script = [(429, {"Retry-After": "600"})]
    with pytest.warns(UserWarning) as said:
        Notifier(Service(webhook.url, 1), [overdue("a")], []).close(time.monotonic() + 0.5)
        eventually(lambda: len(said) == 2)
    assert (len(webhook.refused), webhook.taken) == (1, [])
    assert any("HTTP status 429" in str(warning.message) for warning in said)


def test_only_the_targets_that_failed_are_tried_again(mail, webhook, tmp_path, monkeypatch, capfd):
    def outlets():
        watch = Watch(*(saved := resume(state)), Lengths())
        return Outlets(watch, saved[1], Path("-"), state, (webhook.url, mail.url))

    monkeypatch.setattr(delivery, "GATHER", 0)
    monkeypatch.setattr("apprise.plugins.email.NotifyEmail.request_rate_per_sec", 0)
    mail.full, state = {"ann"}, tmp_path / "state"
    with pytest.warns(UserWarning) as said, monkeypatch.context() as patch:
        patch.setattr("ltddm.forecast.outlets.LAST_DELIVERY", 0.2)
        (first := outlets()).send([overdue("a")])
        eventually(lambda: mail.taken and webhook.taken)
        first.send([recovered("a")])  # which a bad address must not keep from the good one
        eventually(lambda: len(mail.taken) == len(webhook.taken) == 2)
        first.close()
    assert "number 2 failed for some of its targets" in str(said[0].message)
    mail.full = set()
    outlets().close()
    titles = ["ltddm: 1 overdue", "ltddm: 1 recovered"]
    assert mail.taken == [(to, title) for to in ("bob", "ann") for title in titles]
    assert [message["title"] for message in webhook.taken] == titles


def test_a_slow_server_does_not_hold_the_exit(mail):
    mail.awake.clear()
    script = "from ltddm.forecast import outlets; outlets.LAST_DELIVERY = 0; import ltddm.__main__"
    command = [sys.executable, "-c", script, "watch", "--notify", f"{mail.url}&cto=600&rto=600"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        try:
            print(beats("b", 3000) + beats("a", 6000), file=process.stdin, flush=True)
            assert mail.called.wait(TIMEOUT)
            assert "has not taken 1 of the reports" in process.communicate(timeout=TIMEOUT)[1]
        finally:
            process.kill()


def test_names_stay_text(webhook):
    name = "a@b `x`\r\nBcc: c <b>@all</b>"
    deliver(webhook.url, [overdue(name)])
    deliver(f"mmost://{webhook.address}/token", [overdue(name)])
    deliver(f"{webhook.url}?format=html", [overdue(name)])
    plain, chat, html = webhook.taken
    assert plain["message"].startswith("`a@b 'x'\\r\\nBcc: c <b>@all</b>` is overdue")
    assert plain["title"] == "ltddm: 1 overdue"
    assert "@all" not in chat["text"] and "@\u200ball" in chat["text"]
    assert "<b>" not in html["message"] and "&lt;b&gt;" in html["message"]


@pytest.mark.parametrize("url", [SECRET, f"nosuch://{SECRET}", f"json://[{SECRET}", "json://"])
def test_a_bad_url_is_refused_without_being_shown(url, caplog):
    with pytest.raises(ValueError, match="URL number 2 is not") as error:
        Service(url, 2)
    assert SECRET not in str(error.value) + caplog.text


def test_an_end_does_not_wait_for_a_service_that_is_down(webhook, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", 3600)
    monkeypatch.setattr(delivery, "GATHER", 0)
    webhook.down = True
    with pytest.warns(UserWarning) as said:
        notifier = Notifier(Service(webhook.url, 1), [overdue("a")], [])
        eventually(lambda: said)
        notifier.close(0)
    assert "has not taken 1 of the reports" in " ".join(str(w.message) for w in said)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_reports_wait_while_the_output_is_full(tmp_path):
    with Path("/dev/full").open("wb") as output, (tmp_path / "out").open("wb") as roomy:
        printer = Printer(output.fileno(), [])
        with pytest.warns(UserWarning, match="No space"):
            printer.send([overdue("a")])
        os.dup2(roomy.fileno(), output.fileno())
        printer.send([overdue("b")])
    lines = (tmp_path / "out").read_text().splitlines()
    assert list(map(json.loads, lines)) == [overdue("a"), overdue("b")]


def test_reports_wait_while_nobody_reads_them():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", 0) as output, os.fdopen(writing, "wb"):
        printer, reports = Printer(writing, []), [overdue(f"{k:9000}") for k in range(20)]
        printer.send(reports)
        assert printer.behind
        printed = b""
        while printed.count(b"\n") < len(reports):
            printed += output.read(1 << 20)
            printer.send([])
    assert list(map(json.loads, printed.splitlines())) == reports


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(port, path):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=60) as reply:
        return reply.read().decode()


@pytest.mark.parametrize(
    ("given", "address"),
    [("9", ("127.0.0.1", 9)), (":9", ("127.0.0.1", 9)), ("[::1]:9", ("::1", 9))],
)
def test_metrics_are_on_loopback_unless_a_host_is_given(given, address):
    assert command.make_context("watch", ["--metrics", given]).params["metrics"] == address


def test_a_port_that_is_taken_is_named(cli, webhook):
    done = cli("watch", "--metrics", webhook.server_port, stdin="", status=2)
    assert f"cannot listen on {webhook.address}" in done.stderr


ODD = 'b "\\{x}'
LOG = "".join(
    json.dumps({"stream": name, "time": last - 600 * i}) + "\n"
    for name, last in ((ODD, 30_000), ("a", 60_000))
    for i in range(19, -1, -1)
)


def test_metrics_give_each_streams_status():
    from prometheus_client.parser import text_string_to_metric_families as parse

    with watching("--metrics", port := free_port()) as watch:
        watch.write(LOG + "nonsense\n")
        assert watch.report() == (ODD, "overdue")
        chosen = parse(fetch(port, "/metrics?name[]=ltddm_alarm"))
        assert [(family.name, len(family.samples)) for family in chosen] == [("ltddm_alarm", 2)]
        samples = [sample for family in parse(fetch(port, "/metrics")) for sample in family.samples]
    found = {(s.name, *dict(sorted(s.labels.items())).values()): s.value for s in samples}
    assert found["ltddm_status", "overdue", ODD] == found["ltddm_status", "on time", "a"] == 1
    assert found["ltddm_deadline_seconds", ODD] < 0 < found["ltddm_deadline_seconds", "a"]
    assert found["ltddm_silence_seconds", ODD] == pytest.approx(30_000, abs=60)
    assert (found["ltddm_events_total", "a"], found["ltddm_skipped_lines_total",]) == (20, 1)


@pytest.mark.skipif(not shutil.which("prometheus"), reason="Prometheus is not installed")
def test_a_real_prometheus_scrapes_the_metrics(tmp_path):
    def alarms():
        found = json.loads(fetch(own, f"/api/v1/query?query={quote('ltddm_alarm')}"))
        return {row["metric"]["stream"]: row["value"][1] for row in found["data"]["result"]}

    with watching("--metrics", port := free_port()) as watch:
        watch.write(LOG)
        watch.report()
        job = {"job_name": "ltddm", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
        settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
        own = free_port()
        start = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        start.append(f"--web.listen-address=127.0.0.1:{own}")
        with subprocess.Popen(start, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
            try:
                assert eventually(alarms) == {"a": "0", ODD: "1"}
            finally:
                prometheus.kill()
