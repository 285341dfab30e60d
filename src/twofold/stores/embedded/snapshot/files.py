"""A generation's folder: a folder for each segment, and a manifest that makes some of them a snapshot.

Nothing is ever changed or replaced, as Windows allows neither for a file in use. The manifest with the highest number
is current, and whatever it does not name is removed when it can be.
"""

import base64
import json
import os
import random
import shutil
import time
import uuid
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from filelock import BaseFileLock, FileLock

from twofold.stores.embedded import vectors
from twofold.stores.embedded.database import Connection
from twofold.stores.embedded.snapshot import questions
from twofold.stores.embedded.snapshot import segment as segments
from twofold.stores.embedded.snapshot.arrays import Array, Arrays
from twofold.stores.embedded.snapshot.parts import Part, Snapshot
from twofold.stores.embedded.snapshot.segment import Segment

# Raise this when a segment's arrays change, its vectors' too. Older snapshots are then built again.
_LAYOUT = 8
_MANIFEST, _SEGMENT, _LOCK = ".manifest", ".segment", "snapshot.lock"
_ARRAYS, _VECTORS, _QUESTION_VECTORS, _CHECKSUMS = "arrays", "vectors", "question-vectors", "checksums"
_BLOCK_BYTES = 1 << 18
# The errors that opening a lost or damaged file raises. Any other `OSError` is not a sign of damage.
_DAMAGE = (FileNotFoundError, NotADirectoryError, IsADirectoryError, EOFError, ValueError, LookupError, TypeError)


class Damaged(Exception):
    """The snapshot on disk is lost or wrong."""


