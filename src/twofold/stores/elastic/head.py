"""A knowledge base's head: the one document whose compare-and-swap commits everything else.

A version of a page is a page document and its chunks, which share a `rev`. A writer opens a batch in the head, writes
new versions that no reader sees yet, and then in one swap closes the batch and marks the versions it replaces as dead.
Every read is filtered by a head, so it sees whole versions, and one of each page. Dead versions are swept up later.
"""

import hashlib
import json
import random
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from twofold.records import Generation
from twofold.stores.elastic.transport import Json
from twofold.stores.schema import GENERATION, Field, Schema

# A document's key is its batch's number, followed by this many bits for its place in the batch.
PLACE_BITS = 24


@dataclass(frozen=True)
class Head:
    """`life` tells a knowledge base from a dropped one of its name.

    `open` and `abandoned` say since when each batch has been so. Versions that died by commit number `horizon` may be
    gone from the index, so a read under an older head is void.
    """

    life: str = field(default_factory=lambda: uuid.uuid4().hex)
    active: Generation | None = None
    next: Generation | None = None
    # A random start keeps the keys of different knowledge bases apart.
    last_batch: int = field(default_factory=lambda: random.SystemRandom().getrandbits(62 - PLACE_BITS))
    open: dict[str, float] = field(default_factory=dict)
    abandoned: dict[str, float] = field(default_factory=dict)
    dead: list[int] = field(default_factory=list)
    commits: int = 0
    horizon: int = 0
    swept_at: float = 0.0

    @property
    def generations(self) -> list[Generation]:
        return [generation for generation in (self.active, self.next) if generation]

    def holds(self, generation: Generation) -> bool:
        return any(one.id == generation.id for one in self.generations)

    def abandoning(self, batches: Collection[str], now: float) -> Self:
        """Those of the batches that are still open can then never be committed."""
        given_up = {batch: now for batch in self.open if batch in batches}
        still_open = {batch: since for batch, since in self.open.items() if batch not in given_up}
        return replace(self, open=still_open, abandoned=self.abandoned | given_up)

    def live(self) -> Json:
        """A filter for the documents that are committed and not replaced."""
        hidden: list[Json] = [{"range": {"batch": {"gt": self.last_batch}}}]
        lists = {"batch": [int(batch) for batch in (*self.open, *self.abandoned)], "rev": self.dead}
        return {"bool": {"must_not": hidden + [{"terms": {name: some}} for name, some in lists.items() if some]}}


_GENERATIONS = [Field(name, name, GENERATION.as_object) for name in ("active", "next")]
HEAD = Schema(Head, "life", *_GENERATIONS, "last_batch", "open", "abandoned", "dead", "commits", "horizon", "swept_at")


def mark(*parts: object) -> str:
    """A short stand-in for text that may be too long for a term, or unfit for a name."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()
