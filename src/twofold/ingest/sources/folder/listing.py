"""Lists the files of a source."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from twofold.ingest.readers import SUFFIXES
from twofold.ingest.sources import UNREAD_SUFFIXES
from twofold.ingest.sources.folder.gitignore import Ignored
from twofold.ingest.sources.folder.source import Source

_NEVER_DOCS = ("node_modules", "__pycache__")
# Hidden files, and the lock files that Office leaves beside an open document.
_HIDDEN = (".", "~$")


@dataclass
class Listing:
    """`unreadable` gives the reason for each folder that could not be listed. `links` are not followed."""

    files: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    links: list[Path] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)


def list_files(source: Source) -> Listing:
    top = source.target
    if not top.is_dir():
        return Listing([top])
    listing = Listing()
    waiting = [(top, Ignored.above(top))]
    while waiting:
        folder, ignored = waiting.pop()
        try:
            ignored = ignored.entering(folder)
            with os.scandir(folder) as found:
                entries = [entry for entry in found if not entry.name.startswith(_HIDDEN)]
        except OSError as error:
            listing.unreadable[folder] = reason_of(error)
            continue
        for entry in entries:
            path, is_folder = folder / entry.name, os.path.isdir(entry)  # noqa: PTH112  It must not raise.
            suffix = path.suffix.lower()
            is_wanted = entry.name not in _NEVER_DOCS if is_folder else suffix in SUFFIXES or suffix in UNREAD_SUFFIXES
            if not is_wanted or ignored.covers(path, is_folder) or not (is_folder or source.selects(path)):
                continue
            if not is_folder and suffix not in SUFFIXES:
                listing.unread[suffix] += 1
            # A link out of the source could publish any file on the machine.
            elif entry.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(source.root):
                listing.links.append(path)
            elif not is_folder:
                listing.files.append(path)
            elif not entry.is_symlink():
                waiting.append((path, ignored))
    listing.files.sort(key=str)
    return listing


def reason_of(error: Exception) -> str:
    return f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
