"""What one page tells about its possible relatives: its version, its path and title without that, and a text sample."""

import re
from dataclasses import replace

import numpy as np

from twofold.ingest.shingles import Shingles, are_among, decoded, encoded
from twofold.records import Page
from twofold.stores.lineage import NO_LINEAGE, Lineage, key_of_text
from twofold.text.folding import composed
from twofold.text.languages import LANGUAGE_KEY
from twofold.text.tokens import WORD
from twofold.text.versions import VERSION_KEY, version_of, without_version

# A text's sketch is its smallest hashes of three-word phrases (a bottom-k sketch).
_SKETCH_SIZE = 128
_LONGEST_VERSION = 200
_TITLE_LINE = re.compile(r"\A\s*# .*")


def provisional_lineage(page: Page) -> Lineage:
    """It takes all the pages with this one's path for its family, which is nearly always right."""
    version = _version(page)
    return describe(page, version) if version else NO_LINEAGE


def describe(page: Page, version: str) -> Lineage:
    path = without_version(page.id)
    if version and path == page.id:
        # A version that is not in the id usually came with the page's source, whose name is the id's first folder.
        path = "/" + page.id.split("/", 1)[-1]
    path_key = key_of_text(path)
    return Lineage(path_key, version, path_key, _title_key(page, version), _sketch(page))


def shared_text(sketch: str, other_sketch: str) -> tuple[float, float]:
    """Estimate which share of the shorter text's phrases both texts have, and which share of the longer text's."""
    if sketch == other_sketch:
        return 1.0, 1.0
    samples = decoded(sketch), decoded(other_sketch)
    # A full sketch says nothing about the hashes above its largest, so both are cut to the range that both cover.
    limit = min((sample[-1] for sample in samples if len(sample) == _SKETCH_SIZE), default=np.iinfo(np.uint32).max)
    shorter, longer = sorted((sample[sample <= limit] for sample in samples), key=len)
    shared = int(np.count_nonzero(are_among(shorter, longer)))
    return shared / max(len(shorter), 1), shared / max(len(longer), 1)


def _version(page: Page) -> str:
    given = page.metadata.get(VERSION_KEY)
    version = str(given).strip() if isinstance(given, str | int | float) else version_of(page)
    return version[:_LONGEST_VERSION]


def _title_key(page: Page, version: str) -> int:
    """The titles "Install 1.2" and "Install v1.3" have one key. A page without a title shares its key with none."""
    title = composed(page.title).casefold()
    if version:
        number = re.escape(version.casefold().removeprefix("v"))
        title = re.sub(rf"(?<![\w.])(?:version |v)?{number}(?:\.\d+)*(?!\w)", "", title)
    words = " ".join(WORD.findall(title))
    return key_of_text(f"{page.metadata.get(LANGUAGE_KEY, '')}\n{words}" if words else f"\n\n{page.id}")


def _sketch(page: Page) -> str:
    """The title is left out, or it would be much of what two short pages have in common."""
    body = replace(page, text=_TITLE_LINE.sub("", page.text))
    return encoded(Shingles(body).phrases[:_SKETCH_SIZE])
