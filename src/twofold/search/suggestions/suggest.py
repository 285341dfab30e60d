"""The keyword index proposes chunks by their titles and headings. Those few are then read, matched and ordered."""

import time
from collections.abc import Sequence

from twofold.records import Hit, Response, Snippet
from twofold.search.ranking.rules import first_chunks_of
from twofold.search.request import SuggestRequest
from twofold.search.results.hits import anchored
from twofold.search.rule_book import RuleBook, Rules
from twofold.search.rule_records import RULES, rule_book
from twofold.search.scope import search_scope
from twofold.search.suggestions.headings import SEPARATOR, TITLE, Heading
from twofold.search.suggestions.matching import GOOD_TITLE, Entry, Matcher
from twofold.search.suggestions.proposals import propose
from twofold.search.suggestions.words import Word, forgiving, read_words
from twofold.settings import Settings
from twofold.stores.errors import retry_after_writes
from twofold.stores.lineage import LARGEST_FAMILY, size_of_largest_family
from twofold.stores.protocol import IndexReader, Store, ask
from twofold.stores.questions import Passages
from twofold.text.analysis import main_analyser
from twofold.text.folding import storable

# A longer text is a question or a paste, which no heading holds.
_LONGEST_QUERY = 200
# What rules add to an entry's score. Each step is more than any match can score.
_NOT_DEMOTED, _PINNED, _PINNED_FOR_QUERY = 100, 200, 400
# What an entry loses for each better one of its page, and for each better one with its text, up to a few.
_SAME_PAGE, _SAME_TEXT, _MOST_REPEATS = 0.1, 0.3, 3


def suggest(store: Store, settings: Settings, request: SuggestRequest) -> Response:
    started = time.perf_counter()
    hits, corrections = retry_after_writes(lambda: _attempt(store, settings, request))
    ms = round(1000 * (time.perf_counter() - started), 2)
    return Response(request.query, "lexical", not hits, float(bool(hits)), [], corrections, [], False, hits, [], ms)


def _attempt(store: Store, settings: Settings, request: SuggestRequest) -> tuple[list[Hit], dict[str, str]]:
    generation, [listed_in, largest_family] = store.generation_and(RULES, LARGEST_FAMILY)
    if generation is None or len(request.query) > _LONGEST_QUERY:
        return [], {}
    analyser = main_analyser(generation)
    book = rule_book(store, listed_in, analyser)
    reader = store.reader(generation, search_scope(store, request, settings, generation, book))
    words = read_words(reader, analyser, storable(request.query))
    versions = size_of_largest_family(largest_family)
    entries, corrections = _entries(reader, request, settings, book, words, versions)
    if words and not entries and (forgiven := forgiving(reader, words, settings.typos != "off")) != words:
        entries, corrections = _entries(reader, request, settings, book, forgiven, versions)
    return [_hit(entry) for entry in _best(entries, request.size)], corrections if entries else {}


def _entries(
    reader: IndexReader,
    request: SuggestRequest,
    settings: Settings,
    book: RuleBook,
    words: Sequence[Word],
    largest_family: int,
) -> tuple[list[Entry], dict[str, str]]:
    """The scored entries, and the spelling corrections that were used to find them."""
    corrections = {word.typed: word.correction for word in words if word.correction}
    own, matcher = book.for_query(request.query, corrections), Matcher(request.query, words, reader.generation)
    proposed = propose(reader, words, request, settings, largest_family)
    passages = [passage for passage in proposed if passage.page not in own.hidden]
    entries = _by_rules(matcher.titles(passages), own, book)
    # Headings cannot outrank good titles, so they are matched only if those are too few.
    if sum(one.score >= _NOT_DEMOTED + GOOD_TITLE for one in entries) < request.size:
        entries += _by_rules(matcher.headings(passages), own, book)
    if pinned := _pinned(reader, matcher, own):
        beaten = {page for rule in own.pins for page in rule.pages} - {one.passage.page for one in pinned}
        entries = pinned + [one for one in entries if one.passage.page not in beaten]
    return entries, corrections


def _pinned(reader: IndexReader, matcher: Matcher, own: Rules) -> list[Entry]:
    """The titles of the pages that are pinned for this query, whether they match it or not."""
    pages = [page for rule in own.pins for page in rule.pages if page not in own.hidden]
    chunks = {one.page: one for one in reader.read([first_chunks_of(pages)])[0] if one.page in pages} if pages else {}
    keys = [key for rule in own.pins for key in [chunks[page].key for page in rule.pages if page in chunks][:1]]
    if not keys:
        return []
    read = ask(reader, Passages(tuple(keys)))
    passages = [read[key] for key in keys if key in read]
    spans = {one.passage.page: one.spans for one in matcher.titles(passages)}
    return [Entry(_PINNED_FOR_QUERY, one, TITLE, one.title or one.page, spans.get(one.page, [])) for one in passages]


def _by_rules(entries: Sequence[Entry], own: Rules, book: RuleBook) -> list[Entry]:
    """A page that is pinned for all queries is suggested only where its title matches."""
    pinned = {page for rule in book.for_all.pins for page in rule.pages}

    def gain(page: str, heading: Heading) -> int:
        is_demoted = page in own.demoted or page in book.for_all.demoted
        return 0 if is_demoted else _PINNED if page in pinned and heading is TITLE else _NOT_DEMOTED

    return [Entry(one.score + gain(one.passage.page, one.heading), *one[1:]) for one in entries]


def _best(entries: Sequence[Entry], size: int) -> list[Entry]:
    """One entry for each text of a page."""
    kept: dict[tuple[str, str], Entry] = {}
    of_page: dict[str, int] = {}
    of_text: dict[str, int] = {}
    for entry in sorted(entries, key=lambda one: -one.score):
        page, text = entry.passage.page, entry.text.casefold()
        if (page, text) in kept:
            continue
        repeats = of_page.get(page, 0), of_text.get(text, 0)
        of_page[page], of_text[text] = (min(count + 1, _MOST_REPEATS) for count in repeats)
        loss = 0 if entry.score == _PINNED_FOR_QUERY else _SAME_PAGE * repeats[0] + _SAME_TEXT * repeats[1]
        kept[page, text] = Entry(entry.score - loss, *entry[1:])
    return sorted(kept.values(), key=lambda one: -one.score)[:size]


def _hit(entry: Entry) -> Hit:
    passage, (path, anchor) = entry.passage, entry.heading
    position = passage.position if path else 0
    return Hit(
        id=f"{passage.page}#{position}",
        page=passage.page,
        position=position,
        title=passage.title,
        section=SEPARATOR.join(path),
        anchor=anchor,
        url=anchored(passage.url, anchor),
        text=entry.text,
        metadata=passage.own_metadata(),
        source=passage.source,
        score=entry.score / _PINNED_FOR_QUERY,
        exact=False,
        bm25_score=None,
        knn_score=None,
        rerank_score=None,
        match_via=["bm25"],
        snippet=Snippet(entry.text, entry.spans),
    )
