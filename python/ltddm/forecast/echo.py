"""What a watch says can come back in the log that it reads, as under systemd it does."""

import re

from ltddm.io import LineReader
from ltddm.io.table.live import Batch

# Each begins with a literal, which is found many times as fast as a choice is.
_OWN = [
    # Its tag in a syslog of either kind and in the journal, or the title of a notification.
    re.compile(
        r"ltddm(?:\[\d+\]:| \d+ - |: \d[\d,]* (?:overdue|too frequent|failed|recovered)"
        r'|(?:(?<="SYSLOG_IDENTIFIER":"ltddm)|(?<="SYSLOG_IDENTIFIER": "ltddm))")'
    ),
    # Under any other tag or none: a report, a warning that would bring on another, and its note.
    re.compile(r'"predicted\\?": [^,\n]{1,40}, \\?"deadline\\?": '),
    re.compile(r"warning: (?:line \d+ is skipped: |so are [\d,]+ more, up to line )"),
    re.compile(r"Reading time (?:'|column \d)"),
]


class Reader(LineReader):
    """Takes a watch's own lines as empty ones, so that the others keep their numbers."""

    def _take(self, text: str, final: bool) -> Batch:
        for pattern in _OWN:
            kept, start = [], 0
            while found := pattern.search(text, start):
                kept.append(text[start : text.rfind("\n", 0, found.start()) + 1])
                start = text.index("\n", found.end())
            text = "".join([*kept, text[start:]])
        return super()._take(text, final)
