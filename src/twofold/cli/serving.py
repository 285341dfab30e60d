"""`serve` and `mcp`."""

import sys
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from twofold.cli.groups import warn_of_unused_groups
from twofold.cli.options import DEFAULT_STORE, AllGroups, AllKbs, Groups, Json, Kbs, Store, chosen_kbs
from twofold.cli.terminal import print_json, say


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
        existing = pool.keys.kbs()
        kbs = chosen_kbs(kb, all_kbs, existing, must_exist=True)
        warn_of_unused_groups(store, kbs or existing, group)
        run_stdio(Access(pool, Key(kbs=kbs, groups=None if all_groups else group or ())))
