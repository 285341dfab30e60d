"""The few lines of a hit that a person sees, with the query's words marked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, groupby, takewhile
from typing import TYPE_CHECKING

from twofold.records import Hit, Snippet
from twofold.search.query.parse import Query
from twofold.text.analysis import Analyser
from twofold.text.folding import normalise
from twofold.text.plain import PAGE_BREAK, TRAILING_ANCHOR, plain, plain_line
from twofold.text.windows import UNSPACED, matches

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WORDS = 45
_LINES = 4
_LONGEST = 600
# A section's start says what it is about, so it is shown if it has this share of the best part's matches.
_GOOD_START = 0.7
_AROUND_A_WORD = ".,;:!?()[]{}\"'“”‘’*|"
_SENTENCE_END = re.compile(r"""(?<!\b\d)(?<!\be\.g)(?<!\bi\.e)[.!?。！？]["'”’)]?\s*\Z|\n""")

Weights = Mapping[str, float]
Word = tuple[int, int, set[str]]


@dataclass
class _Section:
    """`page` is the anchor of a page in a paginated document."""

    heading: str = ""
    page: str = ""
    lines: list[str] = field(default_factory=list)


def with_snippet(query: Query, hit: Hit, analyser: Analyser) -> Hit:
    """The snippet is from the section that the hit cites, with a line for each paragraph, list item or table row."""
    weights = {
        term: float(len(word.terms))  # Identifiers, which have parts, say more than words.
        for word in query.words
        for term in chain(word.pieces, word.corrections, *word.alternatives)
        if len(term) > 1 or not term.isascii()
    }
    body = "\n".join(line for section in _cited(hit) for line in section.lines)
    in_headings = _terms(matches(f"{hit.title} {hit.section}", weights, analyser))
    start, end = _window(body, matches(body, weights, analyser), weights, in_headings)
    before = "… " if start and body[start - 1] != "\n" else ""
    text = before + body[start:end] + (" …" if body[end:] and body[end] != "\n" else "")
    return replace(hit, snippet=Snippet(text, _merged(_highlights(text, weights, analyser))))


def _cited(hit: Hit) -> list[_Section]:
    """A section that began in an earlier chunk has no heading here, and comes first."""
    every = _sections(hit.text)
    cited = [one for one in every if one.heading and f" > {hit.section}".endswith(f" > {one.heading}")]
    sections, named = ([one for one in some if one.lines] for some in (every, cited))
    if cited and not named:
        return [_Section(lines=[cited[0].heading])]
    if not sections:
        return [_Section(lines=plain(hit.text).split("\n"))]
    named = named or [one for one in sections if one.heading == sections[0].heading]
    return [one for one in named if one.page == hit.anchor] or [one for one in named if one.page == named[0].page]


def _sections(markdown: str) -> list[_Section]:
    sections, tokens = [_Section()], iter(_parser().parse(markdown))
    marker = ""
    for token in tokens:
        section, lines = sections[-1], []
        if token.type == "heading_open" and not token.level:
            sections.append(_Section(plain_line(TRAILING_ANCHOR.sub("", next(tokens).content)), section.page))
        elif token.type == "html_block" and (page := PAGE_BREAK.fullmatch(token.content)):
            sections.append(_Section(section.heading, f"page={page[1]}"))
        elif token.type == "html_block":
            lines = plain(token.content).split("\n")
        elif token.type == "table_open":
            lines = _table_lines(list(takewhile(lambda inner: inner.type != "table_close", tokens)))
        elif token.type == "list_item_open":
            marker = f"{token.info}. " if token.info else "• "
        elif token.type == "inline":
            lines = [_text(token)]
        elif token.type in ("fence", "code_block"):
            lines = token.content.split("\n")
        for line in filter(str.strip, lines):
            section.lines.append(marker + " ".join(line.split()))
            marker = ""
    return sections


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")


def _text(token: "Token") -> str:
    if token.children:
        return "".join(map(_text, token.children))
    if token.type == "html_inline":
        return plain_line(f"[{token.content}]")[1:-1]  # The brackets keep the space that stands for a <br>.
    return " " if token.type.endswith("break") else token.content


