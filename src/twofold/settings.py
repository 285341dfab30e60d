"""Every weight, boost and limit, by name. A knowledge base stores those that differ from the defaults."""

import difflib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args, get_origin

from twofold.caches import MB, cached
from twofold.errors import InvalidInput
from twofold.records import Rerank


def _setting(default: Any, about: str, low: float = 0, high: float = 1e9) -> Any:
    return field(default=default, metadata={"about": about, "low": low, "high": high})


@dataclass(frozen=True)
class Settings:
    """A knowledge base's settings. Read them from `kb.settings`, and change them with `kb.configure`.

    `twofold config --all` describes each one.
    """

    language: str = _setting("", "The pages' main language, such as de. If empty, it is detected.")
    chunk_tokens: int = _setting(
        512,
        "The largest chunk in tokens, with its title and headings. The embedding model's limit also applies.",
        32,
        8192,
    )
    writer: str = _setting("", "A chat model that writes a line of context for each chunk, as openai:MODEL@URL.")
    chat: str = _setting("", "The chat model that writes answers and questions, as openai:MODEL@URL.")
    write_questions: bool = _setting(False, "Have the chat model write each page's questions while indexing.")
    device: Literal["cpu", "cuda"] = _setting(
        "cpu", "Where passages are embedded and the cross-encoder runs: cpu or cuda."
    )

    no_answer_text: str = _setting(
        "I could not find an answer to that in these pages.", "What `ask` says when the pages have no answer."
    )
    quotation_text: str = _setting(
        "This is the closest passage. It may not answer your question.",
        "What `ask` says above a passage that it quotes in place of a written answer.",
    )

    hide_junk: bool = _setting(True, "Keep unlisted pages, such as error notices, out of the results.")
    keep_pages: tuple[str, ...] = _setting((), "The ids of unlisted or unpublished pages to make searchable anyway.")
    min_tokens: int = _setting(0, "Leave chunks with fewer tokens than this out of the results.")
    exclude_phrases: tuple[str, ...] = _setting(
        (), "Leave chunks that contain any of these phrases out of the results."
    )
    public_metadata: tuple[str, ...] = _setting(
        (), "Extra metadata keys that a public key may see, filter by and count by."
    )

    boost_search_terms: float = _setting(0.5, "The BM25 weight of the title, headings and table headers as one field.")
    boost_text: float = _setting(3.0, "The BM25 weight of the passage's text.")
    boost_title: float = _setting(0.5, "The BM25 weight of the page's title.")
    boost_section: float = _setting(0.2, "The BM25 weight of the headings above the passage.")
    field_scoring: Literal["sum", "best"] = _setting(
        "sum", "Whether to add up the fields' scores (sum) or take the highest (best)."
    )
    min_match: float = _setting(
        0.0,
        (
            "The share of the query's words that a chunk must contain. If above 0, a query of one or two "
            "words needs them all."
        ),
        0,
        1,
    )
    stop_words: bool = _setting(True, "Ignore the language's commonest words, such as 'the', in keyword search.")
    typos: Literal["unknown", "always", "off"] = _setting(
        "unknown", "Which words to correct: those that no page contains (unknown), all (always) or none (off)."
    )
    synonyms: tuple[str, ...] = _setting((), "Words that mean the same, such as '2fa = two-factor authentication'.")

    min_pool: int = _setting(
        100, "The fewest candidates that keyword and vector search each fetch. They aim for 5 for each result.", 1, 1000
    )
    max_pool: int = _setting(200, "The most candidates that keyword and vector search each fetch.", 1, 1000)
    leg_timeout_ms: int = _setting(
        2000, "The time limit for keyword search, vector search or embedding the query. 0 means no limit."
    )

    rrf_k: int = _setting(
        60, "The constant k of reciprocal rank fusion (RRF). A higher one makes the top ranks count less."
    )
    lexical_knn_weight: float = _setting(0.6, "The RRF weight of vector search for a lexical query.", 0.01)
    lexical_bm25_weight: float = _setting(1.0, "The RRF weight of keyword search for a lexical query.", 0.01)
    descriptive_knn_weight: float = _setting(1.0, "The RRF weight of vector search for a descriptive query.", 0.01)
    descriptive_bm25_weight: float = _setting(0.7, "The RRF weight of keyword search for a descriptive query.", 0.01)
    apostrophe_quotes: bool = _setting(
        False, "Treat any query with an apostrophe as lexical, as if it had a quotation."
    )
    shortlist: int = _setting(50, "How many of the best candidates are reranked.", 1, 1000)
    text_depth: int = _setting(
        20, "How many of the shortlist's best candidates are also scored by their text.", 1, 1000
    )

    rerank: Rerank = _setting(
        "light", "How results are reranked: off, light, or full, which adds a slower cross-encoder."
    )
    blend_knn: float = _setting(0.77, "Vector search's share of the base score. Keyword search has the rest.", 0, 1)
    paraphrase_weight: float = _setting(
        0.37, "The extra weight of vector search when no chunk contains the query's words."
    )
    question_weight: float = _setting(
        1.25, "The bonus for a page with a question similar to the query. 0 turns pages' questions off."
    )
    coverage_weight: float = _setting(0.29, "The bonus for a chunk that contains the query's rare words.")
    proximity_weight: float = _setting(0.76, "The bonus for a chunk in which the query's words are close together.")
    window_weight: float = _setting(0.18, "The bonus for a chunk that has the query's words within about one sentence.")
    title_match_weight: float = _setting(0.0, "The bonus for a page whose title's words are in the query.")
    page_match_weight: float = _setting(0.55, "The bonus for a page that matches as a whole. Its start counts most.")
    name_match_weight: float = _setting(0.57, "The bonus for a page whose title and file name equal the query.")
    heading_match_weight: float = _setting(0.32, "The bonus for a chunk with a heading that equals the query.")
    folder_match_weight: float = _setting(0.34, "The bonus for a page whose folders are named in the query.")
    length_weight: float = _setting(0.33, "The bonus for a full-length chunk. A short one gets less of it.")
    main_page_weight: float = _setting(
        0.29, "The penalty for release notes and migration guides, unless the query asks for them."
    )
    deprecated_weight: float = _setting(
        0.6, "The penalty for a page marked as deprecated, unless the query asks for it."
    )
    reranker: str = _setting(
        "", "The cross-encoder's Hugging Face name or folder. If empty, a default is used for English only."
    )
    rerank_weight: float = _setting(0.05, "The weight of the cross-encoder's score (its logit) in the final score.")
    rerank_decided: float = _setting(
        0.5, "Skip the cross-encoder when the best page's score already leads by this much."
    )
    rerank_depth: int = _setting(10, "The most candidates that the cross-encoder reads.", 1, 1000)
    rerank_words: int = _setting(
        100, "How many words of a chunk the cross-encoder reads, from its best part. 0 means all."
    )
    rerank_alone: bool = _setting(False, "Order the results by the cross-encoder's score alone.")
    rerank_deadline_ms: int = _setting(300, "The time limit for the cross-encoder. 0 means no limit.")

    max_pins: int = _setting(
        3, "The most pages that are put first for an exact match of an identifier. 0 turns this off.", 0, 100
    )
    rare_pages: int = _setting(
        3, "An exact match is put first only if at most this many visible pages have it.", 0, 100
    )
    literal_bonus: float = _setting(
        0.25, "The bonus for a chunk that contains an identifier or quoted phrase from the query."
    )
    page_cap_short: int = _setting(
        2, "How many chunks of one page rank ahead of other pages, in up to 5 results. 0 means no limit."
    )
    page_cap_long: int = _setting(
        3, "How many chunks of one page rank ahead of other pages, in over 5 results. 0 means no limit."
    )
    collapse_identical: bool = _setting(
        True, "Show a page's versions and identical chunks once, and limit results with the same title."
    )

    min_cosine: float | None = _setting(
        None,
        "Report low confidence if the best cosine similarity is below this. If unset, a calibrated model decides.",
        -1,
        1,
    )

    question_log_days: int = _setting(
        0, "How many days to keep unanswered questions, for `twofold gaps`. 0 turns this off.", 0, 3650
    )
    analytics_days: int = _setting(
        0, "How many days to keep counts of questions and clicks, for `twofold stats`. 0 turns this off.", 0, 400
    )

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "tuple[Settings, dict[str, Any]]":
        """The settings, and the entries that this release cannot use. Another release may have written those."""
        with suppress(InvalidInput):
            return _from_text(json.dumps(stored)), {}
        settings, ignored = cls(), {}
        for name, value in stored.items():
            try:
                settings = settings.changed({name: value})
            except InvalidInput:
                ignored[name] = value
        return settings, ignored

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """None restores a default. Text is read as the setting's type, as it comes from a command line."""
        settings = replace(self, **{name: _parsed(name, value) for name, value in changes.items()})
        if not re.fullmatch("([a-z]{2})?", settings.language):
            raise InvalidInput(f"language takes a two-letter code such as de, not {settings.language!r}.")
        if not any(settings.boosts.values()):
            raise InvalidInput("At least one boost must be above zero.")
        if not (settings.no_answer_text.strip() and settings.quotation_text.strip()):
            raise InvalidInput("no_answer_text and quotation_text cannot be blank.")
        if lone := [entry for entry in settings.synonyms if "=" not in entry]:
            raise InvalidInput(f"Write synonyms as 'a = b = c', not {lone[0]!r}.")
        return settings

    def differences(self) -> dict[str, Any]:
        """What differs from the defaults, as JSON holds it."""
        return {name: self.as_json(name) for name in FIELDS if getattr(self, name) != FIELDS[name].default}

    def as_json(self, name: str) -> Any:
        """The value of the setting with that name, as JSON holds it."""
        value = getattr(self, name)
        return list(value) if isinstance(value, tuple) else value

    def with_preset(self, name: str | None) -> "Settings":
        if name is not None and name not in PRESETS:
            raise InvalidInput(f"Unknown preset {name!r}. Use {' or '.join(PRESETS)}.")
        return self if name is None else Settings(reranker=self.reranker, device=self.device).changed(PRESETS[name])

    @property
    def leg_timeout_seconds(self) -> float | None:
        return self.leg_timeout_ms / 1000 or None

    @property
    def boosts(self) -> dict[str, float]:
        return {name: getattr(self, f"boost_{name}") for name in ("search_terms", "text", "title", "section")}


