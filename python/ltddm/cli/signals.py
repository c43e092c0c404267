"""The signals that stop a watch."""

import os
import signal
from contextlib import ExitStack
from types import FrameType

PATIENCE = 3.0  # seconds for which a watch that is to stop may go on with its batch
_KILLED = 128  # a shell's status for a process that a signal ended, less the signal's number


class Stop:
    """A signal is acted on between batches, so that the state is never half changed.

    A process that is stuck ends all the same, as if it were killed, and its last save stands.
    """

    def __init__(self, stack: ExitStack) -> None:
        self.status = 0  # with which to exit, once a signal has come
        self._patience = PATIENCE
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
                stack.callback(signal.signal, number, signal.signal(number, self._arrive))
        stack.callback(self._disarm)

    def allow(self, seconds: float) -> None:
        """The batch is done, and what is left to do may take this long."""
        self._patience = seconds
        if self.status:
            signal.setitimer(signal.ITIMER_REAL, seconds)

    def _arrive(self, number: int, _: FrameType | None) -> None:
        if not self.status:
            self.status = _KILLED + number
            signal.signal(signal.SIGALRM, lambda *_: os._exit(self.status))
            self.allow(self._patience)

    def _disarm(self) -> None:
        if self.status:
            signal.setitimer(signal.ITIMER_REAL, 0)
