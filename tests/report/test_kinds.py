"""Every kind of result gives a section."""

from tests.conftest import ROOT

FIXTURES = sorted((ROOT / "tests/fixtures").rglob("*.h5"))


def test_released_files_share_a_page(funtools):
    page = funtools("report", *FIXTURES).out
    assert page.count("<h3>Provenance</h3>") >= len(FIXTURES)
    assert "nothing to draw" not in page
