"""Lays out `--help` without the Python types that Typer would show, such as `<list[str]>`."""

import re
from typing import Any

from typer.core import TyperCommand

_TYPE = re.compile(r" <(.+)>$")
_PLAIN_NAMES = {"int": "N", "float": "NUMBER", "str": "TEXT", "path": "PATH"}


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usage, description = record
                if parameter.param_type_name == "argument":
                    sections["Arguments"].append((_TYPE.sub("", usage), description))
                else:
                    sections["Options"].append((_TYPE.sub(_plain_name, usage), description))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def _plain_name(type_shown: re.Match[str]) -> str:
    """A list of choices, such as `off|light|full`, stays as it is."""
    name = type_shown[1].removesuffix(" range")
    return f" {_PLAIN_NAMES.get(name, name)}"
