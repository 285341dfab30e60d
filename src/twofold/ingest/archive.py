"""`export` and `import`: a whole knowledge base as one file of gzipped JSON lines, vectors included."""

import gzip
import json
import os
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest import sync_state
from twofold.ingest.generations import is_outdated, note_languages
from twofold.ingest.old_formats import current_standing
from twofold.records import Generation, Progress
from twofold.stores import states
from twofold.stores.protocol import Store, update_record
from twofold.stores.schema import FORMAT, GENERATION, LINEAGE, NEW_CHUNK, STANDING, STORED_PAGE
from twofold.stores.values import PageWrite

_PAGES_A_BATCH = 200
_IMPORT_RECORD = "import"
# The starts of the names of records that are not exported. Calibration is measured again, `derived:` records are
# caches, and logged questions must not outlive their expiry.
_NOT_EXPORTED = (_IMPORT_RECORD, "calibration", "question:", "derived:", sync_state.RECORD)


def export_to(store: Store, path: Path, progress: Progress) -> int:
    """The file appears only when it is whole."""
    generation, total, done, after = store.generation(), store.counts(None).pages, 0, ""
    records = {name: value for name, value in store.records().items() if not name.startswith(_NOT_EXPORTED)}
    header = {"twofold": FORMAT, "id": uuid.uuid4().hex, "generation": generation and GENERATION.to_json(generation)}
    partial = path.with_name(f".{path.name}.{header['id']}")
    try:
        with gzip.open(partial, "wt", compresslevel=1, encoding="ascii") as file:
            print(json.dumps(header | {"records": records}), file=file)
            while generation and (writes := store.dump(generation, after, _PAGES_A_BATCH)):
                file.writelines(json.dumps(_to_json(write)) + "\n" for write in writes)
                done, after = done + len(writes), writes[-1].stored.page.id
                progress("Exporting", done, max(done, total))
        with partial.open("r+b") as whole:
            os.fsync(whole.fileno())  # Or a power cut could leave an empty file in place of the last export.
        partial.replace(path)
    except OSError as error:
        raise InvalidInput(
            f"{path} cannot be written: {error.strerror}. Check the folder, its permissions and the free space."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()
    return done


def import_from(store: Store, path: Path, progress: Progress, maintain: Callable[[int], None]) -> int:
    """Into an empty knowledge base, or one into which the same file was being imported."""
    total = sum(1 for _ in _lines(path)) - 1  # A damaged file is refused before anything is written.
    lines = _lines(path)
    header = json.loads(next(lines))
    if store.counts(None).pages and store.record(_IMPORT_RECORD) != header["id"]:
        raise InvalidInput(f"The knowledge base {store.kb!r} already has pages. Import into a new one with --kb.")
    sync_state.note_import(store)
    header["records"].pop(sync_state.RECORD, None)
    for name, value in (header["records"] | {_IMPORT_RECORD: header["id"]}).items():
        update_record(store, name, lambda _, value=value: value)  # type: ignore[misc]
    generation, done = store.generation(), 0
    if header["generation"]:
        wanted = replace(GENERATION.from_json(header["generation"]), id=uuid.uuid4().hex)
        if generation is None or replace(generation, id=wanted.id) != wanted:
            store.activate(wanted := store.begin_generation(wanted), generation)
            generation = wanted
        while writes := [_from_json(json.loads(line), generation) for line in islice(lines, _PAGES_A_BATCH)]:
            if not is_outdated(generation):
                note_languages(store, generation, writes)
            store.put_pages(generation, writes)
            progress("Importing", done := done + len(writes), total)
    maintain(done)  # This comes before the record is cleared, so that an interrupted import can resume.
    update_record(store, _IMPORT_RECORD, lambda _: None)
    return done


def _lines(path: Path) -> Iterator[str]:
    try:
        with gzip.open(path, "rt", encoding="ascii") as file:
            first = file.readline()
            if json.loads(first)["twofold"] > FORMAT:
                raise InvalidInput(f"{path} was exported by a newer twofold. Upgrade twofold.")
            yield first
            yield from file
    except InvalidInput:
        raise
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
        raise InvalidInput(f"{path} is damaged, or is not from `twofold export`. Export it again.") from error
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from error


def _to_json(write: PageWrite) -> dict[str, Any]:
    line = STORED_PAGE.to_json(write.stored) | {"chunks": [NEW_CHUNK.to_json(new) for new in write.chunks]}
    if write.lineage.family:
        line["lineage"] = LINEAGE.to_json(write.lineage)
    return line


def _from_json(line: dict[str, Any], generation: Generation) -> PageWrite:
    chunks = [NEW_CHUNK.from_json(new) for new in line.pop("chunks")]
    lineage = LINEAGE.from_json(line.pop("lineage", {}))
    if "standing" not in line:  # Formats 1 and 2 have the two fields that the stores keep.
        standing = states.from_fields(line.pop("junk"), line.pop("withheld"))
        line["standing"] = STANDING.to_json(current_standing(standing, generation))
    return PageWrite(STORED_PAGE.from_json(line), chunks, lineage)
