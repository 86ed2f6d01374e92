"""Ending the program on Ctrl-C, SIGTERM or SIGHUP: soon, without a word, and with status 128 + the signal."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

GRACE_SECONDS = 1.0
"""How long the usual clean-up may take to end the program. A kernel may not return for much longer."""

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SHOW_CURSOR = b"\x1b[?25h\n"
_undisturbed = threading.Lock()
_received: list[int] = []


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Run the whole program in this block. The first signal raises KeyboardInterrupt."""
    wakeups, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    threading.Thread(target=_end_after_grace, args=[wakeups], daemon=True).start()
    try:
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
                signal.signal(number, _interrupt)
        yield
    finally:
        # Whatever error the interrupt has become on its way here, it is not shown.
        if _received:
            os._exit(128 + _received[0])


@contextmanager
def undisturbed() -> Iterator[None]:
    """A signal does not cut this block short. It ends the program afterwards."""
    with _undisturbed:
        yield


def _interrupt(number: int, _frame: object) -> None:
    _received.append(number)
    if len(_received) == 1 and not _undisturbed.locked():
        # Inside a finaliser, the exception would be printed and then ignored.
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt


def _end_after_grace(wakeups: int) -> None:
    while (number := os.read(wakeups, 1)[0]) not in _SIGNALS:
        pass
    time.sleep(GRACE_SECONDS)
    with _undisturbed:
        if os.isatty(2):
            with suppress(OSError):
                os.write(2, _SHOW_CURSOR)  # a progress bar hides it
        os._exit(128 + number)
