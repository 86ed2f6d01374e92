"""Where the program starts. Signals are taken over before anything slow is imported."""

import atexit
import gc

from funtools.stopping import stopping_on_signals

_OBJECTS_PER_COLLECTION = 100_000


def main() -> None:
    # Searching the imported modules for garbage, as they load and again at exit, took a fifth of a short run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    with stopping_on_signals():
        from funtools.cli import app

        app.main()


if __name__ == "__main__":
    main()
