"""The store's one small index: its format, and each knowledge base's head and records."""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from twofold.errors import StoreError
from twofold.records import Generation
from twofold.stores.elastic.cluster import NO_INDEX, REPLICATION, Answer, Cluster, Search, action
from twofold.stores.elastic.head import HEAD, Head, short_hash
from twofold.stores.elastic.transport import READ_PATIENCE, WRITE_PATIENCE, Json, Refused, attempts
from twofold.stores.errors import check_format, no_kb, no_store
from twofold.stores.questions import StoredState
from twofold.stores.schema import FORMAT

_GET_SECONDS = 10.0
_FIELDS = {name: {"type": "keyword"} for name in ("id", "kind", "kb")}


class _Entry(NamedTuple):
    source: Json
    # The query string that makes a write conditional on this reading.
    condition: str


class CatalogState(NamedTuple):
    """A knowledge base's head, and some of its records by name."""

    head: Head
    records: Mapping[str, Any]

    def of(self, names: Iterable[str]) -> StoredState:
        return StoredState(self.head.active, [self.records[name] for name in names])


class Catalog:
    """Every write refreshes the index, so that the head can be read by a search, in one request with other searches."""

    def __init__(self, cluster: Cluster, kb: str, create_store: bool, create_kb: bool) -> None:
        self._cluster, self._send, self.kb = cluster, cluster.transport.send, kb
        self._index, self._head_id = f"{cluster.address.prefix}.catalog", short_hash(kb)
        self.index_start = f"{cluster.address.prefix}.{short_hash(kb)}."
        self._format = self._check_format(create_store)
        [entry] = self._get(self._head_id)
        while create_kb and not entry.source:
            self._put(self._head_id, entry, {"kind": "head", "head": HEAD.to_json(Head())})
            [entry] = self._get(self._head_id)
        self.last_seen = self._head_in(entry)

    def index_of(self, generation: Generation) -> str:
        return self.index_start + short_hash(generation.id)

    def kbs(self) -> list[str]:
        hits = self._cluster.scan(self._index, {"query": {"term": {"kind": "head"}}, "sort": ["kb"]})
        return [name for hit in hits if not (name := hit["sort"][0]).startswith(".")]

    def head(self) -> Head:
        return self.state(()).head

    def state(self, names: Sequence[str]) -> CatalogState:
        """The current head and these records, in a round trip of their own."""
        own, *entries = self._get(self._head_id, *map(self._record_id, names))
        head = self._head_in(own)
        if self._format < FORMAT and head.generations != self.last_seen.generations:
            self._format = self._check_format(create=False)  # Another process may have migrated the store.
        self.last_seen = head
        return CatalogState(
            head, {name: _value(entry.source, head) for name, entry in zip(names, entries, strict=True)}
        )

    def state_search(self, names: Sequence[str]) -> Search | None:
        """A search for the head and these records. Older formats have none, because their commits do not refresh."""
        if self._format < FORMAT:
            return None
        ids = [self._head_id, *map(self._record_id, names)]
        return Search(self._index, {"query": {"ids": {"values": ids}}, "size": len(ids), "_source": True})

    def state_if_unchanged(self, answer: Answer, names: Sequence[str], known: Head) -> CatalogState | None:
        """From the answer to `state_search`, if it is whole and shows no commit other than those of the known head."""
        sources = {hit["_source"]["id"]: hit["_source"] for hit in answer.hits}
        if answer.error or answer.lacking or self._head_id not in sources:
            return None
        head = HEAD.from_json(sources[self._head_id]["head"])
        if (head.epoch, head.commits) != (known.epoch, known.commits):
            return None
        if self.last_seen is known:
            self.last_seen = head
        return CatalogState(head, {name: _value(sources.get(self._record_id(name), {}), head) for name in names})

    def change_head(self, change: Callable[[Head], Head]) -> tuple[Head, Head]:
        """The head before and after. `change` runs again whenever another writer got in between."""
        for _ in attempts(10 * WRITE_PATIENCE):
            [entry] = self._get(self._head_id)
            before = self._head_in(entry)
            after = change(before)
            stored = HEAD.to_json(after)
            if stored == HEAD.to_json(before) or self._put(self._head_id, entry, {"kind": "head", "head": stored}):
                self.last_seen = after
                return before, after
        raise StoreError(f"Too many writers are changing {self.kb!r} at once. Run this again with fewer.")

    def record(self, name: str) -> Any:
        return self._record(name)[2]

    def records(self) -> dict[str, Any]:
        epoch = self.head().epoch
        current = (record for record in self._all_records() if record["life"] == epoch)
        return {record["name"]: json.loads(record["value"]) for record in current}

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        head, entry, current = self._record(name)
        if current != expected:
            return False
        if current is None and value is None:
            return True
        source = {"kind": "record", "life": head.epoch, "name": name, "value": json.dumps(value)}
        return self._put(self._record_id(name), entry, None if value is None else source)

    def remove(self) -> None:
        """The head goes last, so that an interrupted drop can be run again."""
        self._cluster.bulk(self._index, [action("delete", record["id"]) for record in self._all_records()])
        self._cluster.bulk(self._index, [action("delete", self._head_id)])

    def raise_format(self) -> None:
        if self._format < FORMAT:
            self._send("PUT", f"{self._index}/_mapping", {"_meta": {"twofold": FORMAT}}, patience=WRITE_PATIENCE)
            self._format = FORMAT

    def _check_format(self, create: bool) -> int:
        address, path = self._cluster.address, f"{self._index}?flat_settings=true"
        try:
            [about] = self._send("GET", path).values()
        except Refused as refused:
            if refused.kind != NO_INDEX:
                raise
            if not create:
                raise no_store(address) from None
            mappings = {"_meta": {"twofold": FORMAT}, "properties": _FIELDS}
            self._cluster.create_index(self._index, self._cluster.dialect.settings(False), mappings)
            [about] = self._send("GET", path).values()
        self._cluster.replication = about["settings"].get(f"index.{REPLICATION}")
        found = about["mappings"].get("_meta", {}).get("twofold")
        if found is None:
            raise StoreError(f"The index {self._index} in {address} is not twofold's. Choose another prefix.")
        check_format(found, address)
        return int(found)

    def _head_in(self, entry: _Entry) -> Head:
        if entry.source:
            return HEAD.from_json(entry.source["head"])
        raise no_kb(self.kb, self._cluster.address, self.kbs())

    def _record(self, name: str) -> tuple[Head, _Entry, Any]:
        own, entry = self._get(self._head_id, self._record_id(name))
        head = self._head_in(own)
        return head, entry, _value(entry.source, head)

    def _record_id(self, name: str) -> str:
        return short_hash(self.kb, name)

    def _all_records(self) -> list[Json]:
        query = {"bool": {"filter": [{"term": {"kind": "record"}}, {"term": {"kb": self.kb}}]}}
        hits = self._cluster.scan(self._index, {"query": query, "sort": ["id"], "_source": True})
        return [hit["_source"] for hit in hits]

    def _get(self, *ids: str) -> list[_Entry]:
        """Unlike a search, this sees every write without a refresh."""
        for _ in attempts(READ_PATIENCE):
            documents = self._send("POST", f"{self._index}/_mget", {"ids": ids}, seconds=_GET_SECONDS)["docs"]
            errors = [document["error"] for document in documents if "error" in document]
            if not errors:
                return list(map(_entry, documents))
            if errors[0].get("type") == NO_INDEX:
                break
        raise Refused(self._cluster.address, 503, errors[0])

    def _put(self, entry_id: str, read: _Entry, source: Json | None) -> bool:
        """Write or remove an entry, if it is still as it was read."""
        path = f"{self._index}/_doc/{entry_id}?{read.condition}&refresh=true"
        stamp = uuid.uuid4().hex
        try:
            if source is None:
                self._send("DELETE", path, patience=WRITE_PATIENCE)
            else:
                whole = source | {"id": entry_id, "kb": self.kb, "stamp": stamp}
                self._send("PUT", f"{path}&require_alias=true", whole, patience=WRITE_PATIENCE)
        except Refused as refused:
            if refused.status != 409:
                raise
            # A write that was sent again, after its answer was lost, conflicts with itself.
            if self._get(entry_id)[0].source.get("stamp") != stamp:
                return False
            self._send("POST", f"{self._index}/_refresh", patience=WRITE_PATIENCE)
        return True


def _entry(document: Json) -> _Entry:
    if not document["found"]:
        return _Entry({}, "op_type=create")
    return _Entry(document["_source"], f"if_seq_no={document['_seq_no']}&if_primary_term={document['_primary_term']}")


def _value(source: Json, head: Head) -> Any:
    """A record that was left by a dropped knowledge base of the same name has no value."""
    return json.loads(source["value"]) if source.get("life") == head.epoch else None
