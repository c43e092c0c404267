"""One Apprise URL, and one attempt to send it a message."""

import hashlib
import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.forecast import messages
from ltddm.forecast.results import Report

_ROOM = 0.5  # of the length that a service allows, since escaping makes text longer
_VERBATIM = ("json", "xml", "form", "mailto")  # schemes in which an @ mentions nobody
# The settings by which Apprise's paging services tie a recovery to its alarm.
_KEYS = ("dedup", "alias", "entity", "entity_id", "external_id", "thirdparty")
_PAGING_REST = 0.5  # seconds between pages, where Apprise would wait 5.5
_DIGITS = 16  # of a digest


class Failure(NamedTuple):
    status: int | None = None  # of HTTP
    rest: float = 0  # the seconds for which the service asks to be left alone


class Service:
    """The URL holds secrets, so messages know it only by its `place` among those given.

    `watch` tells this watch's incidents from another's. Some paging services close an incident by
    a number that they gave it, which is kept in `folder`.
    """

    def __init__(self, url: str, place: int, watch: str = "", folder: Path | None = None) -> None:
        apprise = require("apprise", "alerts")
        logging.getLogger("apprise").disabled = True  # its messages quote parts of URLs
        self.name, self._watch = f"--notify URL number {place}", watch

        def plugin(**settings: Any) -> Any:
            # With a timeout of its own, Apprise would send on a thread that an exit waits for.
            asset = apprise.AppriseAsset(service_timeout=0, **settings)
            asset.http_redirects = False
            with suppress(ValueError):
                if (found := apprise.Apprise.instantiate(url, asset)) is not None:
                    return found
            raise BadValue(
                f"{self.name} is not one that Apprise knows. A webhook is json://HOST/PATH, or "
                "jsons://HOST/PATH for HTTPS"
            )

        self._plugin = plugin()
        self.id = _digest(place, self._plugin.url(privacy=True))
        settings = {*self._plugin.template_args, *self._plugin.template_tokens}
        self._keys = {key: getattr(self._plugin, key) for key in _KEYS if key in settings}
        if self.pages:
            if "action" in settings and not re.search("(?i)[?&]action=", url):
                url += "&action=map" if "?" in url else "?action=map"  # or a recovery would page
            keeps = folder and self._plugin.storage_mode != "memory"
            if folder and keeps:
                folder.mkdir(0o700, exist_ok=True)
            self._plugin = plugin(storage_path=str(folder) if keeps else None, storage_mode="flush")
            self._plugin.request_rate_per_sec = min(self._plugin.request_rate_per_sec, _PAGING_REST)
        self._apprise = apprise.Apprise(self._plugin)
        self._verbatim = self.pages or url.lower().startswith(_VERBATIM)

    @property
    def pages(self) -> bool:
        """Whether it keeps incidents, and so takes the reports one at a time."""
        return bool(self._keys)

    def send(self, reports: list[Report], reached: list[str]) -> Failure | None:
        """Send to the targets that have not been `reached`, and add to those."""
        from ltddm.forecast import replies

        plugin = self._plugin
        # Apprise asks these for each target, but would forget them when the call ends.
        plugin.is_delivered = lambda target, per_message=False: _digest(target) in reached
        plugin.mark_delivered = lambda target, per_message=False: reached.append(_digest(target))
        title = messages.title(reports)
        body = messages.body(reports, int(_ROOM * plugin.body_maxlen))
        if not self._verbatim:
            body = body.replace("@", "@\N{ZERO WIDTH SPACE}")
        if self.pages:
            title = body if plugin.title_maxlen else ""
            key = f"ltddm-{_digest(self._watch, reports[0]['stream'])}"
            for setting, given in self._keys.items():
                setattr(plugin, setting, f"{given}-{key}" if given else key)
        well = all(report["status"] == "recovered" for report in reports)
        kind = "success" if well else "failure"
        with replies.recorded() as heard:
            if self._apprise.notify(body, title, kind, body_format="text"):
                return None
        if not heard:
            return Failure()
        status = max(reply.status_code for reply in heard)
        return Failure(status, max(map(replies.retry_after, heard)))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_DIGITS]
