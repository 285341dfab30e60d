"""How a source is to be read."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Columns:
    """Which columns or keys of an export hold what. An empty name is recognised from the header."""

    id: str = ""
    title: str = ""
    body: str = ""
    url: str = ""


@dataclass(frozen=True)
class CrawlLimits:
    max_pages: int = 10_000
    max_depth: int = 20
    rate: float = 10.0  # Requests a second.


@dataclass(frozen=True)
class SourceOptions:
    """What one run was given. A source remembers those that can be None, until they are given again."""

    name: str | None = None
    groups: tuple[str, ...] | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    base_url: str | None = None
    columns: Columns | None = None
    prune: bool = False
    moved: bool = False
    limits: CrawlLimits = field(default_factory=CrawlLimits)
