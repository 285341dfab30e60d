"""What a search answers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

Mode = Literal["hybrid", "keyword", "vector"]
Rerank = Literal["off", "light", "full"]
# For each metadata key, how many pages have each value, commonest first.
Facets = dict[str, dict[str, int]]
Kind = Literal["lexical", "descriptive"]
StageStatus = Literal["ok", "skipped", "partial", "timeout", "failed"]


@dataclass(frozen=True)
class Snippet:
    """Plain text, and the spans in it that match the query."""

    text: str
    highlights: list[tuple[int, int]]


# A copy of a hit's page: its `version`, `page` and `url`. The version is empty where none can be told.
OtherVersion: TypeAlias = dict[str, str]


@dataclass(frozen=True)
class Hit:
    """One search result. It is a chunk: a passage of a page, cut to a size that the models can read.

    Attributes:
        id: The chunk's id.
        page: The id of its page.
        position: The chunk's place among those of its page.
        title: The page's title.
        section: The heading of the section that matched.
        anchor: That heading's anchor.
        url: The page's URL, ending in the anchor. It is empty if the page has no URL.
        text: The passage, as markdown.
        metadata: The page's metadata.
        score: The final score. It never rises down the list, and is comparable only within one response.
        exact: Whether the passage contains an identifier from the query, such as an error code.
        bm25_score: The score of keyword search, or None if that did not return the passage.
        knn_score: The cosine similarity of vector search, or None if that did not return the passage.
        rerank_score: The cross-encoder's logit, or None if that did not score the passage.
        match_via: What found the passage: `bm25`, `knn` or both. It is empty if only a pin did.
        snippet: With `snippets=True`, a few lines of plain `text`, and the `highlights` in them.
        other_versions: The `version`, `page` and `url` of the page's other versions.
        source: The name of the page's source. It is empty for a page from `add`.
    """

    id: str
    page: str
    position: int
    title: str
    section: str
    anchor: str
    url: str
    text: str
    metadata: Mapping[str, Any]
    score: float
    exact: bool
    bm25_score: float | None
    knn_score: float | None
    rerank_score: float | None
    match_via: list[str]
    snippet: Snippet | None = None
    other_versions: list[OtherVersion] = field(default_factory=list)
    source: str = ""


@dataclass(frozen=True)
class Ranked:
    """A chunk in one stage's ranking, with the features that had been computed for it by then.

    `contributions` has what each weighted feature, and a later stage, added to the score. `question` is the page's
    question that is nearest to the query, if one is near enough to count. In the final ranking, `labels` has a
    plain label for each feature and contribution, and `reason` says in a sentence why the chunk is above the next one.
    """

    id: str
    title: str
    section: str
    score: float
    features: dict[str, float] = field(default_factory=dict)
    contributions: dict[str, float] = field(default_factory=dict)
    question: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    reason: str = ""


@dataclass(frozen=True)
class Stage:
    """How one step of a search went.

    Attributes:
        name: The step, such as `bm25` (keyword search) or `knn` (vector search).
        status: `ok`, `skipped`, `partial`, `timeout` or `failed`.
        hits: The number of passages that it returned.
        ms: The milliseconds that it took.
        detail: A note on what it did, or on why it failed or was skipped.
        at_ms: When it started, in milliseconds since the start of the search.
    """

    name: str
    status: StageStatus
    hits: int = 0
    ms: float = 0.0
    detail: str = ""
    at_ms: float = 0.0


@dataclass(frozen=True)
class Evidence:
    """Why `low_confidence` is set or not. `rule` says what settled that, if anything did.

    Otherwise it is set when the `contributions`, in log odds, add up to less than 0. `labels` has a plain label for
    each feature and contribution.
    """

    rule: str = ""
    features: dict[str, float] = field(default_factory=dict)
    contributions: dict[str, float] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)


class Report:
    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain dictionaries and lists, ready for JSON."""
        return asdict(self)  # type: ignore[call-overload, no-any-return]


@dataclass(frozen=True)
class Response(Report):
    """The result of a search.

    Attributes:
        query: The query.
        kind: `lexical` for a short query or one with digits or quotes, and otherwise `descriptive`.
        low_confidence: Whether the hits probably do not answer the query. Say "I don't know" when it is true.
        confidence: The strength of the evidence that they do answer it, from 0 to 1.
        unknown_literals: The query's identifiers, such as error codes, that no visible page contains.
        corrections: The query's typos, each with its correction.
        degraded: The names of the stages that failed or timed out.
        has_more: Whether another page of hits follows.
        results: The hits, best first.
        stages: How each step of the search went.
        ms: The milliseconds that the search took.
        rankings: With `explain=True`, the top of the `bm25`, `knn`, `fused` and `final` rankings.
        evidence: With `explain=True`, why `low_confidence` is set or not.
        facets: With `facets=[...]`, the number of the hits' pages that have each value of each key.
        curated: Whether a page was taught this question, or is pinned for it.
    """

    query: str
    kind: Kind
    low_confidence: bool
    confidence: float
    unknown_literals: list[str]
    corrections: dict[str, str]
    degraded: list[str]
    has_more: bool
    results: list[Hit]
    stages: list[Stage]
    ms: float
    rankings: dict[str, list[Ranked]] | None = None
    evidence: Evidence | None = None
    facets: Facets | None = None
    curated: bool = False


@dataclass(frozen=True)
class Citation:
    """A numbered passage of an `Answer` or a `Context`.

    Attributes:
        number: The number by which the text refers to it, starting at 1.
        page: The id of its page.
        title: The page's title.
        section: The heading of its section.
        anchor: That heading's anchor.
        url: The page's URL, ending in the anchor. It is empty if the page has no URL.
        text: The passage, as markdown.
    """

    number: int
    page: str
    title: str
    section: str
    anchor: str
    url: str
    text: str


@dataclass(frozen=True)
class Context(Report):
    """Passages for a chat model's prompt. `str(context)` is its text.

    Attributes:
        query: The query.
        text: The numbered passages, ready for a prompt.
        tokens: The size of the text, as the embedder counts it.
        passages: The same passages as records, for showing citations.
        low_confidence: Whether the pages probably do not answer the query.
        unknown_literals: The query's identifiers, such as error codes, that no visible page contains.
        degraded: The names of the search's stages that failed or timed out.
    """

    query: str
    text: str
    tokens: int
    passages: list[Citation]
    low_confidence: bool
    unknown_literals: list[str]
    degraded: list[str]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Answer(Report):
    """A written answer, or a statement that the pages have none. `str(answer)` is its text.

    Attributes:
        query: The question.
        text: The answer as markdown, in which `[1]` cites `citations[0]`.
        answered: Whether the text is an answer or a quotation. If not, there are no citations.
        citations: The passages that the text cites.
        degraded: The search's stages that failed, and `chat` if the chat model failed or was too slow.
        quoted: Whether the text only quotes the closest passage, which may not answer the question.
    """

    query: str
    text: str
    answered: bool
    citations: list[Citation]
    degraded: list[str]
    quoted: bool

    def __str__(self) -> str:
        return self.text
