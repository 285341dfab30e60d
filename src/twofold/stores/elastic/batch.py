"""Collects the searches that answer a list of questions, so that they can be sent in one request.

Planning a question adds its searches to a `Batch` and returns a `Pending` answer. That is a function, which may be
called once the batch has been sent.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from twofold.stores.elastic.cluster import Answer, Search
from twofold.stores.elastic.memory import Memory
from twofold.stores.elastic.queries import all_of, chunk_test
from twofold.stores.elastic.snapshots import Snapshot, Snapshots
from twofold.stores.elastic.transport import Json
from twofold.stores.filters import Scope

T = TypeVar("T")
Pending = Callable[[], T]


class Batch:
    """The searches of one read, all under one snapshot and one scope."""

    def __init__(self, snapshots: Snapshots, snapshot: Snapshot, scope: Scope, memory: Memory) -> None:
        self.snapshot, self.scope, self.memory = snapshot, scope, memory
        self.searches: list[Search] = []
        self.answers: Sequence[Answer] = ()
        self._snapshots = snapshots
        self._visible = snapshot.head.live(), chunk_test(scope)
        # Only a commit changes which chunks a scope sees, so an answer about their words holds until the next one.
        self._cache_prefix = f"{snapshot.index} {snapshot.head.epoch} {snapshot.head.commits} {scope.digest.hex()}"

    def visible(self, *filters: Json) -> Json:
        """A filter for the live chunks that the scope may see, and that pass these filters too."""
        return all_of(*self._visible, *filters)

    def add(self, body: Json, global_idf: bool = False) -> Pending[Answer]:
        """Add a search that may fail alone. Its error is in its answer."""
        place = len(self.searches)
        self.searches.append(Search(self.snapshot.index, body, global_idf))
        return lambda: self.answers[place]

    def require(self, body: Json) -> Pending[Answer]:
        """Add a search whose error fails the whole read."""
        pending = self.add(body)

        def answer() -> Answer:
            if error := pending().error:
                raise error
            return pending()

        return answer

    def scan(self, *filters: Json, **body: Any) -> list[Json]:
        """Read visible chunks now, in round trips of their own. It is for the rare answer that a batch cannot hold."""
        tests = chunk_test(self.scope), *filters
        return self._snapshots.read(self.snapshot.generation, lambda now: now.scan(*tests, may_lack=True, **body))

    def recall(self, key: Hashable) -> Any:
        """What an earlier read remembered under the same commit and scope, or None."""
        return self.memory.answers.get((self._cache_prefix, key))

    def remember(self, key: Hashable, value: object) -> None:
        """A shard that is down, or a cluster's own time limit on searches, makes an answer partial."""
        if not any(answer.lacking or answer.raw.get("timed_out") for answer in self.answers):
            self.memory.answers.put((self._cache_prefix, key), value)

    def remembered(self, key: Hashable, plan: Callable[[], Pending[list[T]]]) -> Pending[list[T]]:
        """The list that is remembered under this key, or else the one that `plan` asks the cluster for."""
        if (known := self.recall(key)) is not None:
            return lambda: list(known)
        pending = plan()

        def answer() -> list[T]:
            values = pending()
            self.remember(key, tuple(values))
            return values

        return answer
