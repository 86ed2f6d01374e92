"""The `@command` decorator, which gives every command the shared options and manners."""

import errno
import inspect
import logging
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import is_dataclass
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer

from funtools import feedback, parallel
from funtools.cli.options import Seed
from funtools.errors import FuntoolsError
from funtools.io.inputs import guarding
from funtools.io.outputs import check_writable

Function = TypeVar("Function", bound=Callable[..., None])

COMMANDS: dict[str, Callable[..., None]] = {}

_Threads = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Threads to use. Default: every usable CPU.")
]
_Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print no notes or progress.")]
_SHARED = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, annotation, default in [
        ("seed", Seed, 0),
        ("threads", _Threads, None),
        ("quiet", _Quiet, False),
        ("context", typer.Context, None),
    ]
]


def command(name: str) -> Callable[[Function], Function]:
    """Register a command, such as `score` or `csp fit`. Its docstring is its help and its man page.

    In the docstring, lines after `Examples:` are shell commands, each under a `#` comment.
    A parameter whose type is a dataclass stands for the options that are its fields.
    """

    def register(function: Function) -> Function:
        own = {parameter.name: parameter for parameter in _parameters(function)}
        parameters = [*own.values(), *(parameter for parameter in _SHARED if parameter.name not in own)]

        @wraps(function)
        def run(**options: Any) -> None:
            _refuse_nan(options["context"])
            parallel.set_threads(options["threads"])
            output = options.get("output")
            with (
                _errors_as_exit_codes(),
                _feedback(options["quiet"], to_stdout=output is None),
                guarding(output or ""),
            ):
                if output is not None and not os.path.isdir(output):
                    check_writable(output)
                _call(function, options)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        COMMANDS[name] = run
        return function

    return register


def _parameters(function: Any) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _parameters(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call(function: Any, options: dict[str, Any]) -> Any:
    return function(
        **{
            name: _call(parameter.annotation, options)
            if is_dataclass(parameter.annotation)
            else options[name]
            for name, parameter in inspect.signature(function).parameters.items()
        }
    )


def _refuse_nan(context: typer.Context) -> None:
    """NaN passes any check of range."""
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        if isinstance(value, float) and math.isnan(value):
            raise typer.BadParameter("give a number", context, param_hint=parameter.opts[0])


@contextmanager
def _feedback(quiet: bool, to_stdout: bool) -> Iterator[None]:
    with ExitStack() as stack:
        if not quiet:
            if sys.stderr.isatty() and not (to_stdout and sys.stdout.isatty()):
                stack.enter_context(feedback.progress_bars())
            handler = logging.StreamHandler(sys.stderr)
            handler.setFormatter(logging.Formatter("funtools: %(message)s"))
            feedback.logger.setLevel(logging.INFO)
            feedback.logger.addHandler(handler)
            stack.callback(feedback.logger.removeHandler, handler)
        yield


@contextmanager
def _errors_as_exit_codes() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        _abandon_stdout()
    except (FuntoolsError, OSError, MemoryError) as error:
        message = str(error) or "out of memory; use a smaller input or fewer threads"
        if isinstance(error, OSError) and error.errno:
            message = os.strerror(error.errno).lower()
            # Every other failed write names its file.
            if not error.filename and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF):
                error.filename = "stdout"
                _abandon_stdout()
            message = f"{error.filename}: {message}" if error.filename else message
        print("funtools: error:", " ".join(message.splitlines()), file=sys.stderr)
        raise typer.Exit(getattr(error, "exit_code", 1)) from None


def _abandon_stdout() -> None:
    """Keep Python's last flush from reporting the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
