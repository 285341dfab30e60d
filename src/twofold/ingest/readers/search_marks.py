"""The marks by which an author takes a part of a page out of search, as each search tool documents them."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple


class Mark(NamedTuple):
    """An attribute. With a `value`, that must be one of the attribute's words."""

    attribute: str
    value: str = ""
    effect: Literal["exclude", "include"] = "exclude"


# On a heading, this mark stands for the heading's whole section.
SECTION_MARK = "data-search-exclude"
# An "include" mark brings an element back within one that is excluded.
_MARKS = (
    Mark(SECTION_MARK),  # Material for MkDocs
    Mark("data-pagefind-ignore"),
    Mark("data-swiftype-index", "false"),
    Mark("data-swiftype-index", "true", "include"),
    Mark("data-elastic-exclude"),
    Mark("data-elastic-include", effect="include"),
    Mark("data-addsearch", "exclude"),
    Mark("data-addsearch", "include", "include"),
    Mark("data-datocms-noindex"),
    Mark("data-no-index"),  # Spatie's site search
    Mark("class", "robots-nocontent"),  # Yahoo
)
# Pairs of comments or tags, which need not follow the nesting of elements: Google's Search Appliance, and Yandex.
SWITCH = re.compile(
    r"""(?P<off><!--\s*+(?:googleoff:\s*+(?:index|all)|noindex)\s*+-->|<noindex>)
    | <!--\s*+(?:googleon:\s*+(?:index|all)|/noindex)\s*+-->|</noindex>""",
    re.VERBOSE | re.I,
)
_NAMES = {mark.value if mark.attribute == "class" else mark.attribute for mark in _MARKS}
# Text without any of these has no mark, and needs no closer look.
MAY_BE_MARKED = "|".join([*sorted(_NAMES), "googleoff", "noindex"])
MARKED_ELEMENTS = "|".join(
    f"//*[contains(@class, '{mark.value}')]" if mark.attribute == "class" else f"//*[@{mark.attribute}]"
    for mark in _MARKS
    if mark.effect == "exclude"
)


def is_excluded(attributes: Mapping[str, str], within_excluded: bool) -> bool:
    """Whether an element is out of search. Without a mark of its own, it is as the element around it."""
    for mark in _MARKS:
        value = attributes.get(mark.attribute)
        if value is not None and (not mark.value or mark.value in value.lower().split()):
            return mark.effect == "exclude"
    return within_excluded


def ends_section(level: int, section_level: int) -> bool:
    """Whether a heading ends an excluded section. Subsections belong to a section, but not to the page's title."""
    return level <= section_level or section_level == 1
