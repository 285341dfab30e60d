"""The engine's APIs, with the failures that it reports inside a 200: of single items, and of single shards."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from twofold.errors import StoreError
from twofold.stores.elastic.address import Address
from twofold.stores.elastic.dialects import NODE_INFO, Dialect, Elasticsearch, dialect_for
from twofold.stores.elastic.transport import WRITE_PATIENCE, Json, Refused, Transport, attempts, line, reason_of

BLOCK = 1000
# The engines' default for `index.max_result_window`.
MOST_HITS = 10_000
NO_INDEX = "index_not_found_exception"
REPLICATION = "replication.type"
_NOT_ON_SERVERLESS = 410
_NODE_INFO_SECONDS = 4.0
_BULK_BYTES = 10_000_000
# How long a read that needs every shard waits for them. Other searches only retry, which reaches a replica.
_WHOLE_PATIENCE = 15.0
_SEARCH_SECONDS = 30.0
# The `filter_path` of each kind of request.
_BULK_PARTS = "error,items.*.status,items.*.result,items.*.error"
_HIT_PARTS = [f"hits.hits.{part}" for part in ("sort", "fields", "_source", "_seq_no", "_primary_term")]
_ANSWER_PARTS = ["status", "error", "took", "timed_out", "_shards", "aggregations", "hits.total", *_HIT_PARTS]
_SEARCH_PARTS = ",".join(["error", *(f"responses.{part}" for part in _ANSWER_PARTS)])


class Search(NamedTuple):
    """`global_idf` scores with the term statistics of all shards, which costs one more search phase."""

    alias: str
    body: Json
    global_idf: bool = False


class Answer(NamedTuple):
    raw: Json
    error: Refused | None
    lacking: str

    @property
    def hits(self) -> list[Json]:
        return list(self.raw.get("hits", {}).get("hits", ()))

    @property
    def total(self) -> int:
        return int(self.raw["hits"]["total"]["value"])

    def buckets(self, aggregation: str) -> list[Json]:
        return list(self.raw["aggregations"][aggregation]["buckets"])


class Cluster:
    """An index is named by its alias, since a write to a deleted alias fails where one to an index would create it."""

    def __init__(self, address: Address) -> None:
        self.address, self.transport = address, Transport(address)
        # How OpenSearch fills the replicas of the store's indexes, which is read from the catalog's settings.
        self.replication: str | None = None
        try:
            self.dialect = self._dialect()
        except BaseException:
            self.transport.close()
            raise

    def _dialect(self) -> Dialect:
        try:
            return dialect_for(self.address, self.transport.send("GET", NODE_INFO, seconds=_NODE_INFO_SECONDS))
        except Refused as refused:
            if refused.status == _NOT_ON_SERVERLESS and self.address.engine == "elasticsearch":
                return Elasticsearch()
            raise

    def create_index(self, index: str, settings: Json, mappings: Json) -> None:
        """Copies are left to the cluster unless the address names them: managed ones refuse what does not suit them."""
        settings = settings | {"number_of_replicas": self.address.replicas, REPLICATION: self.replication}
        settings = {name: value for name, value in settings.items() if value is not None}
        body = {"settings": {"index": settings}, "mappings": {"dynamic": False, **mappings}, "aliases": {index: {}}}
        try:
            self.transport.send("PUT", f"{index}.0", body, patience=WRITE_PATIENCE)
        except Refused as refused:
            if "unknown setting [index.knn" in refused.reason:
                raise StoreError(
                    f"{self.address} lacks the k-NN plugin. Install opensearch-knn on every node."
                ) from None
            if "total awareness attributes" in refused.reason:
                raise StoreError(
                    f"{refused} Set ?replicas= in the store's address to the number of zones less one."
                ) from None
            if refused.kind != "resource_already_exists_exception":
                raise

    def delete_index(self, index: str) -> None:
        try:
            self.transport.send("DELETE", f"{index}.0", patience=WRITE_PATIENCE)
        except Refused as refused:
            if refused.kind != NO_INDEX:
                raise

    def indexes(self, start: str) -> dict[str, float]:
        """The creation time of each index whose name has this start. If a service hides it, the time is now."""
        found = self.transport.send("GET", f"{start}*/_settings?flat_settings=true")
        return {
            name.removesuffix(".0"): int(about["settings"].get("index.creation_date", 1000 * time.time())) / 1000
            for name, about in found.items()
        }

    def try_searches(
        self, searches: Sequence[Search], patience: float = 0, seconds: float | None = None, last: Search | None = None
    ) -> list[Answer]:
        """One round trip, in which each search fails alone. Those that failed or missed a shard are sent again.

        `last` starts only after all the others have ended, and its answer follows theirs. With `seconds`, a request
        that takes longer raises `Late`, and is not sent to another host.
        """
        path = f"_msearch?filter_path={_SEARCH_PARTS}"
        always: list[int] = []
        if last:
            # The only order that the engines offer is to run one search at a time.
            path += "&max_concurrent_searches=1"
            searches, always = [*searches, last], [len(searches)]
        if not searches:
            return []
        # A replica that copies segments lags behind a commit. The engine itself sends a get to the primary.
        routing = {"preference": "_primary_first"} if self.replication == "SEGMENT" else {}
        answers: dict[int, Answer] = {}
        to_send = list(range(len(searches)))
        for _ in attempts(patience):
            body = b"".join(_search_lines(searches[place], routing) for place in to_send)
            sent = self.transport.send(
                "POST", path, body, seconds=seconds or _SEARCH_SECONDS, may_repeat_if_late=seconds is None
            )
            answers |= {place: self._answer(raw) for place, raw in zip(to_send, sent["responses"], strict=True)}
            failed = [place for place in to_send if place not in always and _is_worth_repeating(answers[place])]
            if not failed:
                break
            to_send = failed + always
        return list(answers.values())

    def searches(self, searches: Sequence[Search], may_lack: bool = False) -> list[Answer]:
        """Raise if a search fails, or if it misses a shard and `may_lack` is not set."""
        answers = self.try_searches(searches, 0 if may_lack else _WHOLE_PATIENCE)
        for answer in answers:
            if answer.error:
                raise answer.error
            if answer.lacking and not may_lack:
                raise StoreError(f"In {self.address}, {answer.lacking}. Check the cluster's health.")
        return answers

    def search(self, index: str, body: Json, may_lack: bool = False) -> Answer:
        return self.searches([Search(index, body)], may_lack)[0]

    def scan(self, index: str, body: Json, may_lack: bool = False) -> Iterator[Json]:
        """Every hit of a search whose sort has no ties."""
        after: Json = {}
        while True:
            hits = self.search(index, {**body, **after, "size": BLOCK}, may_lack).hits
            yield from hits
            if len(hits) < BLOCK:
                return
            after = {"search_after": hits[-1]["sort"]}

    def bulk(self, index: str, actions: Iterable[bytes], on_doubt: Callable[[], None] = lambda: None) -> int:
        """Apply actions, make them searchable, and count those that changed something."""
        changed, size = 0, 0
        some: list[bytes] = []
        for action in actions:
            if some and size + len(action) > _BULK_BYTES:
                changed += self._bulk(index, some, on_doubt)
                some, size = [], 0
            some.append(action)
            size += len(action)
        return changed + (self._bulk(index, some, on_doubt) if some else 0)

    def _bulk(self, index: str, actions: list[bytes], on_doubt: Callable[[], None]) -> int:
        path = f"{index}/_bulk?refresh=true&require_alias=true&filter_path={_BULK_PARTS}"
        changed = 0
        for _ in attempts(WRITE_PATIENCE):
            sent = self.transport.send("POST", path, b"".join(actions), patience=WRITE_PATIENCE, on_doubt=on_doubt)
            rejected = []
            for action, item in zip(actions, sent["items"], strict=True):
                [outcome] = item.values()
                changed += outcome.get("result") in ("created", "updated", "deleted")
                if "error" in outcome:
                    refused = Refused(self.address, outcome["status"], outcome["error"])
                    if refused.is_transient:
                        rejected.append((action, refused))
                        if refused.status != 429:
                            on_doubt()
                    # An update finds nothing to do when another writer got to its document first.
                    elif refused.kind not in ("document_missing_exception", "version_conflict_engine_exception"):
                        raise refused
            if not rejected:
                return changed
            actions = [action for action, _ in rejected]
        raise rejected[0][1]

    def _answer(self, raw: Json) -> Answer:
        if "error" in raw:
            return Answer(raw, Refused(self.address, raw.get("status", 500), raw["error"]), "")
        shards = raw["_shards"]
        # A shard that no node holds is not always counted as failed.
        if not (lost := max(shards["failed"], shards["total"] - shards["successful"])):
            return Answer(raw, None, "")
        lacking = f"{lost} of {shards['total']} shards did not answer"
        with suppress(LookupError):
            lacking += f" ({reason_of(shards['failures'][0]['reason'])})"
        return Answer(raw, None, lacking)


def action(verb: str, key: object, body: Json | None = None, **options: Any) -> bytes:
    return line({verb: {"_id": str(key), **options}}) + (b"" if body is None else line(body))


def _search_lines(search: Search, routing: Json) -> bytes:
    header: Json = {"index": search.alias, **routing}
    if search.global_idf:
        header["search_type"] = "dfs_query_then_fetch"
    defaults: Json = {"track_total_hits": False}
    if not search.body.get("_source") and not search.body.get("seq_no_primary_term"):
        defaults["stored_fields"] = "_none_"  # Without this, each hit costs a read of its whole stored document.
    return line(header) + line(defaults | search.body)


def _is_worth_repeating(answer: Answer) -> bool:
    if answer.error:
        return answer.error.is_transient
    return bool(answer.lacking) and not answer.raw["timed_out"]
