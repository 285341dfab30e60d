"""Builds a chatbot's context: hits widened to their neighbours, merged, numbered, and within a token budget."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from twofold.records import Citation, Context, Generation, Hit, Response
from twofold.search.results.prompt import header, notices, render
from twofold.stores.values import Passage, Span
from twofold.text.analysis import page_analyser
from twofold.text.sections import sections_of
from twofold.text.struck import safe_cut
from twofold.text.windows import best_window

# How many chunks after a hit can belong to its section.
_REACH = 6
# An overestimate, which leaves room for the heading.
_TOKENS_PER_WORD = 3
# The best hit, and what follows it, are worth having in part.
_WORTH_CUTTING = 2
# In tokens. With less left once the hits have had their turn, hardly a chunk would fit, so no more are tried.
_LEAST_ROOM = 100
_BETWEEN = "\n\n"

Count = Callable[[str], int]
Place = tuple[str, int]
Chosen = tuple[Passage, str]  # A passage, and the text that the context takes from it.


def spans_to_read(response: Response) -> tuple[Span, ...]:
    """All the chunks that a context may take."""
    return tuple(Span(hit.page, hit.position - 1, hit.position + _REACH) for hit in response.results)


def build_context(
    response: Response, nearby: Sequence[Passage], generation: Generation | None, count: Count, max_tokens: int
) -> Context:
    """`nearby` are the passages of `spans_to_read`, by page and position."""
    count = cache(count)
    notice, hits = notices(response, count, max_tokens), response.results

    def fits(citations: list[Citation]) -> bool:
        return count(render(notice, citations)) <= max_tokens

    chosen = _choose(hits, nearby, count, max_tokens - (count(notice + _BETWEEN) if notice else 0))
    # The counts of the parts need not add up to that of the whole, which alone decides.
    while (tokens := count(text := render(notice, citations := _citations(chosen, hits)))) > max_tokens:
        if len(chosen) <= _WORTH_CUTTING:
            break
        chosen.pop()
    if tokens > max_tokens and generation and chosen:
        best = _citations(chosen[:1], hits)
        whole, following = (best, chosen[1:]) if fits(best) else ([], [])
        trial = _citations([_from_match(chosen[0][0], response, generation, max_tokens), *following], hits)
        citations = _shortened(trial, fits) or whole
        tokens = count(text := render(notice, citations))
    return Context(
        response.query, text, tokens, citations, response.low_confidence, response.unknown_literals, response.degraded
    )


def _choose(hits: Sequence[Hit], nearby: Sequence[Passage], count: Count, room: int) -> list[Chosen]:
    """The passages that fit, most wanted first. The first two are taken even if they do not."""
    chosen: dict[Place, Chosen] = {}
    by_place = {(hit.page, hit.position): hit for hit in hits}

    def offer(passages: Iterable[Passage]) -> None:
        nonlocal room
        for passage in passages:
            page, position = place = passage.page, passage.position
            is_leading = len(chosen) < _WORTH_CUTTING
            joins = (page, position - 1) in chosen or (page, position + 1) in chosen
            # The stored count is of the text without its markup, so it spares counting most of what cannot fit.
            if place in chosen or not (joins or place in by_place) or not (is_leading or passage.chunk.tokens <= room):
                continue
            text = _text(passage)
            size = count(text + _BETWEEN) + (0 if joins else count(header(len(chosen) + 1, by_place[place])))
            if is_leading or size <= room:
                chosen[place], room = (passage, text), room - size

    # Each hit brings the chunk after it, where a problem's fix tends to be. The best hit brings its whole section.
    for passages in _surroundings(hits, nearby, 0, [_REACH, *[1] * len(hits)]):
        offer(passages)
    if room >= _LEAST_ROOM or len(chosen) < _WORTH_CUTTING:
        taken = [hit for place, hit in by_place.items() if place in chosen]
        for passages in _surroundings(taken, nearby, 1, [_REACH] * len(taken)):
            offer(passages)
    return list(chosen.values())


def _surroundings(
    hits: Sequence[Hit], nearby: Sequence[Passage], back: int, reaches: Sequence[int]
) -> Iterator[list[Passage]]:
    """For each hit: the passages before it, its own, and the rest of its section or else the next one."""
    for hit, reach in zip(hits, reaches, strict=False):
        near = [one for one in nearby if one.page == hit.page and -back <= one.position - hit.position <= reach]
        own = [one for one in near if one.position == hit.position and one.chunk.text == hit.text]
        if own:  # Otherwise the page changed after the search.
            after = [one for one in near if one.position > hit.position]
            following = list(_same_section(after, hit.section)) or after[:1]
            yield [one for one in near if one.position < hit.position] + own + following


def _same_section(after: Sequence[Passage], section: str) -> Iterator[Passage]:
    for passage in after:
        if section and not f"{passage.chunk.sections[0].section} > ".startswith(f"{section} > "):
            return
        yield passage


def _text(passage: Passage, first_section: int = 0) -> str:
    return "".join(one.shown().markdown for one in sections_of(passage.chunk)[first_section:]).lstrip("\n").rstrip()


def _citations(chosen: Sequence[Chosen], hits: Sequence[Hit]) -> list[Citation]:
    """One for each run of adjacent chunks, in the order of the hits. A run is cited by its best hit."""
    ranks = {(hit.page, hit.position): rank for rank, hit in enumerate(hits)}
    texts = {(passage.page, passage.position): text for passage, text in chosen}
    in_runs = groupby(enumerate(sorted(texts)), lambda pair: (pair[1][0], pair[1][1] - pair[0]))
    runs = ([place for _, place in run] for _, run in in_runs)
    ranked = sorted((min(ranks.get(place, len(hits)) for place in run), run) for run in runs)
    return [
        Citation(
            number, hit.page, hit.title, hit.section, hit.anchor, hit.url, _BETWEEN.join(map(texts.__getitem__, run))
        )
        for number, (rank, run) in enumerate(ranked, 1)
        for hit in [hits[rank]]
    ]


def _from_match(passage: Passage, response: Response, generation: Generation, max_tokens: int) -> Chosen:
    """The passage without what stands before its matching section, or before the matching part of a long one."""
    cited = {(hit.section, hit.anchor) for hit in response.results if hit.id == f"{passage.page}#{passage.position}"}
    sections = enumerate(passage.chunk.sections)
    text = _text(passage, next((at for at, start in sections if (start.section, start.anchor) in cited), 0))
    analyser = page_analyser(generation, passage.metadata)
    weights = dict.fromkeys(analyser.term_set(response.query), 1.0)
    start, _ = best_window(text, weights, analyser, max_tokens // _TOKENS_PER_WORD)
    return passage, text[safe_cut(text, start) :]


def _shortened(citations: list[Citation], fits: Callable[[list[Citation]], bool]) -> list[Citation]:
    """The citations with as much of the last one's text as fits, ending at a word."""
    if not citations or fits(citations):
        return citations
    *others, last = citations

    def cut(length: int) -> list[Citation]:
        end = len(last.text[:length].rpartition(" ")[0]) or length
        return [*others, replace(last, text=f"{last.text[: safe_cut(last.text, end)]} …")]

    length = bisect_right(range(1, len(last.text)), False, key=lambda length: not fits(cut(length)))
    return cut(length) if length and fits(cut(length)) else []
