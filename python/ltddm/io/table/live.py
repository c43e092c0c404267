"""A live log, read in batches as a file is read whole."""

import json
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from ltddm._core import count_lines
from ltddm.data.event_log import EventLog
from ltddm.errors import BadValue, warn
from ltddm.io.table import events, system
from ltddm.io.table.grid import FEW, LONGEST_LINE, Grid, Layout, NoRows, Scan
from ltddm.io.table.header import HEAD
from ltddm.io.table.infer import infer
from ltddm.io.table.jobs import Jobs
from ltddm.io.table.records import is_document
from ltddm.io.table.rows import parse
from ltddm.io.table.schema import ROLES, Schema, checked
from ltddm.io.table.text import COMMENT, Decoder, find_layout
from ltddm.io.table.words import START, WHEN, has

Batch = tuple[EventLog, list[tuple[int, str]]]  # events, and each skipped line with the reason

_NOTHING = EventLog((), np.zeros(0, np.int64), pd.Index([], float))
_BANNER = 10  # unreadable lines with which a log may begin
_YOUTH = 20  # lines, after which a question that they raise is asked
_LONGEST_DOCUMENT = 1 << 28
_LONGEST_PREAMBLE = 1 << 18  # characters of comments and titles
_QUOTED, _UNCLOSED = r'"[^"]*"', r'(?m)(^|[,;|\t])"'


