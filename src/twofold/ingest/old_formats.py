"""What the pages of formats 1 and 2 mean today.

A migration is a rebuild: `generations.rebuild` reads each stored page and writes it into a new generation. It resumes
after a kill, keeps the vectors of unchanged text, and is the same on every store. A format can grow in three ways:

- What is derived from a page belongs to a generation. Raising the chunker's `VERSION` makes the next write derive it.
- A store adds new tables or columns in `begin_generation`, where it also raises its format. PostgreSQL and the
  clusters make each generation's tables or index afresh, so there a field of a generation needs no such step.
- An old value that now means something else is translated here, for stores and exports alike.
"""

import re
import unicodedata

from twofold.records import Generation, PageState, Standing

# The chunker's version tells which format a generation's pages were written in.
_FIRST_CHUNKER_OF_FORMAT_3 = 3
_EXCLUDED_BY_GENERATOR = "the site's generator does not publish it"
# A reason such as "it says _build.render: Never" quotes the page's field as its author typed it.
_QUOTED_FIELD = re.compile(r"it says (?P<key>.+): (?P<value>\w+)", re.DOTALL)
# Pelican's `status: hidden` is not among these, because the site does publish such a page.
_NEVER_PUBLISHED = {("status", "draft"), ("buildrender", "never"), ("buildrender", "false")}


def current_standing(standing: Standing, written_in: Generation) -> Standing:
    """Formats 1 and 2 stored a page that its site never publishes like an unlisted one. Only the reason differed."""
    is_old = written_in.chunker < _FIRST_CHUNKER_OF_FORMAT_3
    if is_old and standing.state is PageState.UNLISTED and _means_unpublished(standing.reason):
        return Standing(PageState.UNPUBLISHED, standing.reason)
    return standing


def _means_unpublished(reason: str) -> bool:
    if quoted := _QUOTED_FIELD.fullmatch(reason):
        key = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", quoted["key"]).casefold()).removeprefix("params")
        return (key, quoted["value"].lower()) in _NEVER_PUBLISHED
    return reason == _EXCLUDED_BY_GENERATOR
