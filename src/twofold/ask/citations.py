"""Recognises citations in the forms that models write, and renumbers them in order of first use."""

import re
from collections.abc import Sequence
from dataclasses import replace

from twofold.records import Citation

_NUMBER = r"(?:(?i:source|passage|doc|document|ref|cite|citation)s?:?[ ]?)?[\^\#]?\d{1,3}"
_NUMBERS = rf"{_NUMBER}(?:[ ]?(?:[,;，、&–-]|,?[ ]?and)[ ]?{_NUMBER})*"
# Such as [1], [1, 2], [1-3], [^1], [[1]], \[1\], [Source 1], 【1】 and 【1†notes】.
_MARK = (
    rf"(?:\[\[{_NUMBERS}\]\]|\\\[{_NUMBERS}\\\]"
    rf"|[\[【〔［][ ]?{_NUMBERS}(?:(?::\d+)?†[^\]】\n]{{0,80}})?\^?[ ]?[\]】〕］])"
)
# One mark, or several in a row. A mark with an address after it is a link.
CITATIONS = rf"{_MARK}(?!\()(?:{_MARK}(?!\())*"
_CITATIONS = re.compile(CITATIONS)
_SEPARATE_CITATIONS = re.compile(rf" ?(?<![A-Za-z\d_\]]){CITATIONS}")
_RANGE = re.compile(r"(\d+)(?: ?[–-] ?(\d+))?")
_NOTE = re.compile(r"(?::\d+)?†[^\]】]*")
_NAME_AT_END = re.compile(r"(?:[A-Za-z\d_$]|\.(?=\w))*[A-Za-z\d_](?:\(\))?$")
_LONGEST_NAME = 80


def has_citation(text: str) -> bool:
    return _CITATIONS.search(text) is not None


def is_citation(text: str) -> bool:
    return _CITATIONS.fullmatch(text) is not None


def without_citations(text: str) -> str:
    return _SEPARATE_CITATIONS.sub("", text)


class Numbering:
    """The passages that a model was given, and those that its reply has cited so far."""

    def __init__(self, passages: Sequence[Citation]) -> None:
        self._given = {passage.number: passage for passage in passages}
        self._cited: dict[int, Citation] = {}

    @property
    def cited(self) -> list[Citation]:
        return list(self._cited.values())

    def existing(self, marks: str) -> list[int]:
        """The numbers in the marks that name a passage, each once."""
        numbers: list[int] = []
        for first, last in _RANGE.findall(_NOTE.sub("", marks)):
            numbers += [number for number in self._given if int(first) <= number <= int(last or first)]
        return list(dict.fromkeys(numbers))

    def cite(self, marks: str) -> str:
        """The marks as the answer shows them."""
        numbers = self.existing(marks)
        for number in numbers:
            self._cited.setdefault(number, replace(self._given[number], number=len(self._cited) + 1))
        return "".join(f"[{self._cited[number].number}]" for number in numbers)

    def is_index(self, before: str, marks: str, after: str) -> bool:
        """Whether marks that touch the word before them are code, as in `argv[1]`.

        Some models cite with no space, as in "open the vault[1]." So marks that end a clause are a citation if the
        passages use that word, and never with an index.
        """
        name = _NAME_AT_END.search(before[-_LONGEST_NAME:])
        if not name or not re.match(r"\[\d", marks) or "†" in marks:
            return False
        if not name[0].isalpha() or after[:1] not in ".,;:!?":
            return not name[0].replace(".", "").isdigit()
        if not before[-len(name[0]) - 1 : -len(name[0])].isascii():  # The end of a word such as "Menüs".
            return False
        uses = re.compile(rf"\b{name[0]}\b(\[?)", re.IGNORECASE)
        brackets = [bracket for passage in self._given.values() for bracket in uses.findall(passage.text)]
        return not brackets or any(brackets)