class LineReader:
    """Reads a log as it arrives. The options are those of `read`, and override a `schema`.

    The schema comes from the first lines, even from one. Until the log has as many lines as show a
    file's layout, it is checked against those that follow.

    >>> log, skipped = LineReader().read(b"backup,5\\nnonsense\\nbackup,9\\nback")
    >>> log.switches()["time"].tolist(), [line for line, reason in skipped]
    ([5.0, 9.0], [2])
    """

    def __init__(self, schema: Schema | None = None, **options: Any) -> None:
        self.schema: Schema | None = None
        self._before, self._options = schema, checked(options)
        self._given = (schema or Schema()).overridden(self._options)
        self._decoder = Decoder(self._given.encoding, lenient=True)
        self._layout: Layout
        self._scan = Scan(lenient=True, live=True)
        self._head = ""  # the first lines, while they can still change the schema
        self._lines = self._checked = 0  # how many there are, and how many gave the schema
        self._taken: dict[str, bool] = {}
        self._doubt: BadValue | None = None
        self._unread: list[tuple[int, str]] | None = []  # the skipped lines, until one is read

    def take_over(self, switched: dict[str, bool]) -> None:
        """Go on with streams that no schema of jobs has read, given whether each has states."""
        self._taken = switched

    def retired(self) -> list[str]:
        """Those of them that can have no more events, once that is known. Each is given once."""
        if not self.schema:
            return []
        taken, self._taken = self._taken, {}
        gone = [name for name, states in taken.items() if not states and system.is_no_job(name)]
        return gone if self.schema.by_jobs else []

    @property
    def hosts(self) -> dict[str, str]:
        """The host of each stream in the last batch, if the log names hosts."""
        return self._scan.hosts

    def read(self, chunk: bytes) -> Batch:
        """The events in the lines that this chunk completes, and the lines that were skipped."""
        longest = LONGEST_LINE if self._lines else _LONGEST_DOCUMENT
        return self._take(self._decoder.lines(chunk, False, longest), final=False)

    def close(self) -> Batch:
        """At the end of the input, the same for a last line that has no end."""
        return self._take(self._decoder.lines(b"", True), final=True)

    def _take(self, text: str, final: bool) -> Batch:
        first, self._lines = self._lines + 1, self._lines + count_lines(text)
        if self.schema is None and (text or final):
            self._head, self._scan = self._head + text, Scan(lenient=True, live=True)
            grid = self._begin(final)
            log, skipped = self._events(grid, self._scan) if grid else (_NOTHING, [])
        else:
            if text and first <= HEAD:
                self._revise(text, first)
            log, skipped = self._apply(text, first, self._scan)
        if len(log.on) or log.sampled is not None:
            self._unread = None
        elif self._unread is not None:
            self._unread += skipped
            if len(self._unread) > (0 if final else HEAD if self._given.where else _BANNER):
                raise BadValue("no line could be read: line {}: {}".format(*self._unread[0]))
        if self._doubt and (final or self._lines > _YOUTH):
            raise self._doubt
        return log, skipped

    def _begin(self, final: bool) -> Grid | None:
        """Infer the schema and give the grid so far, unless more lines must come first."""
        # Comments may stand above a header, and its titles may be wrapped within quotation marks.
        text = self._head[:_LONGEST_PREAMBLE]
        text = re.sub(_QUOTED, lambda cell: " ".join(cell[0][1:-1].split()), text)
        count = sum(map(bool, COMMENT.sub("", text).split("\n")))
        if not final and (not count or (count < _BANNER and re.search(_UNCLOSED, text))):
            return None
        try:
            if not final and is_document(self._head):
                json.loads(self._head)
            return self._infer(self._head, self._scan)
        except NoRows:
            titled = not count or (count == 1 and has(text, WHEN | START))
            if not titled and (final or (count >= HEAD and not self._given.where)):
                raise
        except BadValue as error:
            if final or count >= FEW:  # the first lines of a log may be a banner
                raise
            warn(f"waiting for more lines, since {error}")
        except (json.JSONDecodeError, RecursionError):
            pass  # the rest of the document is still to come
        return None

    def _infer(self, text: str, scan: Scan) -> Grid:
        layout = find_layout(text, self._given, lenient=True)
        grid = layout(text, 1, scan)
        schema = infer(grid, self._options, self._before, lenient=True)
        if schema.prices:
            raise BadValue("closing prices are read from a whole file, and not from a live log")
        if schema.by_jobs and self._taken:
            schema = Jobs.of_streams(self._taken).saved(schema)
        self._layout, self.schema, self._checked, self._doubt = layout, schema, self._lines, None
        return grid

    def _revise(self, text: str, first: int) -> None:
        """Infer again if the log is young, or has doubled, or if most of it cannot be read."""
        earlier, self._head, old = self._head, self._head + text, self.schema
        with warnings.catch_warnings(action="ignore"):
            skipped = dict(self._apply(self._head, 1, Scan(lenient=True, live=True))[1])
            lines = self._head.split("\n")[:-1]
            if 2 * len(skipped) <= sum(map(bool, lines)):
                if _YOUTH < self._lines < 2 * self._checked:
                    return
                lines = ["" if number in skipped else line for number, line in enumerate(lines, 1)]
            try:
                self._infer("\n".join(lines) + "\n", Scan(lenient=True, live=True))
            except BadValue as error:
                self._doubt = error
            if self.schema != old:  # what the scan remembers must be as the new schema reads it
                self._scan = Scan(lenient=True, live=True)
                self._apply(earlier, 1, self._scan)
        if any(getattr(old, role) != getattr(self.schema, role) for role in ROLES):
            warn(f"from line {first} on, the log is read as {self.schema}")

    def _apply(self, text: str, first: int, scan: Scan) -> Batch:
        if not (text and self.schema):
            return _NOTHING, []
        scan.skipped = {}
        return self._events(self._layout(text, first, scan), scan)

    def _events(self, grid: Grid, scan: Scan) -> Batch:
        assert self.schema
        grid.inherit(self.schema.titles)
        cells = grid.cells.reindex(columns=self.schema.titles, fill_value="")
        log = _NOTHING if cells.empty else events.switches(parse(cells, self.schema, scan), scan)
        if log.schema and scan is self._scan:
            self.schema = log.schema  # which now knows the jobs of these lines
        return log, sorted(scan.skipped.items())
