"""The guide's commands and Python run as written."""

import re
import shlex
from glob import glob

from tests.conftest import ROOT

GUIDE = (ROOT / "docs/fun-lda.md").read_text()


def test_the_guide_runs(funtools, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").symlink_to(example)
    for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", GUIDE)).splitlines():
        words = shlex.split(line.partition(" > ")[0])[1:]
        funtools(*(each for word in words for each in (glob(word) if "*" in word else [word])))
    assert (tmp_path / "heart.bw").exists()
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", GUIDE)[1], names)
    assert names["score"].max() > 0.9
    assert 0.03 < names["scores"].mean() < 0.07
