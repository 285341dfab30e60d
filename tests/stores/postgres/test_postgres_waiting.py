"""What one stalled party may cost the others."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, Shelf, pages_of, query

from twofold.errors import StoreError
from twofold.stores import open_store
from twofold.stores.postgres import database

_WAITING = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s AND wait_event = 'advisory'"


def test_writers_that_wait_leave_connections_for_searches(shelf, url, admin, schema):
    shelf.put("a", "apple")
    with closing(open_store(f"{url}&pool_size=2", "default", False)) as store, ThreadPoolExecutor(3) as threads:
        own = Shelf(store)
        assert own.texts("a") == ["apple"]
        with shelf.store.write(exclusive=True):
            writes = [threads.submit(own.put, name, "apple") for name in "bcd"]
            while not admin.execute(_WAITING, [schema]).fetchone()[0] and not writes[0].done():
                time.sleep(0.01)
            time.sleep(0.3)  # For the other writers to take whatever they can.
            bm25, _ = Asking(store.reader(own.generation, OPEN)).retrieve(query("apple"), None, 10, 5)
        assert (bm25.error, pages_of(bm25.found)) == (None, ["a"])
        assert [write.result() for write in writes] == [None] * 3
    assert pages_of(shelf.bm25("apple")) == list("abcd")


def test_a_writer_that_goes_silent_loses_its_batch_and_its_locks(shelf, monkeypatch):
    shelf.put("a", "apple")

    def stall(threads):
        monkeypatch.setattr(database, "_SILENT_WRITER_SECONDS", 0.2)
        with shelf.store.write() as (db, _):
            monkeypatch.undo()
            db.execute("DELETE FROM pages")
            assert threads.submit(shelf.store.check).result(10) == []

    with ThreadPoolExecutor(1) as threads, pytest.raises(StoreError, match="Cannot use the store"):
        stall(threads)
    assert shelf.texts("a") == ["apple"]


def test_a_read_without_a_deadline_still_gives_up(shelf, admin, monkeypatch):
    shelf.put("a", "apple")
    with ThreadPoolExecutor(1) as threads, admin.transaction(), monkeypatch.context() as patch:
        patch.setattr(database, "_ANSWER_SECONDS", 0.1)
        admin.execute("LOCK pages")
        with pytest.raises(StoreError, match="did not answer in time"):
            threads.submit(shelf.texts, "a").result(10)
    assert shelf.texts("a") == ["apple"]
