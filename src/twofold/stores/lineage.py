"""What a store keeps about the other versions of a page. `ingest/families/` works it out."""

import hashlib
from typing import NamedTuple

from twofold.text.folding import composed

# The record that holds the size and the number of the largest family, if there is any family. A search deepens its
# pools by that size, as the versions of one page could otherwise fill them.
LARGEST_FAMILY = "largest-family"


class Lineage(NamedTuple):
    """A page's place among its versions. It belongs to a generation, and most pages have the empty `NO_LINEAGE`.

    `family` is the same number for all versions of one page, and 0 for a page with no version and no versioned
    relative. `version` is the label that a hit shows, which `text.versions.version_order` sorts. It is empty for the
    current page of a site that keeps only its old versions in folders.

    The other fields serve indexing. `path_key` and `title_key` are hashes by which possible relatives are looked up,
    or 0. `sketch` is a sample of the text, by which relatives are compared without reading them.
    """

    family: int = 0
    version: str = ""
    path_key: int = 0
    title_key: int = 0
    sketch: str = ""


NO_LINEAGE = Lineage()


class PageLineage(NamedTuple):
    """`digest` is that of the stored page, so that a change of its lineage can be refused if the page has changed."""

    page: str
    digest: str
    lineage: Lineage


def key_of_text(text: str) -> int:
    """A positive hash that fits a signed 64-bit column, and that JSON parsers keep exact."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 11 or 1


def title_hash(title: str) -> int:
    """The value of `Found.title_hash`: equal for titles that differ only by case, and 0 for no title."""
    return key_of_text(composed(title).casefold()) if title else 0


def size_of_largest_family(record: list[int] | None) -> int:
    """From the value of the record `LARGEST_FAMILY`."""
    return record[0] if record else 1
