import socket
import sys
import traceback
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest
from conformance.shelf import pages_of

import twofold
from twofold.errors import NotFound, StoreError
from twofold.stores import open_store


def refusal(url, create=True, kind=StoreError):
    """All that an uncaught error would print, but for the lines of source."""
    with pytest.raises(kind) as caught:
        open_store(url, "default", create)
    return "".join(line for line in traceback.format_exception(caught.value) if not line.startswith("  File"))


@pytest.fixture
def unserved():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("me:hunter2@{}/db", "Connection refused"),
        ("{}/db?password=hunter2", "Connection refused"),
        ("me:a@hunter2@{}/db", "percent-encoded"),
        ("me:a/hunter2@{}/db", "percent-encoded"),
        ("me:a?hunter2@{}/db", "percent-encoded"),
        ("me:%hunter2@{}/db", "percent-encoded"),
        ("me:%ffhunter2@{}/db", "percent-encoded"),
        ("127.0.0.1:hunter2/db", "percent-encoded"),
        ("{}/db?password=a&hunter2", "percent-encoded"),
        ("me:hunter2@{}/db?schema=a;b", "schema's name"),
        ("me:hunter2@{}/db?pool_size=0", "pool_size"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(unserved, address, said):
    error = refusal("postgresql://" + address.format(f"127.0.0.1:{unserved.getsockname()[1]}"))
    assert said in error
    assert "hunter2" not in error


def test_a_server_that_never_answers_is_given_up_on(unserved):
    unserved.listen()
    assert "timeout" in refusal(f"postgresql://me@127.0.0.1:{unserved.getsockname()[1]}/db?connect_timeout=2")


def test_a_missing_driver_names_the_extra(monkeypatch, unserved):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert 'pip install ".[postgres]"' in refusal(f"postgresql://127.0.0.1:{unserved.getsockname()[1]}/db")


def test_a_wrong_password_is_not_repeated(url):
    error = refusal(f"{url}&password=hunter2")
    assert "authentication failed" in error
    assert "hunter2" not in error


def test_the_password_is_in_no_log_status_or_repr(url, embedder, caplog):
    caplog.set_level("DEBUG")
    with twofold.open(url, embedder=embedder) as kb:
        kb.configure(language="en")
        kb.add([twofold.Page("a", "Apples.")])
        shown = repr((kb.status(), kb.search("apple"), vars(kb._store.database)))
        kb.drop()
    assert urlsplit(url).password not in shown + caplog.text + refusal(url, False, NotFound)


def test_reading_makes_no_store(url, admin, schema):
    assert "no store" in refusal(url, False, NotFound)
    assert not admin.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [schema]).fetchall()


def test_a_schema_with_other_tables_is_left_alone(url, admin, schema):
    admin.execute(f"CREATE SCHEMA {schema}; CREATE TABLE chunks_1 ()")
    assert "holds other tables" in refusal(url)


def test_schemas_keep_stores_apart(store, server):
    with closing(open_store(server, "elsewhere", True)) as other:
        assert store.kbs() == ["default"]
        other.drop()


def test_a_newer_format_is_refused(store, url, admin):
    admin.execute("UPDATE twofold_format SET version = version + 1")
    assert "Upgrade twofold" in refusal(url)


def test_a_plain_role_is_told_to_get_pgvector_and_then_needs_only_its_schema(url, server, admin, schema, embedder):
    admin.execute(f"CREATE ROLE {schema} LOGIN PASSWORD 'plain'")
    admin.execute(f"CREATE DATABASE {schema}")
    own = f"{url}&dbname={schema}&user={schema}&password=plain"
    try:
        assert "CREATE EXTENSION vector" in refusal(own)
        with psycopg.connect(server, dbname=schema) as db:
            db.execute(
                f"CREATE SCHEMA extras; CREATE EXTENSION vector SCHEMA extras; CREATE SCHEMA AUTHORIZATION {schema}"
            )
            db.execute(f"GRANT USAGE ON SCHEMA extras TO {schema}")
        with twofold.open(own, embedder=embedder) as kb:
            kb.configure(language="en")
            kb.add([twofold.Page("a", "Apples.")])
            assert kb.search("apples").results[0].match_via == ["bm25", "knn"]
    finally:
        admin.execute(f"DROP DATABASE {schema} WITH (FORCE)")
        admin.execute(f"DROP ROLE {schema}")


def test_connections_that_the_server_ended_are_replaced_unnoticed(shelf, admin, schema):
    shelf.put("a", "apple")
    query = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = %s"
    assert admin.execute(query, [schema]).fetchall()
    assert pages_of(shelf.bm25("apple")) == ["a"]


def test_closing_one_handle_spares_another_on_the_same_pool(store, url):
    other = open_store(url, "default", False)
    other.close()
    other.close()
    assert store.kbs() == ["default"]
    with pytest.raises(StoreError, match="closed"):
        other.kbs()