def _table_lines(tokens: list["Token"]) -> list[str]:
    """A row reads `Starter – Seats: 5 · Refund window: 14 days`. Two columns need no names."""
    rows: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_text(token).strip())
    header, lines = rows[0], []
    for first, *others in rows[1:]:
        cells = zip(header[1:], others, strict=True)
        values = (f"{name}: {value}" if name and len(header) > 2 else value for name, value in cells if value)
        lines.append(" – ".join(filter(None, (first, " · ".join(values)))))
    return lines or [" · ".join(filter(None, header))]


def _window(text: str, words: list[Word], weights: Weights, in_headings: set[str]) -> tuple[int, int]:
    """Whole sentences where they fit. Terms in the title and headings count as matched by every window."""
    if not words:
        return 0, 0
    sentences = list(_sentences(text, words))
    windows = [_fitting(text, sentences[at:]) for at in _window_starts(text, sentences)]
    scores = [sum(weights[term] for term in sorted(in_headings | _terms(window))) for window in windows]
    best = windows[0 if scores[0] >= _GOOD_START * max(scores) else scores.index(max(scores))]
    return best[0][0], min(best[-1][1], best[0][0] + _LONGEST)


def _window_starts(text: str, sentences: Sequence[list[Word]]) -> list[int]:
    """The first sentence, each that matches, and the start of each short line with a match."""
    openings = {0}
    for _, group in groupby(enumerate(sentences), lambda pair: text.rfind("\n", 0, pair[1][0][0])):
        line = dict(group)
        matching = {at for at, sentence in line.items() if _terms(sentence)}
        openings |= matching | ({min(line)} if matching and sum(map(len, line.values())) <= _WORDS else set())
    return sorted(openings)


def _sentences(text: str, words: list[Word]) -> Iterator[list[Word]]:
    """A long one comes in pieces, so that every word can be shown."""
    sentence: list[Word] = []
    for word, following in zip(words, [*(start for start, _, _ in words[1:]), len(text)], strict=True):
        if sentence and (len(sentence) == _WORDS or word[1] - sentence[0][0] > _LONGEST):
            yield sentence
            sentence = []
        sentence.append(word)
        if following == len(text) or _SENTENCE_END.search(text[word[0] : following]):
            yield sentence
            sentence = []


def _fitting(text: str, sentences: Sequence[list[Word]]) -> list[Word]:
    """The first sentences. Part of a further one is added only where they would be too few."""
    words = list(sentences[0])
    for sentence in sentences[1:]:
        room = _WORDS - len(words)
        if text.count("\n", words[0][0], sentence[0][0]) >= _LINES or room < min(len(sentence), _WORDS // 2):
            break
        words += sentence[:room]
    return [word for word in words if word[0] < words[0][0] + _LONGEST]


def _terms(words: Sequence[Word]) -> set[str]:
    return {term for _, _, terms in words for term in terms}


def _merged(spans: Iterator[tuple[int, int]]) -> list[tuple[int, int]]:
    """The bigrams of a Chinese or Japanese word overlap."""
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged


def _highlights(text: str, weights: Weights, analyser: Analyser) -> Iterator[tuple[int, int]]:
    """Of a name like `onnx/model.onnx`, only the pieces that match."""
    for start, end, terms in matches(text, weights, analyser):
        if not terms:
            continue
        word = text[start:end]
        if UNSPACED.match(word):
            spans = ((at, at + size) for at in range(start, end) for size in (1, 2) if at + size <= len(text))
            yield from (span for span in spans if normalise(text[slice(*span)]) in terms)
            continue
        pieces = list(re.finditer(r"[^\W_]+", word))
        found = [bool(_terms(matches(piece[0], weights, analyser))) for piece in pieces]
        if all(found) or not any(found):
            around = "".join(set(_AROUND_A_WORD).difference(*terms))  # An operator is made of punctuation.
            yield end - len(word.lstrip(around)), start + len(word.rstrip(around))
            continue
        for is_found, group in groupby(zip(found, pieces, strict=True), lambda pair: pair[0]):
            if is_found:
                run = [piece for _, piece in group]
                yield start + run[0].start(), start + run[-1].end()
