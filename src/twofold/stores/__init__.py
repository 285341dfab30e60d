"""Where knowledge bases are kept. `protocol` says what every store does."""

import os
from pathlib import Path

from twofold.errors import InvalidInput, StoreError
from twofold.stores.protocol import Store

_LONGEST_NAME = 100


def open_store(location: str | os.PathLike[str], kb: str, create: bool) -> Store:
    if not isinstance(kb, str) or not kb.strip() or not kb.isprintable() or len(kb) > _LONGEST_NAME:
        raise InvalidInput(f"A knowledge base's name is 1 to {_LONGEST_NAME} printable characters, not {kb!r:.120}.")
    scheme, is_url, _ = os.fspath(location).partition("://")
    if is_url:  # Only the scheme is echoed, as the rest may hold a password.
        raise StoreError(f"twofold has no store for {scheme}:// addresses. Give a folder.")
    from twofold.stores.embedded.store import EmbeddedStore

    return EmbeddedStore(Path(location).expanduser().absolute(), kb, create)
