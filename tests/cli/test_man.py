import pytest

from funtools.cli.app import build_app
from funtools.cli.registry import COMMANDS
from scripts.build_man import ROOT, pages

build_app()


def test_committed_pages_match_the_commands():
    committed = {path.name: path.read_text() for path in (ROOT / "man").iterdir()}
    assert committed == pages(), "run `make man`"


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_every_option_in_help_is_in_the_man_page(funtools, name):
    text = funtools(*name.split(), "--help").out
    page = (ROOT / "man" / f"funtools-{name.split()[0]}.1").read_text().replace("\\-", "-")
    options = [line.split()[0].rstrip(",") for line in text.splitlines() if line.startswith("  -")]
    assert {"--seed", "--threads", "-q"} <= set(options)
    assert [option for option in options if option != "-h" and option not in page] == []
    assert "Examples:" in text