FIELDS = {setting.name: setting for setting in fields(Settings)}
# The settings that people change. The others tune the ranking, and `twofold config` shows them only when asked.
COMMON = (
    "language",
    "chat",
    "write_questions",
    "keep_pages",
    "public_metadata",
    "synonyms",
    "rerank",
    "question_log_days",
    "analytics_days",
)

_NOT_IN_THE_ARTICLES = {
    "hide_junk": False,
    "stop_words": False,
    "max_pins": 0,
    "literal_bonus": 0,
    "question_weight": 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "article-1": _NOT_IN_THE_ARTICLES | {
        "boost_search_terms": 0, "boost_text": 1, "boost_title": 0, "boost_section": 0, "typos": "off",
        "min_pool": 50, "max_pool": 50, "shortlist": 50,
        "lexical_knn_weight": 1, "lexical_bm25_weight": 1, "descriptive_knn_weight": 1, "descriptive_bm25_weight": 1,
        "rerank": "full", "rerank_alone": True, "rerank_depth": 50, "rerank_words": 0, "rerank_deadline_ms": 0,
        "page_cap_short": 0, "page_cap_long": 0, "collapse_identical": False,
    },
    "article-2": _NOT_IN_THE_ARTICLES | {
        "boost_search_terms": 4, "boost_text": 3, "boost_title": 2, "boost_section": 1, "field_scoring": "best",
        "min_match": 0.5, "typos": "always", "min_tokens": 100, "exclude_phrases": ["Internal Server Error"],
        "min_pool": 50, "max_pool": 200, "apostrophe_quotes": True,
        "lexical_knn_weight": 0.6, "lexical_bm25_weight": 1,
        "descriptive_knn_weight": 1, "descriptive_bm25_weight": 0.7,
        "rerank": "off", "collapse_identical": False, "min_cosine": 0.25,
    },
}  # fmt: skip


