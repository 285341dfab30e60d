"""tantivy's files. Each ends in a checksum, which tantivy itself does not check when reading."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_META = "meta.json"


def live_files(folder: Path) -> list[Path]:
    """Those of the last commit. A killed writer leaves others."""
    if not (folder / _META).exists():
        return []
    found = []
    for segment in json.loads((folder / _META).read_bytes())["segments"]:
        name, deletes = segment["segment_id"].replace("-", ""), segment["deletes"]
        found += [path for path in folder.glob(f"{name}.*") if path.suffix != ".del"]
        found += [folder / f"{name}.{deletes['opstamp']}.del"] if deletes else []
    return found


def verify(folder: Path, known: set[str]) -> set[str]:
    """Raise on damage, and name the sound files. One that is `known` to be sound is not read again."""
    files = live_files(folder)
    for path in files:
        if path.name not in known:
            _check(path.name, path.read_bytes())
    return {path.name for path in files}


def copy(folder: Path, to: Path) -> None:
    for path in (*live_files(folder), folder / _META):
        shutil.copyfile(path, to / path.name)


@contextmanager
def committing(folder: Path) -> Iterator[None]:
    """A merge gives damage a fresh checksum, so what the commit merged away is checked afterwards."""
    live = live_files(folder)
    # The next commit would name its deletions as a killed one did, and tantivy replaces no file.
    for path in {*folder.glob("*.del"), *folder.glob(".tmp*")} - set(live):
        with suppress(OSError):  # On Windows, a reader may still hold it.
            path.unlink()
    with ExitStack() as stack:
        before = {path: stack.enter_context(path.open("rb")) for path in live if path.suffix != ".del"}
        yield
        for path in before.keys() - set(live_files(folder)):
            _check(path.name, before[path].read())


def _check(name: str, content: bytes) -> None:
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    try:
        is_sound = zlib.crc32(memoryview(content)[:footer]) == json.loads(content[footer:-8])["crc"]
    except (ValueError, KeyError, TypeError):
        is_sound = False
    if not is_sound:
        raise ValueError(f"{name} is damaged")
