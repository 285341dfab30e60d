"""Lists and reads the files of a source."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from twofold.errors import InvalidInput
from twofold.ingest.markdown import read_markdown
from twofold.ingest.pages import LARGEST_PAGE, checked, digest_of
from twofold.ingest.sources import Source
from twofold.stores.protocol import StoredPage

SUFFIXES = (".md", ".markdown", ".mdown", ".txt", ".text")
_NEVER_DOCS = ("node_modules", "__pycache__")


@dataclass
class Listing:
    """`unreadable` gives the reason for each folder that could not be listed. `links` are not followed."""

    files: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    links: list[Path] = field(default_factory=list)


def list_files(target: Path) -> Listing:
    listing = Listing()
    listing.files = list(_walk(target, listing)) if target.is_dir() else [target]
    return listing


def _walk(top: Path, listing: Listing) -> Iterator[Path]:
    def note(error: OSError) -> None:
        listing.unreadable[Path(error.filename)] = reason_of(error)

    for folder, folders, names in os.walk(top, onerror=note):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NEVER_DOCS)
        pages = sorted(name for name in names if not name.startswith(".") and name.lower().endswith(SUFFIXES))
        listing.links += [Path(folder, name) for name in folders if _leaves(Path(folder, name), top)]
        for path in (Path(folder, name) for name in pages):
            if _leaves(path, top):
                listing.links.append(path)
            else:
                yield path


def _leaves(path: Path, top: Path) -> bool:
    """A link out of the source could publish any file on the machine."""
    # Path.is_symlink would raise in a folder that can be listed but not entered.
    return os.path.islink(path) and not Path(os.path.realpath(path)).is_relative_to(top)  # noqa: PTH114


def read_file(source: Source, path: Path, known_digest: str | None) -> StoredPage | None:
    """The file's page, or None if it is as it was."""
    if not path.name.lower().endswith(SUFFIXES):
        raise InvalidInput(f"twofold reads {', '.join(SUFFIXES)} files")
    if path.stat().st_size > LARGEST_PAGE:
        raise InvalidInput(f"it is over {LARGEST_PAGE // 10**6} MB. Split it")
    if not path.is_file():
        raise InvalidInput("it is not a regular file")
    content = path.read_bytes()
    groups = (path.is_symlink() and source.groups_of(path.resolve())) or source.groups_of(path)
    digest = digest_of(content, *groups)
    if digest == known_digest:
        return None
    page = read_markdown(source.page_id(path), content)
    return StoredPage(checked(replace(page, groups=page.groups or groups)), source.name, digest)


def reason_of(error: Exception) -> str:
    return f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
