"""One knowledge base's metadata in a folder: its records and its generations."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from twofold.caches import MB, Cache, new_store_cache
from twofold.errors import NotFound
from twofold.records import Generation
from twofold.stores.embedded import lineages, reading
from twofold.stores.embedded.database import Connection, Database
from twofold.stores.embedded.indexes import Indexes, key_of
from twofold.stores.errors import no_kb
from twofold.stores.schema import FORMAT, GENERATION

T = TypeVar("T")
UNCHUNKED = "NOT EXISTS (SELECT 1 FROM chunked WHERE page = p.key AND generation = ?)"


class Catalog:
    def __init__(self, folder: Path, kb: str, create_store: bool, create_kb: bool) -> None:
        self.kb = kb
        self._database = Database(folder, create_store)
        self._indexes = Indexes(self._database)
        self.cache = new_store_cache()
        self._answers: tuple[object, Cache[Hashable, Any]] = None, Cache(0)
        with self._database.read() as db:
            exists = db.execute("SELECT 1 FROM kbs WHERE name = ?", [kb]).fetchall()
        if create_kb and not exists:
            with self._database.write() as db:
                db.execute("INSERT OR IGNORE INTO kbs (name) VALUES (?)", [kb])
        try:
            with self._database.read() as db:
                self._key(db)
        except NotFound:
            self.close()
            raise

    def kbs(self) -> list[str]:
        with self._database.read() as db:
            return reading.kb_names(db)

    def drop(self) -> None:
        with self._database.write() as db:
            kb = self._key(db)
            db.execute("DELETE FROM generations WHERE kb = ?", [kb])  # First, so that no change is logged.
            db.execute("DELETE FROM kbs WHERE key = ?", [kb])
        self._indexes.remove_dead()

    def close(self) -> None:
        self.cache.cache_clear()
        self._answers = None, Cache(0)
        self._indexes.close()
        self._database.close()

    def record(self, name: str) -> Any:
        stored = self._cached(("record", name), lambda db: self._record(db, name))
        return stored and json.loads(stored)

    def generation_and(self, *names: str) -> tuple[Generation | None, list[Any]]:
        def read(db: Connection) -> tuple[Generation | None, list[str | None]]:
            return self._generation(db, active=True), [self._record(db, name) for name in names]

        generation, stored = self._cached(("generation and", *names), read)
        return generation, [text and json.loads(text) for text in stored]

    def records(self) -> dict[str, Any]:
        with self._database.read() as db:
            rows = db.execute("SELECT name, value FROM records WHERE kb = ?", [self._key(db)])
            return {name: json.loads(value) for name, value in rows}

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        with self._database.write() as db:
            if json.loads(self._record(db, name) or "null") != expected:
                return False
            db.execute("DELETE FROM records WHERE kb = ? AND name = ?", (self._key(db), name))
            if value is not None:
                db.execute("INSERT INTO records VALUES (?, ?, ?)", (self._key(db), name, json.dumps(value)))
            return True

    def generation(self) -> Generation | None:
        return self._cached("generation", lambda db: self._generation(db, active=True))

    def begin_generation(self, wanted: Generation) -> Generation:
        with self._database.write() as db:
            db.execute(f"PRAGMA user_version = {FORMAT}")
            lineages.create_table(db)
            # Formats 1 and 2 lack this index. Every write uses it to list the restricted pages.
            db.execute("CREATE INDEX IF NOT EXISTS pages_restricted ON pages (kb) WHERE groups != '[]'")
            begun = self._generation(db, active=False)
            if begun and replace(begun, id=wanted.id) == wanted:
                return begun
            db.execute("DELETE FROM generations WHERE kb = ? AND NOT active", [self._key(db)])
            values = (self._key(db), wanted.id, json.dumps(GENERATION.to_json(wanted)))
            db.execute("INSERT INTO generations (kb, id, recipe) VALUES (?, ?, ?)", values)
        self._indexes.remove_dead()
        return wanted

    def add_languages(self, generation: Generation, tags: Sequence[str]) -> None:
        with self._database.write() as db:
            key = key_of(db, generation)
            [(recipe,)] = db.execute("SELECT recipe FROM generations WHERE key = ?", [key])
            recipe = json.dumps(GENERATION.to_json(GENERATION.from_json(json.loads(recipe)).with_languages(tags)))
            db.execute("UPDATE generations SET recipe = ? WHERE key = ?", (recipe, key))

    def activate(self, generation: Generation, replacing: Generation | None) -> bool:
        with self._database.write() as db:
            if self._generation(db, active=True) != replacing:
                return False
            kb, key = self._key(db), key_of(db, generation)
            if db.execute(f"SELECT 1 FROM pages p WHERE kb = ? AND {UNCHUNKED}", (kb, key)).fetchone():
                return False
            db.execute("DELETE FROM generations WHERE kb = ? AND active AND key != ?", (kb, key))
            db.execute("UPDATE generations SET active = 1 WHERE key = ?", [key])
        self._indexes.remove_dead()
        return True

    def _cached(self, question: Hashable, ask: Callable[[Connection], T]) -> T:
        """The answer to `ask`, which is cached until the next commit. Callers must not change it."""
        write, (seen, answers) = self._database.last_write(), self._answers
        if seen != write:
            answers = Cache(4 * MB)
            self._answers = write, answers

        def read() -> T:
            with self._database.read() as db:
                return ask(db)

        return cast(T, answers.get_or_make(question, read))

    def _key(self, db: Connection) -> int:
        """The knowledge base's key. It is not cached, because another process may drop the knowledge base."""
        for (key,) in db.execute("SELECT key FROM kbs WHERE name = ?", [self.kb]).fetchall():
            return int(key)
        raise no_kb(self.kb, self._database.folder, reading.kb_names(db))

    def _record(self, db: Connection, name: str) -> str | None:
        row = db.execute("SELECT value FROM records WHERE kb = ? AND name = ?", (self._key(db), name)).fetchone()
        return str(row[0]) if row else None

    def _generation(self, db: Connection, active: bool) -> Generation | None:
        query = "SELECT recipe FROM generations WHERE kb = ? AND active = ?"
        row = db.execute(query, (self._key(db), active)).fetchone()
        return GENERATION.from_json(json.loads(row[0])) if row else None
