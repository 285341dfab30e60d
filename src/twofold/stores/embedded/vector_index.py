"""Keeps the quantised index, which picks the vector leg's candidates, in memory and in a snapshot on disk."""

import logging
import struct
import threading
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from twofold.errors import StoreError
from twofold.records import Vector
from twofold.stores.embedded.changes import ChangeLog
from twofold.stores.embedded.database import IN_LIST, Connection, Database, listed, total

if TYPE_CHECKING:
    from twofold.stores.embedded.quantised import QuantisedIndex

log = logging.getLogger(__name__)

# Up to this many vectors are all scored exactly, and need no quantised index.
EXACT = 400
_FEWEST_EXTRA, _MOST_EXTRA, _VECTORS_PER_EXTRA = 50, 150, 4000
# The quantiser is calibrated on a sample, and built again once the vectors outgrow it by this factor.
_OUTGROWN = 3
# A snapshot costs as much as the whole index, so it waits for this share of it to change.
_SNAPSHOT_SHARE = 0.02
_BATCH = 16_384
_HEADER = struct.Struct("<qq")


def read_vectors(db: Connection, keys: Iterable[int]) -> tuple[list[int], Vector]:
    """Those of the chunks that have a vector, and a row for each."""
    rows = db.execute(f"SELECT chunk, vector FROM vectors WHERE chunk {IN_LIST}", [listed(keys)]).fetchall()
    flat = np.frombuffer(b"".join([vector for _, vector in rows]), dtype="<f4")
    return [key for key, _ in rows], flat.reshape(len(rows), -1 if rows else 0)


