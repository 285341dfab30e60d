"""API keys. A store keeps only their hashes, and what is needed to accept their tokens."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from twofold.errors import InvalidInput, NotFound
from twofold.records import Key
from twofold.serve.origins import origin_of
from twofold.stores import open_shared
from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import group_names
from twofold.stores.protocol import update_record
from twofold.stores.schema import KEY, PUBLIC_KEY, Schema


class _Kind(NamedTuple):
    prefix: str
    record: str
    schema: Schema[Key]


_SECRET = _Kind("tf_", "keys", KEY)
# In a record of their own, which a release that knows no public keys never reads. It would not apply their limits.
_PUBLIC = _Kind("tfp_", "public_keys", PUBLIC_KEY)
# For each key, the origins of its tokens with the time until which each is kept. Only a preflight needs them.
_TOKEN_ORIGINS = "token_origins"
_MOST_TOKEN_ORIGINS = 1000
_DAY = 86_400


class Keys:
    def __init__(self, location: str, create: bool) -> None:
        self._store = open_shared(location, create)

    def close(self) -> None:
        self._store.close()

    def kbs(self) -> list[str]:
        return self._store.kbs()

    def create(
        self, name: str, kbs: Sequence[str] | None, groups: Sequence[str] | None, write: bool, answers: int = 0
    ) -> tuple[str, Key]:
        """The secret, which cannot be shown again, and its rights. Its tokens share `answers` answers a day."""
        names = None if groups is None else group_names(groups)
        return self._add(_SECRET, Key("", name, kbs, names, write, answers=answers))

    def create_public(
        self,
        name: str,
        kbs: Sequence[str],
        origins: Sequence[str],
        filter: Mapping[str, Any] | None = None,
        answers: int = 0,
    ) -> tuple[str, Key]:
        """`answers` is how many a chat model may write for it in a day. With none, the key may not ask."""
        if not origins:
            raise InvalidInput("Name the site that will use the public key, as in --origin https://docs.example.com.")
        parse_filter(filter)
        sites = list(dict.fromkeys(map(origin_of, origins)))
        return self._add(_PUBLIC, Key("", name, kbs, origins=sites, filter=filter or None, answers=answers))

    def all(self) -> list[Key]:
        return sorted([*self._keys(_SECRET), *self._keys(_PUBLIC)], key=lambda key: key.created)

    def public_origins(self) -> list[str]:
        """The origins of every public key, and of recent tokens."""
        origins = [origin for key in self._keys(_PUBLIC) for origin in key.origins]
        for of_key in self._record(_TOKEN_ORIGINS).values():
            origins += _unexpired(of_key)
        return origins

    def keep_token_origins(self, key_id: str, origins: Sequence[str], until: float) -> None:
        """Keep them for a day longer than asked, so that most tokens need no write."""
        kept = self._record(_TOKEN_ORIGINS).get(key_id, {})
        due = [origin for origin in origins if kept.get(origin, 0) < until]

        def with_due(stored: dict[str, Any] | None) -> dict[str, Any]:
            of_key = _unexpired((stored or {}).get(key_id, {})) | dict.fromkeys(due, int(until + _DAY))
            if len(of_key) > _MOST_TOKEN_ORIGINS:
                raise InvalidInput(
                    f"This key's recent tokens name over {_MOST_TOKEN_ORIGINS:,} origins. "
                    "Name subdomains together, as in https://*.example.com."
                )
            return (stored or {}) | {key_id: of_key}

        if due:
            update_record(self._store, _TOKEN_ORIGINS, with_due)

    def keep_verifier(self, secret: str, verifier: bytes) -> str:
        """Store the public half of the pair that signs this secret key's tokens, and return the key's id."""
        key_id = _id_of(secret)

        def with_it(kept: dict[str, Any] | None) -> dict[str, Any] | None:
            if not kept or key_id not in kept:  # It was revoked meanwhile, and must stay so.
                return kept
            return kept | {key_id: kept[key_id] | {"verifier": verifier.hex()}}

        if self._entries(_SECRET).get(key_id, {}).get("verifier") != verifier.hex():
            update_record(self._store, _SECRET.record, with_it)
        return key_id

    def with_verifier(self, key_id: str) -> tuple[Key, bytes] | None:
        """A secret key that has made a token. It is read each time, so that its tokens die with it at once."""
        entry = self._entries(_SECRET).get(key_id, {})
        return (_key_in(entry, _SECRET), bytes.fromhex(entry["verifier"])) if "verifier" in entry else None

    def revoke(self, id_or_secret: str) -> str:
        key_id = _id_of(id_or_secret)
        kind = next((kind for kind in (_SECRET, _PUBLIC) if key_id in self._entries(kind)), None)
        if kind is None:
            raise NotFound("There is no such key. `twofold keys list` shows their ids.")
        for record in (kind.record, _TOKEN_ORIGINS):
            if key_id in self._record(record):
                update_record(self._store, record, lambda kept: {id: one for id, one in kept.items() if id != key_id})
        return key_id

    def find(self, secret: str) -> Key | None:
        """Read from the store each time, so that a revocation holds at once in every server."""
        kind = _PUBLIC if looks_public(secret) else _SECRET
        entry = self._entries(kind).get(_id_of(secret))
        is_right = entry and hmac.compare_digest(entry["hash"], _hash(secret))
        return _key_in(entry, kind) if entry and is_right else None

    def _add(self, kind: _Kind, rights: Key) -> tuple[str, Key]:
        key = replace(rights, id=secrets.token_hex(4), created=datetime.now(UTC).isoformat(timespec="seconds"))
        secret = f"{kind.prefix}{key.id}_{secrets.token_hex(24)}"
        entry: dict[str, Any] = {"hash": _hash(secret), "key": kind.schema.to_json(key)}
        if key.answers:  # Beside the key's fields, as an earlier release refuses a field that it does not know.
            entry["answers"] = key.answers
        update_record(self._store, kind.record, lambda kept: (kept or {}) | {key.id: entry})
        return secret, key

    def _keys(self, kind: _Kind) -> list[Key]:
        return [_key_in(entry, kind) for entry in self._entries(kind).values()]

    def _entries(self, kind: _Kind) -> dict[str, Any]:
        return self._record(kind.record)

    def _record(self, name: str) -> dict[str, Any]:
        try:
            return self._store.record(name) or {}
        except NotFound:  # The store was made anew, and has had no key yet.
            return {}


def _key_in(entry: Mapping[str, Any], kind: _Kind) -> Key:
    key = kind.schema.from_json(entry["key"])
    return replace(key, answers=entry["answers"]) if "answers" in entry else key


def _unexpired(origins: Mapping[str, int]) -> dict[str, int]:
    return {origin: until for origin, until in origins.items() if until > time.time()}


def looks_public(secret: str) -> bool:
    return secret.startswith(_PUBLIC.prefix)


def _id_of(secret: str) -> str:
    return secret.removeprefix(_SECRET.prefix).removeprefix(_PUBLIC.prefix).partition("_")[0]


def _hash(secret: str) -> str:
    # The secret is 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
