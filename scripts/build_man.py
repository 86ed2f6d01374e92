"""Writes man/ from the command tree and docs/. Run `make man`."""

import re
import textwrap
from pathlib import Path

import typer

from funtools import __version__
from funtools.cli.app import build_app

ROOT = Path(__file__).parent.parent
# A wheel has no docs/, so each man page ends with its command's guides.
GUIDES = {
    "score": ["fun-lda"],
    "enrich": ["enrich"],
    "ldsc-weight": ["ldsc"],
    "csp": ["csp"],
    "stack-hmm": ["stack-hmm", "association"],
    "export": ["hub"],
    "merge": ["workflow"],
    "report": ["report"],
}
ABOUT_EXAMPLES = (
    "Examples run after `funtools example demo`, in the order of this list: each may use the files of those "
    "before it. The pages of `score` and most later commands end with a guide to inputs and limits."
)


def escape(text):
    """Plain text for roff, with `code` and **stress** in bold."""
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    text = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text)
    text = re.sub(r"`([^`]+)`|\*\*([^*]+)\*\*", lambda found: rf"\fB{found[1] or found[2]}\fR", text)
    text = re.sub(r"(?<!\S)\*(\w[\w ]*)\*", r"\\fI\1\\fR", text)
    text = re.sub(r"[^\x00-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def verbatim(text):
    return [".PP", ".RS 2", ".nf", escape(textwrap.dedent(text).strip("\n")), ".fi", ".RE"]


def from_markdown(text, headings):
    """The few kinds of block that the docs use. `headings` gives the macro for each depth."""
    lines = []
    for block in re.findall(r"(?ms)^```.*?^```|^\S.*?(?=\n\n|\Z)", text):
        rows = block.strip().split("\n")
        if block.startswith("```"):
            lines += verbatim("\n".join(rows[1:-1]))
        elif heading := re.match(r"(#+) (.*)", block):
            macro = headings[min(len(heading[1]), len(headings)) - 1]
            title = heading[2].replace("`", "")
            lines.append(f'{macro} "{escape(title.upper() if macro == ".SH" else title)}"')
        elif block.startswith("|"):
            for row in [re.sub(r"\w[\w ]*\w(?= \|)", r"*\g<0>*", rows[0]), *rows[2:]]:
                term, *cells = (
                    cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]
                )
                lines += [".TP", escape(term), escape("; ".join(filter(None, cells)))]
        elif block.startswith("- "):
            for item in re.split(r"(?m)^- ", block)[1:]:
                lines += [r".IP \(bu 2", escape(" ".join(item.split()))]
        else:
            lines += [".PP", escape(" ".join(block.split()))]
    return lines


def page(name, section, summary, body, see_also):
    head = [f'.TH {name.upper()} {section} "" "funtools {__version__}" "funtools manual"', ".nh", ".ad l"]
    head += [".SH NAME", rf"{escape(name)} \- {escape(summary[0].lower() + summary[1:].rstrip('.'))}"]
    return "\n".join([*head, *body, '.SH "SEE ALSO"', escape(", ".join(see_also))]) + "\n"


def summary_of(command):
    return command.help.partition("\n")[0]


def parameter_lines(parameter):
    is_flag = getattr(parameter, "is_flag", False)
    value = "" if is_flag else parameter.metavar
    flags = sorted([*parameter.opts, *parameter.secondary_opts], key=len)
    names = ", ".join(f"`{flag}`" for flag in flags if flag.startswith("-"))
    text = parameter.help or ""
    if parameter.default not in (None, (), []) and not is_flag:
        text += f" Default: {getattr(parameter.default, 'value', parameter.default)}."
    return [".TP", escape(f"{names} {value}".strip()), escape(text)]


def command_sections(path, command):
    arguments = [p.metavar or p.name.upper() for p in command.params if p.param_type_name == "argument"]
    required = [
        f"{p.opts[-1]} {p.metavar}" for p in command.params if p.param_type_name == "option" and p.required
    ]
    return {
        "SYNOPSIS": [".PP", escape(" ".join([f"`{path}`", "[OPTIONS]", *arguments, *required]))],
        "DESCRIPTION": from_markdown(command.help.replace("\b\n", ""), [".SS"]),
        "OPTIONS": [line for parameter in command.params for line in parameter_lines(parameter)],
        "EXAMPLES": verbatim((command.epilog or "").partition("Examples:\n")[2]),
    }


def guide_lines(name):
    """Less the Python API, and figures with their captions."""
    text = (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")
    text = re.sub(r"(?ms)^## Python API$.*?(?=^## |\Z)|^!\[.*?\n\n.*?\n\n", "", text)
    return from_markdown(re.sub(r"\s*See also\s.*?\)\.\n", "\n", text, flags=re.DOTALL), [".SH", ".SS"])


def subcommands(group):
    return {name: group.commands[name] for name in group.list_commands(None)}


def command_page(name, command):
    body = []
    if hasattr(command, "commands"):
        body += [
            ".SH SYNOPSIS",
            escape(f"`funtools {name}` {' | '.join(subcommands(command))} [OPTIONS] ..."),
        ]
        for step, subcommand in subcommands(command).items():
            body.append(f'.SH "{escape(f"{name} {step}".upper())}"')
            for title, lines in command_sections(f"funtools {name} {step}", subcommand).items():
                body += [f".SS {title.capitalize()}", *lines]
    else:
        for title, lines in command_sections(f"funtools {name}", command).items():
            body += [f".SH {title}", *lines]
    body += [line for guide in GUIDES.get(name, ()) for line in guide_lines(guide)]
    return page(f"funtools-{name}", 1, summary_of(command), body, ["`funtools`(1)", "`funtools`(5)"])


def pages():
    """The text of every page, by file name."""
    root = typer.main.get_command(build_app())
    commands = subcommands(root)
    overview = [".SH SYNOPSIS", escape("`funtools` COMMAND [OPTIONS] ..."), ".SH COMMANDS"]
    for name, command in commands.items():
        overview += [".TP", escape(f"`{name}`"), escape(summary_of(command))]
    overview += [".PP", escape(ABOUT_EXAMPLES)]
    conventions = (ROOT / "docs/conventions.md").read_text(encoding="utf-8")
    overview += from_markdown(conventions, [".SH", ".SH", ".SS"])
    chapters = sorted(
        (ROOT / "docs/formats").glob("*.md"), key=lambda path: (path.stem != "README", path.stem)
    )
    formats = from_markdown(
        "\n\n".join(path.read_text(encoding="utf-8") for path in chapters), [".SH", ".SS"]
    )
    return {
        "funtools.1": page(
            "funtools",
            1,
            root.help,
            overview,
            [*(f"`funtools-{name}`(1)" for name in commands), "`funtools`(5)"],
        ),
        "funtools.5": page("funtools", 5, "The HDF5 files of funtools", formats, ["`funtools`(1)"]),
        **{f"funtools-{name}.1": command_page(name, command) for name, command in commands.items()},
    }


if __name__ == "__main__":
    for file_name, content in pages().items():
        (ROOT / "man" / file_name).write_text(content)
