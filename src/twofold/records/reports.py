"""What the other calls report: indexing, the status, rules and stats."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from twofold.records.answers import Report
from twofold.records.content import Generation, GivenBy

# Takes the name of a stage, how much of it is done, and its total.
Progress = Callable[[str, int, int], None]
Action = Literal["pin", "hide", "demote"]
# How a question came: as a person's search, through `ask`, or from MCP or `context`.
Channel = Literal["box", "answers", "agents"]


@dataclass(frozen=True)
class Rule(Report):
    """A rule that pins, hides or demotes a page.

    Attributes:
        id: The id to give to `delete_rule`.
        query: The query that it applies to, or None for every query.
        action: `pin`, `hide` or `demote`.
        page: The page's id, or a folder such as `docs/blog/*`.
        missing: Whether no page has that id now.
    """

    id: str
    query: str | None
    action: Action
    page: str
    missing: bool = False


@dataclass(frozen=True)
class PageQuestion(Report):
    """A question that a page answers.

    Attributes:
        page: The page's id.
        question: The question.
        by: Who gave it: the page's `author` in front matter, a `person` who taught it, or a chat `model`.
        outdated: Whether a model wrote it for an older text of the page.
        missing: Whether the page is gone.
    """

    page: str
    question: str
    by: GivenBy
    outdated: bool = False
    missing: bool = False


@dataclass(frozen=True)
class QuestionImport(Report):
    """How many `pages` a file gave questions to, what that changed, and the ids in it that no page has."""

    pages: int
    added: int
    removed: int
    unknown: list[str]


@dataclass(frozen=True)
class ChunkPreview:
    section: str
    tokens: int
    text: str


@dataclass(frozen=True)
class Verdict:
    """What a dry run would do with a page: added, updated, unchanged, hidden, skipped or removed."""

    page: str
    verdict: str
    reason: str = ""
    title: str = ""
    url: str = ""
    groups: list[str] = field(default_factory=list)
    chunks: list[ChunkPreview] = field(default_factory=list)
    state: str = ""  # Of a page that is hidden or skipped.


@dataclass
class IndexReport(Report):
    """What a call such as `index`, `sync` or `add` did.

    Attributes:
        added: The number of new pages.
        updated: The number of pages that changed.
        unchanged: The number of pages that were already current.
        removed: The number of pages that were deleted.
        embedded: The number of chunks that got a vector.
        failed: The number of chunks that could not be embedded.
        error: Why embedding failed, if it did.
        skipped: The reason for each page that was not stored or is withheld, by id.
        hidden: The reason for each page that is stored but not searchable, by id.
        prefixes: The id prefixes of the sources that were read.
        verdicts: After a dry run, what would happen to each page, with a preview of its chunks.
        warnings: What needs attention, by page, file or source. These also go to the logger `twofold.report`.
        unread: The number of documents in unsupported formats, by file suffix.
        includes: The number of include directives that were not resolved in the files that this run read. The text that
            they include is missing from their pages.
        sync_errors: Why each source failed, by name.
        states: The state of each skipped or hidden page, by id.
        questions_written: The number of questions that the chat model wrote.
        question_requests: After a dry run, the number of requests that writing questions would take.
        question_tokens: After a dry run, about how many tokens those requests and their replies would take.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    embedded: int = 0
    failed: int = 0
    error: str = ""
    skipped: dict[str, str] = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)
    prefixes: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    unread: dict[str, int] = field(default_factory=dict)
    includes: int = 0
    sync_errors: dict[str, str] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    questions_written: int = 0
    question_requests: int = 0
    question_tokens: int = 0

    def extend(self, other: "IndexReport") -> None:
        """Add the counts and the lists of a later run to this report.

        Args:
            other: The report of the later run.
        """
        for name, added in vars(other).items():
            own = getattr(self, name)
            if name == "warnings":
                for subject, warning in added.items():
                    if warning != own.get(subject):
                        self.warn(subject, warning)
            elif name == "unread":
                own.update({suffix: own.get(suffix, 0) + count for suffix, count in added.items()})
            elif isinstance(own, dict):
                own.update(added)
            elif isinstance(own, str):
                setattr(self, name, own or added)
            else:
                setattr(self, name, own + added)

    def warn(self, subject: str, warning: str) -> None:
        """Add a warning, after any earlier one about the same subject.

        Args:
            subject: The id of a page, a file or a source, or the name of the knowledge base.
            warning: What needs attention.
        """
        if earlier := self.warnings.get(subject):
            warning = f"{earlier}. {warning[0].upper()}{warning[1:]}"
        self.warnings[subject] = warning


