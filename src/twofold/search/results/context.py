"""Builds a chatbot's context: hits widened to their neighbours, merged, numbered, and within a token budget."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from twofold.records import Citation, Context, Hit, Response
from twofold.search.results.prompt import notices, render
from twofold.stores.protocol import IndexReader, Passage
from twofold.text.analysis import page_analyser
from twofold.text.windows import best_window

# How many chunks after a hit can belong to its section.
_REACH = 6
# An overestimate, which leaves room for the heading.
_TOKENS_PER_WORD = 3


def build_context(
    response: Response, reader: IndexReader | None, count: Callable[[str], int], max_tokens: int
) -> Context:
    notice = notices(response, count, max_tokens)
    chosen: list[Passage] = []
    citations: list[Citation] = []
    for passage in _by_priority(response.results, reader) if reader else ():
        trial = _citations([*chosen, passage], response.results)
        if count(render(notice, trial)) <= max_tokens:
            chosen, citations = [*chosen, passage], trial
        elif reader and len(chosen) < 2:  # The best hit, and what follows it, are worth having in part.
            best, *following = [*chosen, passage]
            trial = _citations([_from_match(best, response, reader, max_tokens), *following], response.results)
            citations = _shortened(trial, lambda shorter: count(render(notice, shorter)) <= max_tokens) or citations
            break
    text = render(notice, citations)
    return Context(
        response.query,
        text,
        count(text),
        citations,
        response.low_confidence,
        response.unknown_literals,
        response.degraded,
    )


def _by_priority(hits: Sequence[Hit], reader: IndexReader) -> list[Passage]:
    """Each hit brings the chunk after it, where a problem's fix tends to be. The best hit brings its whole section."""
    first: list[Passage] = []
    later: list[Passage] = []
    for rank, hit in enumerate(hits):
        near = reader.neighbours(hit.page, hit.position - 1, hit.position + _REACH)
        own = [passage for passage in near if passage.position == hit.position and passage.chunk.text == hit.text]
        if not own:  # The page changed after the search.
            continue
        after = [passage for passage in near if passage.position > hit.position]
        following = list(_same_section(after, hit.section)) or after[:1]
        taken = 1 if rank else len(following)
        first += own + following[:taken]
        later += [passage for passage in near if passage.position < hit.position] + following[taken:]
    return list({(passage.page, passage.position): passage for passage in first + later}.values())


def _same_section(after: Sequence[Passage], section: str) -> Iterator[Passage]:
    for passage in after:
        if section and not f"{passage.chunk.sections[0].section} > ".startswith(f"{section} > "):
            return
        yield passage


def _citations(chosen: Sequence[Passage], hits: Sequence[Hit]) -> list[Citation]:
    """One for each run of adjacent chunks, in the order of the hits. A run is cited by its best hit."""
    ranks = {(hit.page, hit.position): rank for rank, hit in enumerate(hits)}
    in_order = enumerate(sorted(chosen, key=lambda passage: (passage.page, passage.position)))
    runs = [
        [p for _, p in run] for _, run in groupby(in_order, lambda pair: (pair[1].page, pair[1].position - pair[0]))
    ]
    ranked = [(min(ranks.get((p.page, p.position), len(hits)) for p in run), run) for run in runs]
    with_a_hit = sorted(((rank, run) for rank, run in ranked if rank < len(hits)), key=lambda pair: pair[0])
    return [
        Citation(number, hit.page, hit.title, hit.section, hit.anchor, hit.url, "\n\n".join(p.chunk.text for p in run))
        for number, (rank, run) in enumerate(with_a_hit, 1)
        for hit in [hits[rank]]
    ]


def _from_match(passage: Passage, response: Response, reader: IndexReader, max_tokens: int) -> Passage:
    """The passage without what stands before its matching section, or before the matching part of a long one."""
    cited = {(hit.section, hit.anchor) for hit in response.results if hit.id == f"{passage.page}#{passage.position}"}
    start = next((offset for offset, *section in passage.chunk.sections if tuple(section) in cited), 0)
    text = passage.chunk.text[start:]
    analyser = page_analyser(reader.generation, passage.metadata)
    weights = dict.fromkeys(analyser.term_set(response.query), 1.0)
    start, _ = best_window(text, weights, analyser, max_tokens // _TOKENS_PER_WORD)
    return replace(passage, chunk=replace(passage.chunk, text=text[start:]))


def _shortened(citations: list[Citation], fits: Callable[[list[Citation]], bool]) -> list[Citation]:
    """The citations with as much of the last one's text as fits, ending at a word."""
    if not citations or fits(citations):
        return citations
    *others, last = citations

    def cut(length: int) -> list[Citation]:
        text = last.text[:length]
        return [*others, replace(last, text=f"{text.rpartition(' ')[0] or text} …")]

    length = bisect_right(range(1, len(last.text)), False, key=lambda length: not fits(cut(length)))
    return cut(length) if length and fits(cut(length)) else []
