"""Records that hold a value for each of some pages."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from twofold.records import PageState, Standing
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Codec

T = TypeVar("T")
STANDING = Codec(
    lambda standing: [standing.state.value, standing.reason], lambda row: Standing(PageState(row[0]), row[1])
)


class PageNotes(Generic[T]):
    """A record with a value for each of some pages. `save` writes only the changes, so that writers may overlap."""

    def __init__(self, records: Records, name: str, codec: Codec) -> None:
        self._records, self._name, self._codec = records, name, codec
        self._values: dict[str, T] = {page: codec.decode(value) for page, value in (records.record(name) or {}).items()}
        self._changed: set[str] = set()

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._values))

    def __contains__(self, page: object) -> bool:
        return page in self._values

    def __len__(self) -> int:
        return len(self._values)

    def get(self, page: str) -> T | None:
        return self._values.get(page)

    def items(self) -> list[tuple[str, T]]:
        return list(self._values.items())

    def set(self, page: str, value: T | None) -> None:
        """None removes the page's value."""
        if value == self._values.get(page):
            return
        self._changed.add(page)
        if value is None:
            del self._values[page]
        else:
            self._values[page] = value

    def save(self) -> None:
        def change(stored: Any) -> dict[str, Any] | None:
            others = {page: value for page, value in (stored or {}).items() if page not in self._changed}
            own = {page: self._codec.encode(self._values[page]) for page in self._changed if page in self._values}
            return others | own or None

        if self._changed:
            update_record(self._records, self._name, change)
            self._changed = set()


def skipped_pages(records: Records, source: str) -> PageNotes[Standing]:
    """The state and the reason of each page that a source has, and that is not stored."""
    return PageNotes(records, f"skipped:{source}", STANDING)
