"""Runs `ltddm watch` in a process of its own."""

import json
import queue
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

TIMEOUT = 60


class Watching:
    def __init__(self, process):
        self.process, self.reports = process, queue.Queue()
        self.reader = threading.Thread(target=lambda: [*map(self.reports.put, process.stdout)])

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def report(self):
        report = json.loads(self.reports.get(timeout=TIMEOUT))
        return report["stream"], report["status"]

    def end(self, signal):
        """The exit status, and all that was said on standard error."""
        self.process.send_signal(signal)
        return self.process.wait(TIMEOUT), self.process.stderr.read()


@contextmanager
def watching(*arguments, **options):
    command = [sys.executable, "-m", "ltddm", "watch", *map(str, arguments)]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True, **options) as process:
        watch = Watching(process)
        watch.reader.start()
        try:
            yield watch
        finally:
            process.kill()
            watch.reader.join()


def eventually(find):
    """The first true result, allowing for a file or a server that is not there yet."""
    until = time.monotonic() + TIMEOUT
    while time.monotonic() < until:
        with suppress(OSError):
            if found := find():
                return found
        time.sleep(0.05)
    raise TimeoutError


def beats(name, last, period=60, count=20):
    return "".join(f"{name},{last - period * i}\n" for i in reversed(range(count)))
