"""`export` and `import`."""

from pathlib import Path
from typing import Annotated

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Json, Kb, Store
from twofold.cli.terminal import counted, print_result, progress_shown
from twofold.errors import InvalidInput


def export(
    file: Annotated[Path, typer.Argument(help="The file to write, such as kb.jsonl.gz.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Write a whole knowledge base to one file, with its vectors and restricted pages."""
    if file.exists() and not force:
        raise InvalidInput(f"{file} exists. Pass --force to replace it.")
    with progress_shown() as progress, twofold.open(store, kb, create=False) as base:
        pages = base.export_to(file, progress=progress)
    print_result(json, {"pages": pages}, f"Exported {counted(pages, 'page')}.")


def import_(
    file: Annotated[Path, typer.Argument(help="A file from `twofold export`.")],
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Fill a new knowledge base from an export. Nothing is embedded again."""
    with progress_shown() as progress, twofold.open(store, kb) as base:
        pages = base.import_from(file, progress=progress)
    print_result(json, {"pages": pages}, f"Imported {counted(pages, 'page')}.")
