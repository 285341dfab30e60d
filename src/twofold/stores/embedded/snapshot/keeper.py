"""Keeps a generation's snapshot in step with SQLite.

Readers take recent changes into a tail in memory. Writers save the tail as a segment once it has grown, and merge
segments. A merge reads its chunks from SQLite again, so it never passes damage on.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import Timeout

from twofold.errors import StoreError
from twofold.stores.embedded.changes import ChangeLog
from twofold.stores.embedded.database import Connection, Database, count, total
from twofold.stores.embedded.snapshot import segment
from twofold.stores.embedded.snapshot.arrays import Array
from twofold.stores.embedded.snapshot.files import Damaged, Files
from twofold.stores.embedded.snapshot.parts import Build, Snapshot, first_to_merge
from twofold.stores.errors import Conflict, retry_after_writes

log = logging.getLogger(__name__)
T = TypeVar("T")

# The tail is the part of a snapshot that is only in memory. A writer saves it when this many chunks have changed, or
# this share of a small generation.
_TAIL, _TAIL_SHARE = 128, 1 / 8
# During a long run of writes, a reader saves a tail that has grown to `_LONG_TAIL` chunks. The writer merges the
# segments that this makes, once there are more than `_MANY_SEGMENTS`.
_LONG_TAIL, _MANY_SEGMENTS = 2048, 8
# If nobody searches, the writer saves this many. That bounds what the next search waits for, or takes into memory.
_MOST_UNSAVED = 50_000
# A process checks this much of the snapshot against its checksums on opening it, and a block a second while in use.
_BYTES_VERIFIED, _SECONDS_BETWEEN_BLOCKS = 1 << 24, 1.0
_EMPTY = Snapshot([], -1)


class Keeper:
    def __init__(self, database: Database, generation: int, dimension: int, folder: Path) -> None:
        self.database, self.log = database, ChangeLog(generation)
        self._dimension, self._files = dimension, Files(folder)
        self._lock = threading.Lock()  # Never held for a merge on disk.
        self._current: tuple[object, Snapshot] = None, _EMPTY  # The store's last write, and the snapshot for it.
        self._manifest: str | None = None  # Names the saved snapshot that the current one started from.
        self._next_block_at = time.monotonic() + _SECONDS_BETWEEN_BLOCKS
        self._unsaved = 0  # How many chunks this process has written since it last saved.

    def current(self) -> Snapshot:
        """The snapshot that has every commit so far."""
        write, (seen, snapshot) = self.database.last_write(), self._current
        if (now := time.monotonic()) > self._next_block_at:
            self._next_block_at = now + _SECONDS_BETWEEN_BLOCKS
            self._is_sound(snapshot, 1)
            seen, snapshot = self._current
        if seen == write:
            return snapshot
        with self._lock:
            if self._current[0] != write:
                self._current = write, self._refreshed()
            return self._current[1]

    def ask(self, question: Callable[[Snapshot], T], snapshot: Snapshot | None = None) -> T:
        """Ask this snapshot, or else the current one. If that fails because of damage, a rebuilt one is asked."""
        snapshot = snapshot or self.current()
        try:
            return question(snapshot)
        except (LookupError, ValueError, ArithmeticError, MemoryError):
            if self._is_sound(snapshot, None):
                raise
        return question(self.current())

    def maintain(self) -> None:
        applied = self._save(merge=True, wait=True)
        with self.database.read() as db:
            is_due = applied > self.log.span(db)[0]
        if is_due:
            with self.database.write() as db:
                self.log.forget(db, applied)

    def note_write(self, chunks: int) -> None:
        """Called after each commit of a run of writes. The run ends with `maintain`."""
        self._unsaved += chunks
        is_crowded = self._files.count_segments() > _MANY_SEGMENTS
        if is_crowded or self._unsaved > _MOST_UNSAVED:
            with suppress(Timeout):
                self._save(merge=is_crowded, wait=False)

    def repair(self) -> bool:
        """Compare the whole snapshot with its checksums and with SQLite, and say whether it had to be built again."""
        is_writable, fault = self.database.is_writable, None
        with self._explained():
            if is_writable and self._files.is_of_another_release:
                self._save(merge=True, wait=True)
            with self._files.lock(wait=True) if is_writable else nullcontext():
                manifest = self._files.manifest()
                try:
                    self._compare(saved := self._files.open(manifest))
                    if is_writable:
                        self._files.remove_all_but(saved, manifest)
                except Damaged as error:
                    fault = error
            if fault and manifest and not is_writable:
                raise self._unusable(fault)
        if fault and is_writable:
            self._save(merge=True, wait=True, is_quiet=True)
            self._forget_snapshot()
        return bool(fault and is_writable)

    def _compare(self, saved: Snapshot) -> None:
        self._files.verify(saved.parts)
        with self.database.read() as db:
            changed = self.log.chunks_since(db, saved.applied)
            stored = self.log.states(db)
        if changed is None:
            raise Damaged("it is not of this store")
        held = np.concatenate([stored[:0], *(part.states() for part in saved.parts)])
        held, stored = (states[~np.isin(states[:, 0], changed)] for states in (held, stored))
        if not np.array_equal(held[held[:, 0].argsort()], stored):
            self._files.condemn(saved)
            raise Damaged("it holds other chunks than the store")

    def _is_sound(self, snapshot: Snapshot, most_bytes: int | None) -> bool:
        """Verify checksums, of all blocks or of a sample. A damaged snapshot is forgotten."""
        try:
            with suppress(OSError):
                self._files.verify(snapshot.parts, most_bytes)
        except Damaged:
            self._forget_snapshot()
            return False
        return True

    def _forget_snapshot(self) -> None:
        with self._lock:
            self._current, self._manifest = (None, _EMPTY), None

    def _refreshed(self) -> Snapshot:
        """Catch up with SQLite. This waits for a writer only when there is no snapshot to start from."""
        may_wait = (False, True) if self.database.is_writable else ()  # A read-only store saves nothing.
        for wait in may_wait:
            if snapshot := self._with_tail(None if wait else _LONG_TAIL):
                return snapshot
            try:
                with suppress(Timeout):
                    self._save(merge=False, wait=wait)
            except _Unusable as error:
                log.warning("%s Searching one in memory.", error)
                break
        if snapshot := self._with_tail(None):
            return snapshot
        manifest = self._files.manifest()
        with self.database.read() as db:
            snapshot = self._whole(db, partial(self._in_memory, db))
        self._manifest = manifest
        return snapshot

    def _with_tail(self, longest: int | None) -> Snapshot | None:
        """The newest snapshot with the changes since. None if there is no snapshot, or over `longest` changes."""

        def attempt() -> Snapshot | None:
            manifest = self._files.manifest()
            snapshot = self._current[1] if manifest == self._manifest else self._opened(manifest)
            with self.database.read() as db:
                if (changed := self.log.chunks_since(db, snapshot.applied)) is not None:
                    if longest and len(changed) + sum(part.size for part in snapshot.tail) > longest:
                        return None
                    following = self._followed(db, snapshot, changed, partial(self._in_memory, db), len(snapshot.tail))
                    self._manifest = manifest if following else None
                    return following
            if self._files.manifest() != manifest:  # A writer has just saved another snapshot, and cut the log.
                raise Conflict
            return None

        return retry_after_writes(attempt, rebuilds=1)

    def _opened(self, manifest: str) -> Snapshot:
        known = self._current[1].parts
        try:
            saved = self._files.open(manifest, known)
            new = [part for part in saved.parts if all(part.segment is not old.segment for old in known)]
            self._files.verify(new, _BYTES_VERIFIED)
        except (Damaged, OSError):
            return _EMPTY
        return saved

    def _save(self, merge: bool, wait: bool, is_quiet: bool = False) -> int:
        """Bring the snapshot on disk up to date if that is due, and return its last change."""
        # The transaction starts under the lock, so it is never older than the snapshot on disk.
        with self._explained(), self._files.lock(wait):
            saved, following = self._saved(is_quiet), None
            self._unsaved = 0
            with self.database.read() as db:
                changed = self.log.chunks_since(db, saved.applied)
                is_merge_due = merge and first_to_merge(saved.parts, 0) < len(saved.parts)
                if changed is not None and len(changed) <= min(_TAIL, _TAIL_SHARE * saved.size) and not is_merge_due:
                    return saved.applied
                self._files.remove_segments_but(saved)
                build = partial(self._files.build, db, self._dimension)
                if changed is not None:
                    following = self._followed(db, saved, changed, build, len(saved.parts) if merge else 0)
                following = following or self._whole(db, build)
            self._files.publish(following)
            return following.applied

    def _saved(self, is_quiet: bool) -> Snapshot:
        try:
            return self._files.open(manifest) if (manifest := self._files.manifest()) else _EMPTY
        except Damaged as fault:
            if not is_quiet and not self._files.is_of_another_release:
                log.warning("Rebuilding the search index: %s", fault)
            return _EMPTY

    def _whole(self, db: Connection, build: Build) -> Snapshot:
        """Build a snapshot from nothing."""
        keys = self.log.existing(db)
        return _EMPTY.changed(self.log.span(db)[1], keys[:0], keys, build, 0)

    def _followed(self, db: Connection, old: Snapshot, changed: Array, build: Build, mergeable: int) -> Snapshot | None:
        """The snapshot as of this transaction. None if its number of chunks shows that the old one was wrong."""
        new, owner = old, self.log.generation
        if len(changed) or first_to_merge(old.parts[len(old.parts) - mergeable :], 0) < mergeable:
            new = old.changed(self.log.span(db)[1], changed, self.log.existing(db, changed), build, mergeable)
        if new.size == total(db, "chunks", owner) or new.size == count(db, "chunks", owner):
            return new
        self._files.condemn(old)
        return None

    def _in_memory(self, db: Connection, keys: Array, replaced: segment.Segment | None) -> segment.Segment:
        return segment.in_memory(db, keys, self._dimension)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn an error from the snapshot's files into one that says what to do."""
        try:
            yield
        except Timeout:
            raise
        except (OSError, StoreError) as error:
            # Inside a transaction, the snapshot's own `OSError` has been taken for the database's.
            if not isinstance(cause := error if isinstance(error, OSError) else error.__cause__, OSError):
                raise
            with self.database.read() as db:
                self.log.span(db)  # Raises if the folder went with its generation.
            raise self._unusable(cause) from cause

    def _unusable(self, fault: object) -> StoreError:
        return _Unusable(
            f"Cannot use the search index in {self._files.folder}: {fault}. "
            "Check the permissions and the free space, then run `twofold status --check`."
        )


class _Unusable(StoreError):
    """The snapshot's files are at fault, and SQLite is not."""
