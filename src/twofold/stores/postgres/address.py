"""Reads a store's URL. No error quotes it, since it may hold a password."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from twofold.errors import StoreError

_OWN_OPTIONS = {"schema": "twofold", "pool_size": "10"}
# Without these, a host that has gone silent holds a caller for minutes.
_PATIENCE = {"keepalives_idle": "10", "keepalives_interval": "5", "keepalives_count": "3", "tcp_user_timeout": "30000"}
_CONNECT_SECONDS = "4"


@dataclass(frozen=True)
class Address:
    """`shown` is safe to print."""

    conninfo: str = field(repr=False)
    schema: str
    pool_size: int
    shown: str


def read_address(url: str) -> Address:
    rest = url.partition("://")[2]
    server, _, query = rest.partition("?")
    options = [option.partition("=") for option in query.split("&") if option]
    own = _OWN_OPTIONS | {name: unquote(value) for name, _, value in options if name in _OWN_OPTIONS}
    others = "&".join("".join(option) for option in options if option[0] not in _OWN_OPTIONS)
    parts = None
    # libpq would take what follows a password's bare @ or / for a host or a database, and name that in its errors.
    if not re.search("[@/?].*@", rest) and rest.isprintable():
        with suppress(psycopg.Error, UnicodeError):
            parts = conninfo_to_dict(f"postgresql://{server}?{others}")
    if parts is None or not re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
        raise StoreError(
            "The store's address cannot be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @, /, ?, & or % inside a part percent-encoded, and only options that libpq knows."
        )
    if not re.fullmatch("(?!pg_)[a-z_][a-z0-9_]{0,62}", own["schema"]):
        raise StoreError("A schema's name is up to 63 small letters, digits and underscores, with no digit in front.")
    if not re.fullmatch("[1-9][0-9]{0,3}", own["pool_size"]):
        raise StoreError("pool_size is the most connections that a process may hold, from 1 to 9999.")
    timeout = os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)
    defaults = _PATIENCE | {"connect_timeout": timeout, "fallback_application_name": "twofold"}
    port = f":{parts['port']}" if "port" in parts else ""
    shown = f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}"
    if own["schema"] != _OWN_OPTIONS["schema"]:
        shown += f"?schema={own['schema']}"
    conninfo = make_conninfo("", **(defaults | parts | {"client_encoding": "UTF8"}))
    return Address(conninfo, own["schema"], int(own["pool_size"]), shown)