class VectorIndex:
    def __init__(self, database: Database, generation: int, folder: Path) -> None:
        self._database, self._path = database, folder / "vectors"
        self.log = ChangeLog(generation, "vector")
        self._lock = threading.Lock()
        self._quantised: QuantisedIndex | None = None
        self._all_keys: list[int] = []
        self._applied = -1
        self._calibrated_on = 0
        self._unsaved = 0

    def depth(self, pool: int) -> int:
        """How many candidates to rescore exactly. With more vectors, quantisation error misplaces more of them."""
        quantised = self._quantised
        if quantised is None:
            return max(EXACT + 1, pool)
        return pool + min(max(len(quantised) // _VECTORS_PER_EXTRA, _FEWEST_EXTRA), _MOST_EXTRA)

    def rank(self, vector: Vector, limit: int, allowed: Sequence[int] | None) -> dict[int, float]:
        """Approximate scores, to be replaced by exact ones."""
        with self._lock:
            if self._quantised is None:
                return dict.fromkeys(self._all_keys, 0.0)
            return self._quantised.search(vector, limit, allowed)

    def refresh(self) -> int:
        """Take in every commit so far, and return the last change."""
        with self._lock, self._database.read() as db:
            self._refresh(db)
            return self._applied

    def save(self) -> int | None:
        """Write a snapshot if one is due. Returns the last change that is no longer needed, if that moved."""
        with self._lock:
            with self._database.read() as db:
                # Loading costs as much as the whole index, which a process that only writes need not pay.
                if self._quantised is None and self._is_snapshot_recent(db):
                    return None
                self._refresh(db)
            if self._quantised is not None and self._unsaved <= _SNAPSHOT_SHARE * len(self._quantised):
                return None
            self._write()
            return self._applied

    def repair(self) -> bool:
        """Compare the snapshot with SQLite, and say whether it had to be built again."""
        with self._lock:
            with self._database.read() as db:
                keys, self._applied = self._keys(db), -1
                self._load()
                is_readable = self._quantised is not None and self.log.reaches(db, self._applied)
                self._refresh(db)
                quantised = self._quantised
                if len(keys) <= EXACT or (
                    is_readable and quantised and len(quantised) == len(keys) and all(key in quantised for key in keys)
                ):
                    return False
                if is_readable:
                    self._build(db)
            self._write()
            return True

    def _refresh(self, db: Connection) -> None:
        floor, latest = self.log.span(db)
        if latest == self._applied:
            return
        if self._quantised is None or not floor <= self._applied <= latest:
            self._load()
        changed = None if self._quantised is None else self.log.chunks_since(db, self._applied)
        self._applied = -1  # Until it is whole again.
        if changed is None or not self._follow(db, changed):
            self._build(db)
        self._applied = latest

    def _is_snapshot_recent(self, db: Connection) -> bool:
        try:
            with self._path.open("rb") as file:
                applied, calibrated_on = _HEADER.unpack(file.read(4 + _HEADER.size)[4:])
        except (OSError, struct.error):
            return False
        size = min(calibrated_on, total(db, "chunks", self.log.generation))
        return self.log.reaches(db, applied) and self.log.count_since(db, applied) <= _SNAPSHOT_SHARE * size

    def _write(self) -> None:
        partial = self._path.with_suffix(".partial")
        try:
            if self._quantised is None:
                self._path.unlink(missing_ok=True)
                return
            parts = [_HEADER.pack(self._applied, self._calibrated_on), *self._quantised.to_bytes()]
            checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                try:
                    with partial.open("wb") as file:
                        file.writelines([checksum.to_bytes(4), *parts])
                    partial.replace(self._path)
                finally:
                    partial.unlink(missing_ok=True)
        except OSError as error:
            with self._database.read() as db:
                self.log.span(db)  # The folder goes when its generation does.
            raise StoreError(
                f"Cannot write {self._path}: {error.strerror}. "
                "Check the permissions and the free space, then run `twofold status --check`."
            ) from error
        self._unsaved = 0

    def _load(self) -> None:
        self._quantised = None
        try:
            with self._path.open("rb") as file:
                checksum, header, body = file.read(4), file.read(_HEADER.size), file.read()
        except OSError:
            return
        from twofold.stores.embedded.quantised import QuantisedIndex

        if len(header) == _HEADER.size and zlib.crc32(body, zlib.crc32(header)).to_bytes(4) == checksum:
            with suppress(ValueError):  # Another release of turbovec may have written it.
                self._quantised, self._unsaved = QuantisedIndex.from_bytes(body), 0
                self._applied, self._calibrated_on = _HEADER.unpack(header)
        if self._quantised is None:
            log.warning("Rebuilding the vector index: %s is damaged", self._path)
            with suppress(OSError):  # So that the next write replaces it.
                self._path.unlink()

    def _follow(self, db: Connection, changed: list[int]) -> bool:
        """Apply the changes, or return False if they are so many that the quantiser must be calibrated again."""
        assert self._quantised is not None
        if len(changed) > self._calibrated_on or len(self._quantised) > _OUTGROWN * self._calibrated_on:
            return False
        for key in changed:
            self._quantised.remove(key)
        self._add(db, changed)
        return len(self._quantised) > EXACT

    def _keys(self, db: Connection) -> list[int]:
        query = "SELECT key FROM chunks c CROSS JOIN vectors v ON v.chunk = c.key WHERE generation = ?"
        return [key for (key,) in db.execute(query, [self.log.generation])]

    def _build(self, db: Connection) -> None:
        keys = self._keys(db)
        self._quantised, self._all_keys = None, keys if len(keys) <= EXACT else []
        if len(keys) > EXACT:
            from twofold.stores.embedded.quantised import QuantisedIndex, sample_size

            chosen = np.random.default_rng(0).choice(keys, sample_size(len(keys)), replace=False)
            _, sample = read_vectors(db, chosen.tolist())
            self._quantised, self._calibrated_on = QuantisedIndex.fitted(sample, len(keys)), len(keys)
            self._add(db, keys)

    def _add(self, db: Connection, keys: list[int]) -> None:
        assert self._quantised is not None
        for start in range(0, len(keys), _BATCH):
            present, vectors = read_vectors(db, keys[start : start + _BATCH])
            if present:
                self._quantised.add(present, vectors)
        self._quantised.prepare()
        self._unsaved += len(keys)
