"""The `indexes/` folder, and what this process holds open of each generation in it."""

import threading
from typing import NamedTuple

from twofold.records import Generation
from twofold.stores.embedded.database import Connection, Database
from twofold.stores.embedded.passages import Passages
from twofold.stores.embedded.snapshot.files import remove
from twofold.stores.embedded.snapshot.keeper import Keeper
from twofold.stores.errors import StaleGeneration


class Index(NamedTuple):
    """What all readers of a generation share in one process."""

    keeper: Keeper
    passages: Passages


class Indexes:
    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, database.folder / "indexes"
        self._open: dict[str, Index] = {}
        self._epoch, self._lock = database.epoch(), threading.Lock()

    def of(self, generation: Generation) -> Index:
        with self._lock:
            if (epoch := self._database.epoch()) != self._epoch:  # The store was replaced by another.
                self._open, self._epoch = {}, epoch
            if generation.id not in self._open:
                with self._database.read() as db:
                    key = key_of(db, generation)
                    self._forget_dead(db)
                database = self._database.pinned(epoch)
                keeper = Keeper(database, key, generation.dimension, self._folder / generation.id)
                self._open[generation.id] = Index(keeper, Passages(database, key))
            return self._open[generation.id]

    def remove_dead(self) -> bool:
        """Remove the folders of generations that are gone, and say whether any went.

        The folders are listed before the generations are read, so that a new generation's cannot be among them.
        """
        found = [self._folder] if self._folder.is_file() else list(self._folder.glob("*"))
        with self._lock, self._database.read() as db:
            live = self._forget_dead(db)
        dead = [path for path in found if path.name not in live or path.is_file()]
        for path in dead:
            remove(path)
        return not all(path.exists() for path in dead)

    def close(self) -> None:
        self._open.clear()

    def _forget_dead(self, db: Connection) -> set[str]:
        live = {name for (name,) in db.execute("SELECT id FROM generations")}
        self._open = {name: kept for name, kept in self._open.items() if name in live}
        return live


def key_of(db: Connection, generation: Generation) -> int:
    row = db.execute("SELECT key FROM generations WHERE id = ?", [generation.id]).fetchone()
    if row is None:
        raise StaleGeneration
    return int(row[0])
