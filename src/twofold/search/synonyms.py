"""Adds and deletes single entries of the `synonyms` setting. `query/parse.py` applies them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from twofold.errors import InvalidInput
from twofold.text.folding import composed, storable

if TYPE_CHECKING:
    from twofold.stores.settings_record import SettingsRecord

_LONGEST_ENTRY = 1000
# Every search reads them with the settings.
_MOST_ENTRIES = 10_000


def add_synonym(settings: "SettingsRecord", synonym: str) -> str:
    """Give the entry as it is stored, which is an earlier one if that has the same phrases."""
    if not isinstance(synonym, str) or len(synonym) > _LONGEST_ENTRY or synonym != storable(synonym):
        raise InvalidInput(f"A synonym is text of at most {_LONGEST_ENTRY:,} characters, such as 'bill = invoice'.")
    if len(meaning_of(synonym)) < 2:
        raise InvalidInput(f"A synonym has different words or phrases, as in 'bill = invoice', not {synonym!r}.")
    entry = " = ".join(_phrases(synonym))

    def with_entry(entries: Sequence[str]) -> list[str]:
        if same_as(entry, entries):
            return list(entries)
        if len(entries) >= _MOST_ENTRIES:
            raise InvalidInput(f"A knowledge base has at most {_MOST_ENTRIES:,} synonyms. Delete some first.")
        return [*entries, entry]

    before = settings.update(lambda current: {"synonyms": with_entry(current.synonyms)})
    return next(iter(same_as(entry, before.synonyms)), entry)


def delete_synonym(settings: "SettingsRecord", synonym: str) -> bool:
    """Whether there was such an entry."""
    if not isinstance(synonym, str):
        raise InvalidInput("A synonym is text, such as 'bill = invoice'.")

    def without_entry(entries: Sequence[str]) -> list[str]:
        deleted = same_as(synonym, entries)
        return [entry for entry in entries if entry not in deleted]

    before = settings.update(lambda current: {"synonyms": without_entry(current.synonyms)})
    return bool(same_as(synonym, before.synonyms))


def same_as(synonym: str, entries: Sequence[str]) -> list[str]:
    """The entries that have the same phrases, whatever their order, case and spacing."""
    meaning = meaning_of(synonym)
    return [entry for entry in entries if meaning_of(entry) == meaning]


def _phrases(entry: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in entry.split("=") if phrase.strip()]


def meaning_of(entry: str) -> frozenset[str]:
    """What two entries share if they differ only in the order, case and spacing of their phrases."""
    return frozenset(composed(phrase).casefold() for phrase in _phrases(entry))
