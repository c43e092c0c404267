"""A live log, read in batches as a file is read whole."""

import json
import warnings
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from ltddm._core import count_lines
from ltddm.data.event_log import EventLog
from ltddm.errors import BadValue
from ltddm.io.table.apply import Carry, Rows
from ltddm.io.table.grid import FEW, LONGEST_LINE, Grid, NoRows, Report
from ltddm.io.table.header import HEAD
from ltddm.io.table.infer import infer
from ltddm.io.table.logs import is_document
from ltddm.io.table.schema import ROLES, Schema
from ltddm.io.table.text import Decoder, Layout, find_layout
from ltddm.io.table.words import START, WHEN, has

Skipped = list[tuple[int, str]]  # the number of each line that could not be read, and the reason

_NOTHING = EventLog((), np.zeros(0, np.int64), pd.Index([], float))
_YOUTH = 20  # lines, after which a question that they raise is asked
_LONGEST_DOCUMENT = 1 << 28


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
        self._before, self._options = schema, {k: v for k, v in options.items() if v is not None}
        self._given = (schema or Schema()).overridden(options)
        self._decoder = Decoder(self._given.encoding, lenient=True)
        self._layout: Layout | None = None
        self._carry = Carry()
        self._head = ""  # the first lines, while they can still change the schema
        self._lines = self._checked = self._read = self._failed = 0
        self._problem = ""
        self._doubt: BadValue | None = None

    def read(self, chunk: bytes) -> tuple[EventLog, Skipped]:
        """The events in the lines that this chunk completes, and the lines that were skipped."""
        longest = LONGEST_LINE if self._lines else _LONGEST_DOCUMENT
        return self._take(self._decoder.lines(chunk, False, longest), False)

    def close(self) -> tuple[EventLog, Skipped]:
        """At the end of the input, the same for a last line that has no end."""
        found = self._take(self._decoder.lines(b"", True), True)
        if self._failed and not self._read:
            raise BadValue(f"no line could be read: {self._problem}")
        if self._doubt:
            raise self._doubt
        return found

    def _take(self, text: str, final: bool) -> tuple[EventLog, Skipped]:
        if not text and (self.schema or not final):
            return _NOTHING, []
        first, self._lines = self._lines + 1, self._lines + count_lines(text)
        if self.schema is None:
            self._head += text
            if not self._begin(final):
                return _NOTHING, []
            text, first = self._head, 1
        elif first <= HEAD:
            self._revise(text, first)
        log, skipped = self._apply(text, first, self._carry)
        self._read += len(log.on) > 0 or log.sampled is not None
        self._failed += len(skipped)
        if skipped and not self._problem:
            self._problem = "line {}: {}".format(*skipped[0])
        if self._failed > HEAD and not self._read:
            raise BadValue(f"no line could be read: {self._problem}")
        return log, skipped

    def _begin(self, final: bool) -> bool:
        """Infer the schema, unless more lines must come first."""
        count = sum(map(bool, self._head.split("\n")))
        try:
            if not final and is_document(self._head):
                json.loads(self._head)
            self._infer(self._head)
        except NoRows:
            titled = not count or (count == 1 and has(self._head, WHEN | START))
            if not titled and (final or (count >= HEAD and not self._given.where)):
                raise
        except BadValue as error:
            if final or count >= FEW:  # the first lines of a log may be a banner
                raise
            warnings.warn(f"waiting for more lines, since {error}", stacklevel=4)
        except (json.JSONDecodeError, RecursionError):
            pass  # the rest of the document is still to come
        return self.schema is not None

    def _infer(self, text: str) -> None:
        layout = find_layout(text, self._given, lenient=True)
        grid = deepcopy(layout).grid(text, 1, Report(lenient=True, live=True))
        schema = infer(grid, self._options, self._before, lenient=True)
        if schema.prices:
            raise BadValue("closing prices are read from a whole file, and not from a live log")
        self._layout, self.schema, self._checked = layout, schema, self._lines

    def _revise(self, text: str, first: int) -> None:
        """Infer again if the log has doubled, or if most of it cannot be read."""
        earlier, old = self._head, self.schema
        with warnings.catch_warnings(action="ignore"):
            skipped = dict(self._apply(earlier + text, 1, Carry(), deepcopy(self._layout))[1])
            self._head += text
            lines = self._head.split("\n")[:-1]
            if 2 * len(skipped) <= sum(map(bool, lines)):
                if self._lines < 2 * self._checked and self._lines > _YOUTH:
                    return
                lines = ["" if number in skipped else line for number, line in enumerate(lines, 1)]
            try:
                self._infer("\n".join(lines) + "\n")
                self._doubt = None
            except BadValue as error:
                self._doubt = error
            if self.schema != old:
                self._apply(earlier, 1, carry := Carry())
                self._carry = carry
        assert old and self.schema
        if self._doubt and self._lines > _YOUTH:
            raise self._doubt
        if any(getattr(old, role) != getattr(self.schema, role) for role in ROLES[:-1]):
            warnings.warn(f"from line {first} on, the log is read as {self.schema}", stacklevel=4)

    def _apply(
        self, text: str, first: int, carry: Carry, layout: Layout | None = None
    ) -> tuple[EventLog, Skipped]:
        layout, report = layout or self._layout, Report(lenient=True, live=True)
        assert layout and self.schema
        cells = layout.grid(text, first, report).cells
        if layout.header:
            cells = cells.set_axis(self.schema.titles, axis=1)
        cells = Grid(cells.reindex(columns=self.schema.titles, fill_value="")).cells
        log = Rows(cells, self.schema, report, carry).switches() if len(cells) else _NOTHING
        return log, sorted(report.skipped.items())
