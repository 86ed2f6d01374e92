"""Where the program starts. Signals are taken over before anything slow is imported."""

from funtools.stopping import stopping_on_signals


def main() -> None:
    with stopping_on_signals():
        from funtools.cli import app

        app.main()


if __name__ == "__main__":
    main()
