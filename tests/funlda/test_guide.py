"""The values that the guide's Python gives."""

import re

from tests.conftest import ROOT


def test_the_python_of_the_guide(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").symlink_to(example)
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/fun-lda.md").read_text())[1], names)
    assert names["score"].max() > 0.9
    assert 0.03 < names["scores"].mean() < 0.07
