"""A store is deleted, restored or swapped under those who have it open."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from remote.fake_server import FakeServer
from serve.conftest import serving

import twofold
from twofold import Page, StoreError
from twofold.stores.embedded.database import Database


@pytest.fixture(scope="module")
def model():
    with FakeServer() as server:
        yield f"openai:replaced@{server.url}"


def fill(store, model, text, **page):
    with twofold.open(store, embedder=model) as base:
        base.configure(language="en")
        base.add(Page("plan", text, **page))
    return store


def texts(base):
    response = base.search("merger")
    assert not response.degraded
    return [hit.text for hit in response.results]


def test_a_server_follows_a_store_that_is_deleted_and_made_anew(tmp_path, model):
    store = fill(tmp_path / "store", model, "The merger closes in May.")
    with serving(store) as served, served.client(write=True) as old:

        def ask(client):
            return client.get("/api/kb/default/search?q=merger")

        assert "May" in ask(old).text
        shutil.rmtree(store)
        put = old.put("/api/kb/default/pages/note", json={"text": "A note."})
        assert (ask(old).status_code, put.status_code, store.exists()) == (503, 503, False)

        fill(store, model, "The merger closes in June.", groups=["board"])
        assert ask(old).status_code == 401
        with served.client() as guest, served.client(groups=["board"], write=True) as member:
            assert ask(guest).json()["results"] == []
            assert "June" in ask(member).text
            assert member.put("/api/kb/default/pages/note", json={"text": "A note."}).status_code == 200
    with twofold.open(store) as base:
        assert base.page_ids() == ["note", "plan"]


@pytest.mark.parametrize("way", ["rename the folder", "empty the folder", "rename the file", "drop"])
def test_a_handle_follows_a_restored_backup(tmp_path, model, way):
    store, backup = fill(tmp_path / "store", model, "The merger closes in May."), tmp_path / "backup"
    backup.mkdir()
    with twofold.open(store) as base:
        base.export_to(tmp_path / "export")
        with (
            closing(sqlite3.connect(store / "twofold.db")) as db,
            closing(sqlite3.connect(backup / "twofold.db")) as to,
        ):
            db.backup(to)
        base.add([Page("plan", "The merger is off."), Page("leak", "The merger costs a billion.")])
        assert len(texts(base)) == 2

        if way == "rename the folder":
            store.rename(tmp_path / "old")
            backup.rename(store)
        elif way == "empty the folder":
            shutil.rmtree(store)
            shutil.copytree(backup, store)
        elif way == "rename the file":
            (backup / "twofold.db").replace(store / "twofold.db")
        else:
            with twofold.open(store) as other:
                other.drop()
            with twofold.open(store) as other:
                other.import_from(tmp_path / "export")

        assert texts(base) == ["The merger closes in May."]
        base.add(Page("note", "A note on the merger."))
        assert len(texts(base)) == 2
    with twofold.open(store) as base:
        assert (base.page_ids(), base.check()) == (["note", "plan"], [])


def test_a_write_whose_store_is_replaced_meanwhile_fails(tmp_path, model):
    store, other = fill(tmp_path / "store", model, "One."), fill(tmp_path / "other", model, "Two.")
    with closing(Database(store, create=False)) as database, pytest.raises(StoreError, match="replaced"):  # noqa: SIM117
        with database.write():
            store.rename(tmp_path / "old")
            other.rename(store)
