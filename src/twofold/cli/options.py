"""The options that commands share."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any

import typer

from twofold.errors import InvalidInput
from twofold.search.options import options_of

DEFAULT_STORE, DEFAULT_KB = ".twofold", "default"
_STORE_HELP = "Where the data is kept: a folder, or a postgresql://, opensearch:// or elasticsearch:// URL."
Store = Annotated[str, typer.Option("--store", envvar="TWOFOLD_STORE", metavar="STORE", help=_STORE_HELP)]
Kb = Annotated[str, typer.Option("--kb", metavar="NAME", help="Which knowledge base in the store to use.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Groups = Annotated[
    list[str] | None,
    typer.Option(
        "--group", metavar="NAME", help="Also include the pages that are restricted to this group. Repeatable."
    ),
]
AllGroups = Annotated[bool, typer.Option("--all-groups", help="Include the restricted pages of every group.")]
Embedder = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="The embedding model: a Hugging Face name, a folder, or openai:MODEL@URL."),
]
Kbs = Annotated[
    list[str] | None,
    typer.Option(
        "--kb",
        metavar="NAME",
        help="Give access to this knowledge base. Repeatable. Default: the only one, or the one named default.",
    ),
]
AllKbs = Annotated[bool, typer.Option("--all-kbs", help="Give access to every knowledge base, including future ones.")]


def with_options(request_type: type, without: Collection[str] = ()) -> Callable[[Callable[..., None]], Any]:
    """Add the request's options to a command, after its query and --in. They arrive in its `**options`."""

    def decorate(command: Callable[..., None]) -> Any:
        query, within, *own, _ = inspect.signature(command).parameters.values()
        added = []
        for name, option in options_of(request_type).items():
            if "command" in option.also_in and name not in without:
                flags = filter(None, (option.short_flag, option.flag or f"--{name.replace('_', '-')}"))
                kind = option.json_type if option.json_type == list[str] else option.type
                declared = typer.Option(*flags, metavar=option.metavar, help=option.help)
                annotation = Annotated[kind, declared]  # type: ignore[valid-type]
                added.append(within.replace(name=name, default=option.default, annotation=annotation))
        vars(command)["__signature__"] = inspect.Signature([query, within, *added, *own])
        return command

    return decorate


def assignments(pairs: Sequence[str]) -> dict[str, str | None]:
    """`NAME=VALUE` pairs. An empty value stands for the default."""
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise InvalidInput(f"Write a setting as NAME=VALUE, not {bare[0]!r}.")
    return {name.strip().replace("-", "_"): value or None for name, _, value in (pair.partition("=") for pair in pairs)}


def chosen_kbs(named: list[str] | None, all_kbs: bool, existing: list[str], must_exist: bool) -> list[str] | None:
    """With none named: the default knowledge base, or the only one."""
    if named and all_kbs:
        raise InvalidInput("Give --kb or --all-kbs, not both.")
    chosen = named or (existing if len(existing) == 1 else [DEFAULT_KB])
    if not all_kbs and (must_exist or (existing and not named)) and not set(chosen) <= set(existing):
        raise InvalidInput(f"Pick knowledge bases with --kb, from: {', '.join(existing) or 'none yet'}.")
    return None if all_kbs else chosen