class _File(NamedTuple):
    path: Path
    checksums: list[int]  # One for each block.


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: WeakKeyDictionary[Segment, list[_File]] = WeakKeyDictionary()
        self._condemned: set[str] = set()

    def lock(self, wait: bool) -> BaseFileLock:
        """The lock that writers take. Readers take none."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / _LOCK, blocking=wait)

    def manifest(self) -> str:
        """The name of the current manifest, or an empty string."""
        return max(self._names(_MANIFEST), default="")

    @property
    def is_of_another_release(self) -> bool:
        """Whether it has a snapshot in another layout, or the indexes from before snapshots. Neither is damage."""
        if not (manifest := self.manifest()):
            return (self.folder / "keyword").is_dir()
        with suppress(OSError, *_DAMAGE):
            return bool(_unsealed(self.folder / manifest)["layout"] != _LAYOUT)
        return False

    def count_segments(self) -> int:
        return len(self._names(_SEGMENT))

    def _names(self, suffix: str) -> list[str]:
        try:
            return [path.name for path in self.folder.iterdir() if path.suffix == suffix]
        except OSError:
            return []

    def open(self, manifest: str, known: Sequence[Part] = ()) -> Snapshot:
        """Parts that are `known` are used again, with their caches. Sizes are checked here, and checksums are not."""
        by_name, parts = {part.segment.name: part for part in known}, []
        try:
            content = _read_sealed(self.folder / manifest)
            for name, encoded in content["segments"]:
                if name in self._condemned:
                    raise ValueError(f"{name} is damaged")
                dead, old = np.frombuffer(base64.b64decode(encoded), np.uint32), by_name.get(name)
                is_same = old is not None and np.array_equal(old.dead, dead)
                parts.append(old if old and is_same else Part(old.segment if old else self._open_segment(name), dead))
            return Snapshot(parts, content["applied"])
        except _DAMAGE as error:
            raise Damaged(error) from error

    def build(self, db: Connection, dimension: int, keys: Array, replaced: Segment | None) -> Segment:
        folder = self.folder / f"{uuid.uuid4().hex}{_SEGMENT}"
        folder.mkdir()
        try:
            with (folder / _ARRAYS).open("wb") as file, TemporaryFile(dir=folder) as spill:
                written = segments.write(db, keys, file, spill)
            vectors.build(
                folder / _VECTORS,
                len(written.chunks),
                lambda rows: segments.read_vectors(db, segments.CHUNK_VECTORS, written.chunks[rows], dimension),
                replaced.vectors if replaced else None,
            )
            if len(written.questions):
                vectors.build(
                    folder / _QUESTION_VECTORS,
                    len(written.questions),
                    lambda rows: segments.read_vectors(
                        db, segments.QUESTION_VECTORS, written.questions[rows], dimension
                    ),
                    replaced.questions.vectors if replaced and replaced.questions else None,
                    questions.CLUSTERED,
                )
            paths = [path for path in folder.rglob("*") if path.is_file()]
            listing = {path.relative_to(folder).as_posix(): _synced(path) for path in paths}
            _write_sealed(folder / _CHECKSUMS, {"files": listing})
            return self._open_segment(folder.name)
        except BaseException:
            remove(folder)
            raise

    def publish(self, snapshot: Snapshot) -> None:
        parts = [(part.segment.name, base64.b64encode(part.dead.tobytes()).decode()) for part in snapshot.parts]
        last = self.manifest().removesuffix(_MANIFEST)
        name = f"{max(int(last) + 1 if last.isdecimal() else 0, time.time_ns()):020}{_MANIFEST}"
        _write_sealed(partial := self.folder / f"{name}.partial", {"applied": snapshot.applied, "segments": parts})
        partial.rename(self.folder / name)
        self.remove_all_but(snapshot, name)

    def remove_all_but(self, snapshot: Snapshot, manifest: str) -> None:
        """Call it under the lock. It also removes what a killed writer left, and the indexes of older releases."""
        kept = {_LOCK, manifest, *(part.segment.name for part in snapshot.parts)}
        for path in self.folder.iterdir():
            if path.name not in kept:
                remove(path)

    def remove_segments_but(self, snapshot: Snapshot) -> None:
        for name in set(self._names(_SEGMENT)) - {part.segment.name for part in snapshot.parts}:
            remove(self.folder / name)

    def verify(self, parts: Sequence[Part], most_bytes: int | None = None) -> None:
        """Compare the blocks with their checksums: all, or as many as `most_bytes`, chosen at random."""
        files = [(part.segment.name, file) for part in parts for file in self._files.get(part.segment, ())]
        total = sum(len(file.checksums) for _, file in files)
        wanted = total if most_bytes is None else min(total, -(-most_bytes // _BLOCK_BYTES))
        chosen = np.sort(random.Random().sample(range(total), wanted))
        for name, file in files:
            own, chosen = np.split(chosen, [chosen.searchsorted(len(file.checksums))])
            chosen = chosen - len(file.checksums)
            # A file that a merge has removed meanwhile is still mapped, and is soon let go.
            with suppress(FileNotFoundError):
                if len(own) and list(_checksums(file.path, own.tolist())) != [file.checksums[at] for at in own]:
                    self._condemned.add(name)
                    raise Damaged(f"{file.path} is damaged")

    def condemn(self, snapshot: Snapshot) -> None:
        """Refuse to open its segments from now on."""
        self._condemned.update(part.segment.name for part in snapshot.parts)

    def _open_segment(self, name: str) -> Segment:
        folder, files = self.folder / name, []
        for relative, (size, checksums) in _read_sealed(folder / _CHECKSUMS)["files"].items():
            if (folder / relative).stat().st_size != size:
                raise ValueError(f"{folder / relative} is damaged")
            files.append(_File(folder / relative, checksums))
        arrays = Arrays.mapped(folder / _ARRAYS)
        of_questions = vectors.VectorSegment(folder / _QUESTION_VECTORS) if questions.are_in(arrays) else None
        segment = Segment(arrays, vectors.VectorSegment(folder / _VECTORS), of_questions, name)
        self._files[segment] = files
        return segment


def remove(path: Path) -> None:
    """Remove a folder or a file. What cannot be removed stays, such as a file that Windows has mapped."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _checksums(path: Path, blocks: Collection[int]) -> Iterator[int]:
    """The file is read and not mapped, which would count as the process's memory."""
    with path.open("rb", buffering=0) as file:
        for block in blocks:
            file.seek(block * _BLOCK_BYTES)
            yield zlib.crc32(file.read(_BLOCK_BYTES))


def _synced(path: Path) -> tuple[int, list[int]]:
    """Flush a file to the disk, and return its size and checksums."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    size = path.stat().st_size
    return size, list(_checksums(path, range(-(-size // _BLOCK_BYTES))))


def _write_sealed(path: Path, content: dict[str, Any]) -> None:
    """Write JSON, preceded by its checksum."""
    body = json.dumps({"layout": _LAYOUT, **content}).encode()
    with path.open("wb") as file:
        file.write(b"%08x" % zlib.crc32(body) + body)
        file.flush()
        os.fsync(file.fileno())


def _read_sealed(path: Path) -> Any:
    if (content := _unsealed(path))["layout"] != _LAYOUT:
        raise ValueError(f"{path} is from another release")
    return content


def _unsealed(path: Path) -> Any:
    sealed = path.read_bytes()
    if sealed[:8] != b"%08x" % zlib.crc32(sealed[8:]):
        raise ValueError(f"{path} is damaged")
    return json.loads(sealed[8:])
