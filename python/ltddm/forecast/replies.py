"""What a web service answered. Apprise says only whether it succeeded, so this asks Requests."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from requests import PreparedRequest, Response, Session
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

_replies: ContextVar[list[Response]] = ContextVar("replies")
_plain_send = Session.send


def _send(session: Session, request: PreparedRequest, **options: Any) -> Response:
    """Follow only a redirect that keeps the message. A 301 makes a POST an empty GET."""
    if (replies := _replies.get(None)) is None:
        return _plain_send(session, request, **options)
    for _ in range(session.max_redirects):
        reply = _plain_send(session, request, **options)
        if not reply.next or (reply.next.method, reply.next.body) != (request.method, request.body):
            break
        request = reply.next
    replies.append(reply)
    return reply


Session.send = _send  # type: ignore[assignment]


@contextmanager
def recorded() -> Iterator[list[Response]]:
    """The replies that this thread gets meanwhile. Other requests go as they always do."""
    replies: list[Response] = []
    token = _replies.set(replies)
    try:
        yield replies
    finally:
        _replies.reset(token)


def retry_after(reply: Response) -> float:
    """The seconds for which the service asks to be left alone."""
    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    return 0