@cached(8 * MB)
def _from_text(stored: str) -> Settings:
    """Every search reads the settings, which seldom change."""
    return Settings().changed(json.loads(stored))


def _parsed(name: str, value: Any) -> Any:
    if name not in FIELDS:
        alike = difflib.get_close_matches(name, FIELDS, 1)
        way_on = f"Did you mean {alike[0]}?" if alike else "`twofold config --all` lists them."
        raise InvalidInput(f"There is no setting {name!r}. {way_on}")
    setting = FIELDS[name]
    kind, low, high = setting.type, setting.metadata["low"], setting.metadata["high"]
    if value is None:
        return setting.default
    if kind is str or get_origin(kind) is Literal:
        choices = get_args(kind)
        is_valid, expected = (
            isinstance(value, str) and (not choices or value in choices),
            " or ".join(choices) or "text",
        )
    elif get_origin(kind) is tuple:
        value = _from_json(value) if str(value).startswith("[") else value
        value = [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        is_valid = isinstance(value, list | tuple) and all(isinstance(part, str) and part.strip() for part in value)
        value, expected = tuple(part.strip() for part in value) if is_valid else value, "a list of texts"
    elif kind is bool:
        value = _from_json(value.lower()) if isinstance(value, str) else value
        is_valid, expected = isinstance(value, bool), "true or false"
    else:
        value = _from_json(value)
        is_valid = type(value) in ((int,) if kind is int else (int, float)) and low <= value <= high
        span = f"from {low:g} to {high:g}" if math.log10(high) < 9 else f"of at least {low:g}"
        expected = f"{'a whole' if kind is int else 'a'} number {span}"
    if not is_valid:
        raise InvalidInput(f"{name} takes {expected}, not {value!r}.")
    return value


def _from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
