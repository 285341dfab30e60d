"""Remembers the pages that restricted text has reached: those that kept its groups, and those that are withheld."""

from typing import NamedTuple

from twofold.ingest.page_notes import STANDING, PageNotes
from twofold.records import Standing
from twofold.stores.protocol import Records
from twofold.stores.schema import Codec, Field, Schema


class Inherited(NamedTuple):
    """A page keeps these groups, which the page `origin` had, until the user says otherwise."""

    groups: tuple[str, ...]
    origin: str


class WithheldCopy(NamedTuple):
    """What a page would be stored with, were it not for the restricted text in it."""

    digest: str
    standing: Standing
    has_own_groups: bool
    # The encoded phrases of the page's last version that was no copy. They stay its own to show.
    own_phrases: str = ""


_INHERITED = Schema(Inherited, Field("groups", "groups", Codec(list, tuple)), "origin")
_WITHHELD_COPY = Schema(
    WithheldCopy, "digest", Field("standing", "standing", STANDING), "has_own_groups", "own_phrases"
)


def inherited_groups(records: Records) -> PageNotes[Inherited]:
    return PageNotes(records, "inherited", _INHERITED.as_object)


def withheld_copies(records: Records) -> PageNotes[WithheldCopy]:
    return PageNotes(records, "withheld-copies", _WITHHELD_COPY.as_object)
