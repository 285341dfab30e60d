"""The few lines of a hit that a person sees, with the query's words marked."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby

from twofold.records import Snippet
from twofold.search.query.parse import Query
from twofold.text.analysis import Analyser
from twofold.text.folding import normalise
from twofold.text.sections import Section
from twofold.text.windows import UNSPACED, Words, terms_of

_WORDS = 45
_LINES = 4
_LONGEST = 600
# A section's start says what it is about, so it is shown if it has this share of the best part's matches.
_GOOD_START = 0.7
_AROUND_A_WORD = ".,;:!?()[]{}\"'“”‘’*|"
_SENTENCE_END = re.compile(r"""[.!?。！？\n](?:(?<=\n)|(?<!\b\d.)(?<!\be\.g.)(?<!\bi\.e.)["'”’)]?)""")
_PIECE = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d))+")  # A decimal point stays within its piece.

Weights = Mapping[str, float]
Span = tuple[int, int]


def snippet_weights(query: Query) -> Weights:
    return {
        term: float(len(word.terms))  # Identifiers, which have parts, say more than words.
        for word in query.words
        for term in chain(word.pieces, word.corrections, *word.alternatives)
        if len(term) > 1 or not term.isascii()
    }


def snippet(sections: Sequence[Section], cited: int, headings: str, weights: Weights, analyser: Analyser) -> Snippet:
    """From the cited section. The terms in `headings`, which a hit shows above it, count as in every window."""
    own, bodies = sections[cited].shown(), (one.shown().body for one in sections)
    body = own.body or own.headings.rpartition("\n")[2] or next(filter(None, bodies), "")
    if not body:
        return Snippet("", [])
    terms = frozenset(weights)
    words = Words(body, terms, analyser)
    first, last = _window(words, weights, terms.intersection(terms_of(headings, analyser)))
    start = words.start(first)
    end = min(words.ends[last - 1], start + _LONGEST)
    before = "… " if start and body[start - 1] != "\n" else ""
    text = before + body[start:end] + (" …" if body[end : end + 1] not in ("", "\n") else "")
    marks = (mark for word in words.matching(first, last) for mark in _marks(words, word, terms, analyser))
    shift = len(before) - start
    return Snippet(text, [(left + shift, min(right, end) + shift) for left, right in _merged(marks) if left < end])


def _window(words: Words, weights: Weights, in_headings: frozenset[str]) -> Span:
    """The span of words to show, with an exclusive end. It has whole sentences where they fit."""

    def score(window: Span) -> float:
        # The weights are whole numbers, so their sum does not depend on the set's order.
        return sum(map(weights.__getitem__, in_headings | words.terms(*window)))

    opening = _fitting(words, _sentences(words))
    highest, most = score(opening), score((0, len(words.words)))
    if highest >= _GOOD_START * most:
        return opening
    sentences = list(_sentences(words))
    best = opening
    for at in _window_starts(words, sentences):
        if (found := score(window := _fitting(words, iter(sentences[at:])))) > highest:
            best, highest = window, found
            if highest == most:
                break
    return opening if score(opening) >= _GOOD_START * highest else best


def _window_starts(words: Words, sentences: Sequence[Span]) -> list[int]:
    """Each sentence that matches, and the start of each short line with a match."""
    firsts, text = [first for first, _ in sentences], f"{words.text}\n"
    openings = {bisect_right(firsts, word) - 1 for word in words.matches}
    for at in list(openings):
        start = words.start(firsts[at])
        first = bisect_right(words.ends, text.rfind("\n", 0, start) + 1)
        end = bisect_right(words.ends, text.index("\n", start))
        if end - first <= _WORDS:
            openings.add(bisect_left(firsts, first))
    return sorted(openings)


def _sentences(words: Words) -> Iterator[Span]:
    """A long one comes in pieces, so that every word can be shown."""
    first, ends = 0, words.ends
    for stop in _SENTENCE_END.finditer(f"{words.text}\n"):
        at = stop.end() - (stop[0] == "\n")
        end = bisect_right(ends, at)
        while first < end and ends[end - 1] == at:  # A stop within a word ends no sentence.
            cut, limit = end, words.start(first) + _LONGEST
            if end - first > _WORDS or at > limit:
                cut = min(first + _WORDS, max(bisect_right(ends, limit), first + 1))
            yield first, cut
            first = cut


def _fitting(words: Words, sentences: Iterator[Span]) -> Span:
    """The first sentences. Part of a further one is added only where they would be too few."""
    first, end = next(sentences)
    start = words.start(first)
    for following, its_end in sentences:
        room = _WORDS - (end - first)
        if room < min(its_end - following, _WORDS // 2) or words.text.count("\n", start, words.ends[end]) >= _LINES:
            break
        end = min(its_end, end + room)
    while words.start(end - 1) >= start + _LONGEST:
        end -= 1
    return first, end


def _merged(spans: Iterator[Span]) -> list[Span]:
    """The bigrams of a Chinese or Japanese word overlap."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged


def _marks(words: Words, number: int, terms: frozenset[str], analyser: Analyser) -> list[Span]:
    """Of a name like `onnx/model.onnx`, only the pieces that match."""
    word, own, start, end = words.words[number], words.matches[number], words.start(number), words.ends[number]
    if not word.isascii() and UNSPACED.match(word):
        spans = ((at, at + size) for at in range(start, end) for size in (1, 2) if at + size <= len(words.text))
        return [span for span in spans if normalise(words.text[slice(*span)]) in own]
    if word.isalnum():
        return [(start, end)]
    pieces = list(_PIECE.finditer(word))
    found = [not terms.isdisjoint(analyser.word_terms(piece[0])) for piece in pieces]
    if all(found) or not any(found):
        around = "".join(set(_AROUND_A_WORD).difference(*own))  # An operator is made of punctuation.
        return [(end - len(word.lstrip(around)), start + len(word.rstrip(around)))]
    groups = groupby(zip(found, pieces, strict=True), lambda pair: pair[0])
    runs = ([piece for _, piece in group] for is_found, group in groups if is_found)
    return [(start + run[0].start(), start + run[-1].end()) for run in runs]