@dataclass(frozen=True)
class PageStatus:
    """A page that is no hit. Its `state` is unlisted, withheld or unpublished."""

    page: str
    state: str
    reason: str


@dataclass(frozen=True)
class Source(Report):
    """A folder, file, site or API that was indexed, and how its syncs have gone.

    `kb.index(*source.locations, name=source.name, **source.options)` would reproduce it.

    Attributes:
        name: The source's name, which starts the ids of its pages.
        kind: What kind of source it is.
        locations: The paths or URLs that it is read from.
        options: The arguments of `index` that it remembers.
        counts: The number of its pages in each state, whether they are stored or not.
        last_attempt: When a sync was last tried, as ISO 8601 in UTC, or None if this store has seen none.
        last_success: When a sync last succeeded, in the same form.
        error: Why the last sync failed. It is empty after a success.
        running: Whether a sync is running now.
        parts: The options that were given for a file or a folder within the source, by path.
    """

    name: str
    kind: str
    locations: list[str]
    options: dict[str, Any]
    counts: dict[str, int]
    last_attempt: str | None = None
    last_success: str | None = None
    error: str = ""
    running: bool = False
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Status(Report):
    """What a knowledge base contains, and what needs attention.

    Attributes:
        kb: The name of the knowledge base.
        kbs: The names of all the knowledge bases in its store.
        pages: The number of pages.
        chunks: The number of chunks, the passages that pages are cut into.
        embeddings: The number of chunks whose vectors are `ok`, `pending` and `failed`.
        error: Why some chunks could not be embedded, if any could not.
        hidden: The reason for each page that is stored but not searchable, by id.
        sources: The location of each source, by name.
        generation: The embedder, language and chunk size that the index was built with. None before the first write.
        migration_due: Whether an older twofold built the index, which the next write will migrate.
        sync_errors: Why the last sync of each source failed, by name.
        missing_rules: The rules whose pages are gone.
        not_listed: The `page`, `state` and `reason` of every page that is not searchable, stored or not.
        missing_questions: The questions that were taught to pages that are gone.
        source_details: The sources, as the method `sources` returns them.
    """

    kb: str
    kbs: list[str]
    pages: int
    chunks: int
    embeddings: dict[str, int]
    error: str
    hidden: dict[str, str]
    sources: dict[str, str]
    generation: Generation | None
    migration_due: bool = False
    sync_errors: dict[str, str] = field(default_factory=dict)
    missing_rules: list[Rule] = field(default_factory=list)
    not_listed: list[PageStatus] = field(default_factory=list)
    missing_questions: list[PageQuestion] = field(default_factory=list)
    source_details: list[Source] = field(default_factory=list)


@dataclass(frozen=True)
class QuestionStats:
    """What `count` counts depends on the list that the question is in. `channels` splits it by channel.

    `helpful` and `unhelpful` count the feedback on its answers. `unhelpful_pages` are those that the unhelpful answers
    cited, commonest first.
    """

    question: str
    count: int
    clicks: int
    channels: dict[Channel, int] = field(default_factory=dict)
    helpful: int = 0
    unhelpful: int = 0
    unhelpful_pages: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ChannelStats:
    searches: int
    no_answer: int
    latency_ms: dict[str, float | None]


@dataclass(frozen=True)
class DayStats:
    day: str  # In UTC.
    searches: int
    no_answer: int
    clicks: int
    p50_ms: float | None


@dataclass(frozen=True)
class Stats(Report):
    """What was asked in the last `days`. `unclicked` questions got an answer that nobody opened.

    `click_rank` is the mean rank of the clicked hits. It and the latencies are None when nothing was counted.
    `searches` and `no_answer` count the questions of all `channels`. `latency_ms` leaves out written answers, which
    take as long as their model does. `feedback` counts the answers that were called `helpful` and `unhelpful`, and the
    list `unhelpful` has the questions of the latter.
    """

    enabled: bool
    days: int
    searches: int
    no_answer: int
    clicks: int
    click_rank: float | None
    latency_ms: dict[str, float | None]
    top: list[QuestionStats]
    unanswered: list[QuestionStats]
    unclicked: list[QuestionStats]
    trend: list[DayStats]
    channels: dict[Channel, ChannelStats] = field(default_factory=dict)
    feedback: dict[str, int] = field(default_factory=dict)
    unhelpful: list[QuestionStats] = field(default_factory=list)
