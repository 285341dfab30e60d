"""API keys. A store keeps only their hashes."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from twofold.errors import NotFound
from twofold.records import Key
from twofold.stores import open_shared
from twofold.stores.filters import group_names
from twofold.stores.protocol import update_record
from twofold.stores.schema import KEY

_RECORD = "keys"


class Keys:
    def __init__(self, location: str, create: bool) -> None:
        self._store = open_shared(location, create)

    def close(self) -> None:
        self._store.close()

    def kbs(self) -> list[str]:
        return self._store.kbs()

    def create(
        self, name: str, kbs: Sequence[str] | None, groups: Sequence[str] | None, write: bool
    ) -> tuple[str, Key]:
        """The secret, which cannot be shown again, and its rights."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        key = Key(secrets.token_hex(4), name, kbs, None if groups is None else group_names(groups), write, now)
        secret = f"tf_{key.id}_{secrets.token_hex(24)}"
        entry = {"hash": _hash(secret), "key": KEY.to_json(key)}
        update_record(self._store, _RECORD, lambda kept: (kept or {}) | {key.id: entry})
        return secret, key

    def all(self) -> list[Key]:
        return sorted((KEY.from_json(entry["key"]) for entry in self._entries().values()), key=lambda key: key.created)

    def revoke(self, id_or_secret: str) -> str:
        key_id = _id_of(id_or_secret)
        if key_id not in self._entries():
            raise NotFound("There is no such key. `twofold keys list` shows their ids.")
        update_record(self._store, _RECORD, lambda kept: {name: one for name, one in kept.items() if name != key_id})
        return key_id

    def find(self, secret: str) -> Key | None:
        """Read from the store each time, so that a revocation holds at once in every server."""
        entry = self._entries().get(_id_of(secret))
        return KEY.from_json(entry["key"]) if entry and hmac.compare_digest(entry["hash"], _hash(secret)) else None

    def _entries(self) -> dict[str, Any]:
        try:
            return self._store.record(_RECORD) or {}
        except NotFound:  # The store was made anew, and has had no key yet.
            return {}


def _id_of(secret: str) -> str:
    return secret.removeprefix("tf_").partition("_")[0]


def _hash(secret: str) -> str:
    # The secret is 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
