"""The `twofold` command: a thin layer over the library."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

from twofold.cli import (
    configuring,
    evaluating,
    indexing,
    keys,
    managing,
    questions,
    rules,
    searching,
    serving,
    sources,
    stats,
    synonyms,
)
from twofold.cli.help import Command
from twofold.cli.terminal import Log, complain
from twofold.errors import TwofoldError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (
    searching.search,
    searching.ask,
    searching.context,
    searching.suggest,
    searching.facets,
    indexing.index,
    indexing.sync,
    indexing.reembed,
    managing.status,
    configuring.config,
    configuring.apply,
    managing.delete,
    managing.drop,
    managing.export,
    managing.gaps,
    stats.stats,
    serving.serve,
    serving.mcp,
):
    app.command()(_command)
app.add_typer(keys.keys, name="keys")
app.add_typer(sources.sources, name="sources")
app.add_typer(rules.rules, name="rules")
app.add_typer(synonyms.synonyms, name="synonyms")
app.add_typer(questions.questions, name="questions")
app.command("import")(managing.import_)
app.command("eval")(evaluating.evaluate)
app.command()(evaluating.tune)
for _group in (app, keys.keys, sources.sources, rules.rules, synonyms.synonyms, questions.questions):
    for _registered in _group.registered_commands:
        _registered.cls = Command


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"twofold {version('twofold')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Search help centres and docs, by keyword and by meaning.

    Pages are indexed into a knowledge base, which is kept in a store. By default, the store is the folder .twofold. Run
    `twofold COMMAND --help` to learn about a command.

    \b
    Examples:
      twofold index docs/
      twofold search "how do I reset my password"
      twofold serve
    """


def main() -> None:
    gc.set_threshold(50_000)  # Imports make many objects that live on, and looking through them slows the start.
    atexit.register(gc.freeze)  # Python would look through them all again, only to free what the system is about to.
    logging.getLogger("twofold").addHandler(Log())
    logging.getLogger("twofold").setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="twofold")
    except (TwofoldError, OSError) as error:
        complain(str(error))
        sys.exit(1)
