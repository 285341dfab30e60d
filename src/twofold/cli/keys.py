"""`keys create`, `list` and `revoke`."""

from contextlib import closing
from dataclasses import asdict
from json import dumps
from typing import Annotated

import typer

from twofold.cli.groups import warn_of_unused_groups
from twofold.cli.options import DEFAULT_STORE, AllGroups, AllKbs, Groups, Json, Kbs, Store, chosen_kbs
from twofold.cli.searching import Filters, parse_filters
from twofold.cli.terminal import print_json, print_result, say
from twofold.errors import InvalidInput

keys = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Create, list and revoke API keys.")
# Every command takes --kb, but `list` and `revoke` work on all the keys of a store.
Unused = Annotated[str | None, typer.Option("--kb", hidden=True)]


@keys.command()
def create(
    name: Annotated[str, typer.Option(help="A label that says what the key is for.")] = "",
    write: Annotated[
        bool,
        typer.Option(
            "--write", help="Let the key make changes, such as adding and deleting pages and their questions."
        ),
    ] = False,
    public: Annotated[
        bool,
        typer.Option(
            "--public", help="Make a key that is safe to put in a web page, for a search box. It needs --origin."
        ),
    ] = False,
    origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may use the public key. Repeatable.")
    ] = None,
    filters: Filters = None,
    answers: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Allow N answers a day to a public key, or to the tokens that are made from a secret key.",
        ),
    ] = None,
    kb: Kbs = None,
    all_kbs: AllKbs = False,
    group: Groups = None,
    all_groups: AllGroups = False,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Create an API key, and print it once.

    By default, the key can only read the unrestricted pages of one knowledge base. --filter and --origin are for public
    keys.

    \b
    Examples:
      twofold keys create --name backend
      twofold keys create --public --origin https://docs.example.com
    """
    from twofold.serve.keys import Keys

    if public and (write or group or all_groups or all_kbs):
        raise InvalidInput("A public key takes no --write, --group, --all-groups or --all-kbs: anyone can use it.")
    if not public and (origin or filters):
        raise InvalidInput("--origin and --filter are for a key that is made with --public.")
    with closing(Keys(store, create=True)) as keyring:
        existing = keyring.kbs()
        kbs = chosen_kbs(kb, all_kbs, existing, must_exist=False)
        warn_of_unused_groups(store, [one for one in existing if kbs is None or one in kbs], group)
        if public:
            within = parse_filters(filters or [])
            secret, key = keyring.create_public(name, kbs or (), origin or (), within, answers or 0)
        else:
            secret, key = keyring.create(name, kbs, None if all_groups else group or (), write, answers or 0)
    if json:
        print_json({"key": secret} | asdict(key))
    else:
        say(secret)
        say((f"{_rights(asdict(key))}. The key is not shown again.", "dim"), stderr=True)


@keys.command("list")
def list_keys(store: Store = DEFAULT_STORE, kb: Unused = None, json: Json = False) -> None:
    """List the store's keys, without their secrets."""
    from twofold.serve.keys import Keys

    with closing(Keys(store, create=False)) as keyring:
        found = [asdict(key) for key in keyring.all()]
    if json:
        print_json({"keys": found})
        return
    for key in found:
        say((key["id"], "bold"), (f"  {key['created'][:10]}  ", "dim"), _rights(key), f"  {key['name']}")
    if not found:
        say("No keys. `twofold keys create` makes one.")


@keys.command()
def revoke(
    key: Annotated[str, typer.Argument(metavar="KEY", help="The key itself, or its id from `twofold keys list`.")],
    store: Store = DEFAULT_STORE,
    kb: Unused = None,
    json: Json = False,
) -> None:
    """Revoke a key. Running servers refuse it at once."""
    from twofold.serve.keys import Keys

    with closing(Keys(store, create=False)) as keyring:
        key_id = keyring.revoke(key)
    print_result(json, {"revoked": key_id}, f"Revoked {key_id}.")


def _rights(key: dict[str, object]) -> str:
    def listed(names: object) -> str:
        return ", ".join(names) or "none" if isinstance(names, list | tuple) else "all"

    if key["origins"]:
        within = f"; filter: {dumps(key['filter'], ensure_ascii=False)}" if key["filter"] else ""
        answers = f"; answers: {key['answers']:,} a day" if key["answers"] else ""
        return f"public; knowledge bases: {listed(key['kbs'])}; origins: {listed(key['origins'])}{within}{answers}"
    verb = "read and write" if key["write"] else "read-only"
    answers = f"; answers for its tokens: {key['answers']:,} a day" if key["answers"] else ""
    pages = f"groups: {listed(key['groups'])}" if key["groups"] or key["groups"] is None else "public pages only"
    return f"{verb}; knowledge bases: {listed(key['kbs'])}; {pages}{answers}"
