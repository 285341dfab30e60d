"""The options that commands share."""

from collections.abc import Sequence
from typing import Annotated

import typer

from twofold.errors import InvalidInput

DEFAULT_STORE, DEFAULT_KB = ".twofold", "default"
_STORE_HELP = "A folder, or a postgresql://, opensearch:// or elasticsearch:// URL."
Store = Annotated[str, typer.Option("--store", envvar="TWOFOLD_STORE", metavar="STORE", help=_STORE_HELP)]
Kb = Annotated[str, typer.Option("--kb", metavar="NAME", help="The knowledge base.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Groups = Annotated[list[str] | None, typer.Option("--group", metavar="G", help="Also see this group's pages.")]
AllGroups = Annotated[bool, typer.Option("--all-groups", help="See every page.")]
Embedder = Annotated[str | None, typer.Option(metavar="MODEL", help="A hub name or a folder.")]


def assignments(pairs: Sequence[str]) -> dict[str, str | None]:
    """`NAME=VALUE` pairs. An empty value stands for the default."""
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise InvalidInput(f"Write a setting as NAME=VALUE, not {bare[0]!r}.")
    return {name.strip().replace("-", "_"): value or None for name, _, value in (pair.partition("=") for pair in pairs)}
