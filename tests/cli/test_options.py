"""Like options behave alike in every command."""

from typing import get_type_hints

import pytest

from funtools.cli import registry
from funtools.errors import UsageError
from funtools.genome import ALL_CHROMOSOMES, chromosome_list
from tests.conftest import COMMANDS

NUMBERS = [
    (path, option.opts[0])
    for path, command in COMMANDS.items()
    for option in command.params
    if get_type_hints(registry.COMMANDS[path])[option.name] in (float, float | None)
]


@pytest.mark.parametrize(("path", "option"), NUMBERS, ids=str)
def test_nan_is_no_number(funtools, path, option):
    required = [each for each in COMMANDS[path].params if each.required]
    words = [word for each in required for word in [each.opts[0]] * each.opts[0].startswith("-") + ["x.h5"]]
    error = funtools(*path.split(), *words, option, "nan", code=2).err
    assert f"Invalid value for {option}" in error.replace("'", "")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("chrX, 2,chr1", ["1", "2", "X"]),
        ("1 2 MT", ["1", "2", "M"]),
        ("chr20 - chr22,21", ["20", "21", "22"]),
        ("All", ALL_CHROMOSOMES),
    ],
)
def test_chromosome_lists(text, names):
    assert chromosome_list(text) == names


@pytest.mark.parametrize("text", ["", ",", "chr", "5-3"])
def test_bad_chromosome_lists(text):
    with pytest.raises(UsageError, match="--chromosomes"):
        chromosome_list(text)
