"""`serve`, `mcp` and `keys`."""

import sys
from contextlib import closing
from dataclasses import asdict
from functools import partial
from json import dumps
from typing import Annotated

import typer

from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, AllGroups, Groups, Json, Store
from twofold.cli.searching import Filters, parse_filters
from twofold.cli.terminal import print_json, print_result, say
from twofold.errors import InvalidInput

keys = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Create, list and revoke API keys.")
Kbs = Annotated[
    list[str] | None,
    typer.Option(
        "--kb",
        metavar="NAME",
        help="Give access to this knowledge base. Repeatable. Default: the only one, or the one named default.",
    ),
]
AllKbs = Annotated[bool, typer.Option("--all-kbs", help="Give access to every knowledge base, including future ones.")]
Unused = Annotated[str | None, typer.Option("--kb", hidden=True)]


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines connect.")
    ] = "127.0.0.1",
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="How many processes serve requests. Default: one for each CPU core, up to 8."),
    ] = None,
    sync: Annotated[
        str | None,
        typer.Option(metavar="INTERVAL", help="Index every known source again at this interval, such as 1h."),
    ] = None,
    root_path: Annotated[
        str,
        typer.Option(metavar="PATH", help="The path under which a reverse proxy exposes the server, such as /search."),
    ] = "",
    cors: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN",
            help="Let browsers on this site call the API with a secret key. Public keys do not need it. Repeatable.",
        ),
    ] = None,
    rate: Annotated[float, typer.Option(min=0.01, help="How many requests a second each secret key may send.")] = 300,
    public_rate: Annotated[
        float, typer.Option(min=0.01, help="How many requests a second each visitor with a public key may send.")
    ] = 20,
    public_logged: Annotated[
        int, typer.Option(min=1, help="How many of one visitor's questions and clicks the stats count in a day.")
    ] = 250,
    proxy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NETWORK",
            help="Trust the X-Forwarded-For header from this address or network. Repeatable. Default: this machine.",
        ),
    ] = None,
    max_body: Annotated[int, typer.Option(min=1, help="The largest request body to accept, in bytes.")] = 2_000_000,
    max_in_flight: Annotated[
        int, typer.Option(min=1, help="How many requests each worker handles at once. It refuses more with status 503.")
    ] = 128,
    max_answers: Annotated[
        int, typer.Option(min=1, help="How many answers each worker may wait for from the chat model at once.")
    ] = 64,
    max_open_kbs: Annotated[int, typer.Option(min=1, help="How many knowledge bases stay open between requests.")] = 64,
    kb: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Limit the key that the first start creates to this knowledge base."),
    ] = None,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Serve the HTTP API, the search page and MCP.

    If the store has no API key yet, this creates a read-only one and prints a link that contains it. It does so only in
    a terminal or with --json, so that no key ends up in a service's log.
    """
    from twofold.serve.app import create_app
    from twofold.serve.authentication import LOOPBACK, networks
    from twofold.serve.keys import Keys
    from twofold.serve.limits import Limits
    from twofold.serve.origins import origin_of
    from twofold.serve.sync import seconds_in, sync_all
    from twofold.serve.workers import Supervisor, default_workers, listen, shared_counters, shared_limiter

    limits = Limits(rate, max_body, max_in_flight, max_open_kbs, public_rate, max_answers, public_logged)
    # A bad value is refused here, and not by each worker.
    origins, proxies = list(map(origin_of, cors or ())), list(map(str, networks(proxy or LOOPBACK)))
    interval = 0 if sync is None else seconds_in(sync)
    with closing(Keys(store, create=False)) as keyring:
        listeners = listen(host, port, workers or default_workers())
        makes_key = (json or sys.stdout.isatty()) and not keyring.all()
        secret = keyring.create("first start", [kb] if kb else None, (), write=False)[0] if makes_key else None
    make_app = partial(create_app, store, limits, origins, proxies, root_path, shared_limiter(), shared_counters())
    supervisor = Supervisor(make_app, listeners)
    _announce(host, listeners[0].getsockname()[1], root_path, secret, json)
    supervisor.run(partial(sync_all, store) if interval else None, interval)


def _announce(host: str, port: int, root_path: str, secret: str | None, json: bool) -> None:
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
    page = f"{url}{root_path.strip('/')}".removesuffix("/") + "/"
    # A fragment is never sent to a server, so the key reaches no log.
    link = f"{page}#key={secret}" if secret else page
    if json:
        print_json({"url": url, "link": link, "key": secret})
        return
    say("Serving at ", (link, "cyan"))
    if secret:
        say(("That link holds a new read-only key, which is not shown again. `twofold keys create` makes more.", "dim"))
    else:
        say(("To search there, paste an API key. If you have none, make one with `twofold keys create`.", "dim"))


def mcp(
    kb: Kbs = None,
    all_kbs: AllKbs = False,
    group: Groups = None,
    all_groups: AllGroups = False,
    store: Store = DEFAULT_STORE,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Serve search to an AI agent over standard input and output.

    This speaks the Model Context Protocol (MCP). Put the command in your agent's list of MCP servers.
    """
    from twofold.records import Key
    from twofold.serve.access import Access
    from twofold.serve.mcp import run_stdio
    from twofold.serve.pool import KbPool

    with closing(KbPool(store)) as pool:
        kbs = _chosen_kbs(kb, all_kbs, pool.keys.kbs(), must_exist=True)
        run_stdio(Access(pool, Key(kbs=kbs, groups=None if all_groups else group or ())))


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
        kbs = _chosen_kbs(kb, all_kbs, keyring.kbs(), must_exist=False)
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


def _chosen_kbs(named: list[str] | None, all_kbs: bool, existing: list[str], must_exist: bool) -> list[str] | None:
    """With none named: the default knowledge base, or the only one."""
    if named and all_kbs:
        raise InvalidInput("Give --kb or --all-kbs, not both.")
    chosen = named or (existing if len(existing) == 1 else [DEFAULT_KB])
    if not all_kbs and (must_exist or (existing and not named)) and not set(chosen) <= set(existing):
        raise InvalidInput(f"Pick knowledge bases with --kb, from: {', '.join(existing) or 'none yet'}.")
    return None if all_kbs else chosen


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
