"""A step's keys as arguments of its command, checked against that command's own definition."""

import difflib
import glob
import hashlib
import os
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import typer
from steps import FILE_KEYS, FILE_OR_WORD_KEYS, PREFIX_KEYS

from funtools.cli.app import build_app
from funtools.errors import FuntoolsError, UsageError
from funtools.io.prefixes import split_name

_ALWAYS_WIRED = {"output", "threads", "help"}
_WORD = re.compile(r"\w+(\.p?\d+)?")


def refuse(where, problem):
    raise UsageError(f"config, {where}: {problem}") from None


@contextmanager
def checking(where):
    """Report what funtools refuses as a fault of this place in the config."""
    try:
        yield
    except (FuntoolsError, OSError) as error:
        refuse(where, error)


def section(where, value, known):
    """A mapping whose keys are among `known`. An underscore may stand for a hyphen."""
    if value is None or value is True:
        return {}
    if not isinstance(value, dict):
        refuse(where, f"expected lines of `key: value`, but found {value!r}")
    # YAML reads the key `null`, which csp has, as no value.
    keyed = {"null" if key is None else str(key).replace("_", "-"): item for key, item in value.items()}
    for key in keyed:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            remedy = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            refuse(where, f"there is no key {key}; {remedy}")
    return keyed


def texts(where, value):
    """One value or a list of them."""
    values = value if isinstance(value, list) else [value]
    if not values or any(isinstance(item, dict | list | bool) or item in (None, "") for item in values):
        refuse(where, f"expected text, a number or a list of them, but found {value!r}; put text in quotes")
    return [os.path.expanduser(str(item)) for item in values]


def files_at(where, path, is_prefix=False):
    """The file, those in the directory, or those that begin with the prefix."""
    if is_prefix:
        found = [Path(name) for name in glob.glob(glob.escape(path).replace("@", "*") + "*")]
    else:
        named = Path(split_name(path)[1])
        found = list(named.iterdir()) if named.is_dir() else [named]
    if not (files := sorted(file for file in found if file.is_file())):
        refuse(where, f"there is no file at {path}; paths are relative to {os.getcwd()}")
    return files


def stamp(files):
    """Changes when any of the files does.

    Users' files are no rule's `input`, because Snakemake would take braces in their names for wildcards.
    As a parameter, this reruns a job just as well.
    """
    facts = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@dataclass
class Options:
    """One step's part of the command line, and the user's files that it reads."""

    values: dict = field(default_factory=dict)
    """By key, the arguments that say it."""
    positional: list = field(default_factory=list)
    files: list = field(default_factory=list)
    links: dict = field(default_factory=dict)
    """By key, the step whose result it takes."""

    def text(self, key):
        return self.values[key][0].partition("=")[2] if key in self.values else None

    def set(self, key, text):
        self.values[key] = [f"--{key}={text}"]

    def arguments(self, without=None):
        named = [word for key in sorted(self.values) if key != without for word in self.values[key]]
        return [*named, "--", *self.positional] if self.positional else named


@cache
def _command(name):
    command = typer.main.get_command(build_app(name.split()))
    for word in name.split():
        command = command.commands[word]
    return command


def parameters_of(name):
    """A command's options and arguments, by their keys in the config."""
    return {each.opts[0].lstrip("-").replace("_", "-"): each for each in _command(name).params}


def read_options(where, step, given):
    wired = _ALWAYS_WIRED | set(step.wired.split())
    context = typer.Context(_command(step.command))
    parameters = {key: each for key, each in parameters_of(step.command).items() if key not in wired}
    keyed = section(where, given, list(parameters))
    for key, parameter in parameters.items():
        if key not in keyed and (parameter.required or key in step.required.split()):
            refuse(where, f"add the key {key}; `funtools {step.command} --help` describes it")
    options = Options()
    for key, value in keyed.items():
        place, parameter = f"{where}.{key}", parameters[key]
        if key in step.links and isinstance(value, bool):
            options.links |= {key: step.links[key]} if value else {}
        elif getattr(parameter, "is_flag", False):
            if not isinstance(value, bool):
                refuse(place, f"expected true or false, but found {value!r}")
            options.values[key] = parameter.opts[:1] if value else parameter.secondary_opts[:1]
        else:
            _add_values(place, key, parameter, context, texts(place, value), options)
    return options


def _add_values(where, key, parameter, context, values, options):
    is_positional = parameter.param_type_name == "argument"
    is_repeatable = parameter.multiple or parameter.nargs == -1
    names_files = is_positional or key in FILE_KEYS | PREFIX_KEYS
    if len(values) > 1 and not is_repeatable:
        if names_files:
            refuse(where, f"expected one file, but found {len(values)}")
        values = [",".join(values)]
    try:
        parameter.process_value(context, values if is_repeatable else values[0])
    except typer.BadParameter as error:
        refuse(where, f"cannot use {', '.join(values)}: {error.message}")
    for value in values:
        if names_files or (
            key in FILE_OR_WORD_KEYS and (os.path.exists(value) or not _WORD.fullmatch(value))
        ):
            options.files += files_at(where, value, key in PREFIX_KEYS)
    if is_positional:
        options.positional += values
    else:
        options.values[key] = [f"--{key}={value}" for value in values]
