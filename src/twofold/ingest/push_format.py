"""What a client and a server tell each other during a push.

The client reads the `SourceState`, and writes an upload: gzipped JSON lines, with a line for each finding and last the
`Manifest`. It sends that file in parts, and then asks the server to apply it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import IO, Any

from twofold.ingest.findings import Consent, Finding, SourcePage
from twofold.records import IndexReport

# The most characters in which a client may say why its push has failed.
LONGEST_ERROR = 1000


@dataclass(frozen=True)
class FolderOptions:
    """The part of a folder source's record that holds on any machine. Paths are relative to the source's root."""

    whole: bool = False
    groups: dict[str, list[str]] = field(default_factory=dict)
    public: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    subfolders: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    excluded: dict[str, list[str]] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    base_url: str = ""
    link_style: str = ""
    metadata: dict[str, dict[str, Any]] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    ignore_noindex: bool = False


@dataclass(frozen=True)
class PushedFolder:
    """What the server remembers of a pushed source, for the next client."""

    options: FolderOptions = field(default_factory=FolderOptions)
    # The name of its root folder and some of its files, by which a client recognises it in another checkout.
    folder_name: str = ""
    sample: list[str] = field(default_factory=list)
    # The reader's own records, such as the checksums of exports.
    records: dict[str, str] = field(default_factory=dict)
    # The source was removed, and only its restrictions are left.
    is_removed: bool = False
    # The fingerprint of each file of the sample, which tells this folder from another with some of the same names.
    fingerprints: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SourceState:
    """The stored pages of one source. `revision` changes whenever their digests or the source's `folder` do."""

    revision: str = ""
    folder: PushedFolder | None = None
    digests: dict[str, str] = field(default_factory=dict)
    # The groups of the restricted pages, and the ids of those that have only inherited them.
    groups: dict[str, list[str]] = field(default_factory=dict)
    inherited: list[str] = field(default_factory=list)
    # The ids that the setting `keep_pages` names.
    kept: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Manifest:
    """What one push covers, and what the user said in it."""

    # The revision of the `SourceState` that the findings were compared with.
    revision: str
    # The id of the file or folder that was read. Stored pages below it that the upload does not mention are deleted.
    place: str
    # None removes the source, whose folder is gone.
    folder: PushedFolder | None
    # Whether --group or --public was given for the place. Without that, its rule stays.
    sets_audience: bool = False
    consent: Consent | None = None
    prune: bool = False


@dataclass(frozen=True)
class Origins:
    """The source's pages that have or had restricted text, and those of them whose text a given page has."""

    restricted: list[str]
    matching: list[str]


@dataclass(frozen=True)
class Outcome:
    """`inherited` has the groups of the source's pages that stay restricted because of their text."""

    report: IndexReport
    inherited: dict[str, list[str]] = field(default_factory=dict)


def line_of(entry: Finding | Manifest) -> bytes:
    """A JSON object whose one key is the name of the entry's class."""
    value = asdict(entry) if isinstance(entry, SourcePage | Manifest) else entry
    return json.dumps({type(entry).__name__: value}, sort_keys=True, default=_plain).encode() + b"\n"


def upload_id(file: IO[bytes]) -> str:
    """A hash of the content, so that a client which writes the same upload again goes on where the last one stopped."""
    file.seek(0)
    hashed = hashlib.sha256()
    while block := file.read(1 << 20):
        hashed.update(block)
    return hashed.hexdigest()


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)
