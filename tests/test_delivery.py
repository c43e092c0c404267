import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pytest

from ltddm.cli.watch import watch as command
from ltddm.forecast import delivery
from ltddm.forecast.delivery import Notifier, Printer
from ltddm.forecast.outlets import resume
from watching import beats, eventually, watching

SECRET = "hunter2secret"


@pytest.fixture
def webhook():
    """A server on loopback that keeps the messages it takes. It refuses them while `down`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            down = server.down
            (server.refused if down else server.taken).append(body)
            self.send_response(503 if down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.down, server.taken, server.refused = False, [], []
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"json://me:{SECRET}@{server.address}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def overdue(name):
    return {"stream": name, "status": "overdue", "time": 9, "predicted": 5, "deadline": 6}


def deliver(url, reports):
    Notifier(url, 1, reports).close(time.monotonic() + 60)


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
        Notifier(url, 2, [])
    assert SECRET not in str(error.value) + caplog.text


def test_an_end_does_not_wait_for_a_service_that_is_down(webhook, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", 3600)
    webhook.down = True
    with pytest.warns(UserWarning) as said:
        Notifier(webhook.url, 1, [overdue("a")]).close(0)
        eventually(lambda: len(said) == 2)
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
