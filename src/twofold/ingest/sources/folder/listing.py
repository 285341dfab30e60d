"""Lists the files of a source, without those that git would ignore."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from twofold.ingest.readers import SUFFIXES
from twofold.ingest.readers.limits import LARGEST_FILE
from twofold.ingest.readers.openapi.detection import YAML_SUFFIXES, looks_like_openapi
from twofold.ingest.sources import UNREAD_SUFFIXES
from twofold.ingest.sources.folder.exclusions import NAMES_KEPT, Exclusions, Ignored
from twofold.ingest.sources.folder.source import Source

_NEVER_DOCS = ("node_modules", "__pycache__")
# Where Bundler puts Ruby gems, below a folder called `vendor`.
_GEM_FOLDERS = ("bundle", "cache", "gems", "ruby")
# Hidden files, and the lock files that Office leaves beside an open document.
_HIDDEN = (".", "~$")
# An ignored folder may be a build or a virtual environment, which is too large to walk in every sync.
_FOLDERS_SAMPLED = 50


@dataclass
class Listing:
    """`unreadable` gives the reason for each folder that could not be listed. `links` are not followed.

    `excluded` is what `Exclusions.marks` gives. `unpublished` are those of `files` that the site's config excludes.
    """

    files: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    links: list[Path] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)
    excluded: dict[str, list[str]] = field(default_factory=dict)
    unpublished: set[Path] = field(default_factory=set)


def list_files(source: Source) -> Listing:
    top = source.target
    if not top.is_dir():
        return Listing([top])
    listing = Listing()
    left_out: list[Path] = []
    # Git is told to ignore all that a generator writes, in many ways.
    is_build = bool(source.generators.build_of(top))
    waiting = [(top, Ignored() if is_build else Ignored.above(top))]
    while waiting:
        folder, ignored = waiting.pop()
        try:
            ignored = ignored if is_build else ignored.entering(folder)
            with os.scandir(folder) as found:
                entries = [entry for entry in found if not entry.name.startswith(_HIDDEN)]
        except OSError as error:
            listing.unreadable[folder] = reason_of(error)
            continue
        for entry in entries:
            path, is_folder = folder / entry.name, os.path.isdir(entry)  # noqa: PTH112  It must not raise.
            suffix = path.suffix.lower()
            is_wanted = not _holds_packages(path) if is_folder else is_document(path)
            if not is_wanted:
                continue
            if not is_folder and suffix in YAML_SUFFIXES and not _may_be_openapi(source, path):
                continue
            if ignored.covers(path, is_folder):
                if not entry.is_symlink():
                    left_out += islice(_documents_in(path), NAMES_KEPT) if is_folder else [path]
                continue
            if not is_folder and not source.selects(path):
                if source.excludes(path):
                    left_out.append(path)
                continue
            if not is_folder and suffix not in (*SUFFIXES, *YAML_SUFFIXES):
                listing.unread[suffix] += 1
            # A link out of the source could publish any file on the machine.
            elif entry.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(source.root):
                listing.links.append(path)
            elif not is_folder:
                listing.files.append(path)
            elif not entry.is_symlink():
                waiting.append((path, ignored))
    listing.files.sort(key=str)
    exclusions = Exclusions(source)
    listing.unpublished = set(filter(exclusions.is_in_config, listing.files))
    listing.excluded = exclusions.marks([*left_out, *listing.unpublished])
    return listing


def is_document(path: Path) -> bool:
    """As far as its suffix shows."""
    suffix = path.suffix.lower()
    return suffix in SUFFIXES or suffix in UNREAD_SUFFIXES or suffix in YAML_SUFFIXES


def _documents_in(top: Path) -> Iterator[Path]:
    """Those in the first few folders at and below `top`."""
    for parent, folders, files in islice(os.walk(top), _FOLDERS_SAMPLED):
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN) and name not in _NEVER_DOCS)
        yield from filter(is_document, (Path(parent, name) for name in sorted(files) if not name.startswith(_HIDDEN)))


def _may_be_openapi(source: Source, path: Path) -> bool:
    """A file that cannot be opened may be one, and its stored pages must not be taken for deleted."""
    try:
        is_inside = Path(os.path.realpath(path)).is_relative_to(source.root)
        if not (is_inside and path.is_file()):
            return False
        with path.open("rb") as file:
            return looks_like_openapi(file.read(min(path.stat().st_size, LARGEST_FILE)))
    except OSError:
        return True


def _holds_packages(folder: Path) -> bool:
    return folder.name in _NEVER_DOCS or (folder.parent.name == "vendor" and folder.name in _GEM_FOLDERS)


def reason_of(error: Exception) -> str:
    return f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
