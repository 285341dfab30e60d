"""How a batched read uses its connections, and what the legs volunteer."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conformance.shelf import OPEN, Shelf, pages_of, query, vector_of

from twofold.stores import open_store
from twofold.stores.lineage import Lineage
from twofold.stores.postgres import connections, exchange
from twofold.stores.postgres.exchange import Transaction
from twofold.stores.postgres.statements import Statement
from twofold.stores.questions import Legs, Matches, Members, Occurs, Passages, SimilarForms
from twofold.stores.values import PhraseQuery

_WAITING = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s AND wait_event = 'relation'"


@pytest.fixture
def session(server):
    with connections.Session.connect(server, autocommit=True, prepare_threshold=None) as db:
        db.prepared = {}
        yield db


def read(shelf, *questions):
    return shelf.store.reader(shelf.generation, OPEN).read(questions)


def legs(**options):
    return Legs(query("apple"), vector_of("apple"), 10, **options)


def prepared_on_server(db):
    return [text for (text,) in db.execute("SELECT statement FROM pg_prepared_statements")]


def ask(db, *statements):
    return exchange.exchange([db], [Transaction(statements, 5, prepare=True)])[0]


def test_a_statement_is_prepared_once(session):
    assert [ask(session, Statement("SELECT $1::integer", [n])).rows for n in (1, 2)] == [[[(1,)]], [[(2,)]]]
    assert prepared_on_server(session) == ["SELECT $1::integer"]


def test_a_statement_whose_transaction_failed_first_is_prepared_next_time(session):
    assert ask(session, Statement("SELECT 1 / 0"), Statement("SELECT 2")).error
    assert ask(session, Statement("SELECT 2")).rows == [[(2,)]]


def test_a_connection_keeps_only_so_many_statements(session, monkeypatch):
    monkeypatch.setattr(exchange, "_MOST_PREPARED", 3)
    for n in [*range(10), *range(10)]:
        assert ask(session, Statement(f"SELECT {n}")).rows == [[(n,)]]
        assert len(prepared_on_server(session)) <= 3


@pytest.mark.parametrize("is_pooled", [False, True])
def test_nothing_is_prepared_behind_a_pooler(url, monkeypatch, is_pooled):
    if is_pooled:  # A pooler's process id is not that of the server's process.
        monkeypatch.setattr("psycopg.ConnectionInfo.backend_pid", 1)
    with closing(open_store(f"{url}&pool_size=1", "default", True)) as store:
        shelf = Shelf(store)
        shelf.put("a", "apple")
        assert pages_of(shelf.bm25("apple")) == ["a"]
        with store.database.connection() as db:
            assert bool(prepared_on_server(db)) != is_pooled


def test_the_legs_run_at_the_same_time(shelf, admin, table, schema):
    shelf.put("a", "apple")
    shelf.embed()
    with ThreadPoolExecutor(1) as threads:
        with admin.transaction():
            admin.execute(f"LOCK {table('postings')}, {table('vectors')}")
            reading, give_up = threads.submit(read, shelf, legs()), time.monotonic() + 20
            while (waiting := admin.execute(_WAITING, [schema]).fetchone()[0]) < 2 and time.monotonic() < give_up:
                admin.execute("SELECT pg_stat_clear_snapshot(), pg_sleep(0.01)")
        [retrieved] = reading.result()
    assert (waiting, pages_of(retrieved.bm25.found), pages_of(retrieved.knn.found)) == (2, ["a"], ["a"])


def test_the_legs_volunteer_what_the_scope_may_see_of_their_leaders(shelf):
    shelf.put_all(
        [
            shelf.page("v1/a", "apple", metadata={"n": 1})._replace(lineage=Lineage(7, "1")),
            shelf.page("v2/a", "pear")._replace(lineage=Lineage(7, "2")),
            shelf.page("v3/a", "apple", groups=["hr"])._replace(lineage=Lineage(7, "3")),
            shelf.page("b", "apple and other fruit", metadata={"n": 2}),
        ]
    )
    [retrieved] = read(shelf, Legs(query("apple"), None, 10, with_passages=1, with_metadata=True))
    assert pages_of(retrieved.bm25.found) == ["v1/a", "b"]
    passages, members = read(shelf, Passages((retrieved.bm25.found[0].key,)), Members((7,)))
    assert retrieved.passages == passages
    assert sorted(retrieved.members[7]) == sorted(members)
    assert sorted(member.chunk.page for member in members) == ["v1/a", "v2/a"]
    assert retrieved.metadata == {"v1/a": {"n": 1}, "b": {"n": 2}}


def test_the_legs_volunteer_versioned_chunks_below_their_leaders(shelf):
    versioned = shelf.page("v1/c", "apple and much other fruit")._replace(lineage=Lineage(7, "1"))
    shelf.put_all([shelf.page("a", "apple"), shelf.page("b", "apple pear"), versioned])
    [retrieved] = read(shelf, Legs(query("apple"), None, 10, with_passages=1))
    assert pages_of(retrieved.bm25.found) == ["a", "b", "v1/c"]
    assert {passage.page for passage in retrieved.passages.values()} == {"a", "v1/c"}


def test_a_leg_answers_when_its_leaders_text_cannot_be_read(shelf, admin, table):
    shelf.put("a", "apple")
    shelf.embed()
    admin.execute(f"DROP TABLE {table('chunk_texts')}")
    [retrieved] = read(shelf, legs(with_passages=5))
    assert (pages_of(retrieved.bm25.found), pages_of(retrieved.knn.found), retrieved.passages) == (["a"], ["a"], {})


def test_matches_go_on_past_a_page_that_fills_every_limit(shelf):
    shelf.put("long", *["apple"] * 600)
    shelf.put("short", "apple")
    [found] = read(shelf, Matches(PhraseQuery(("text",), ("apple",)), 2))
    assert set(pages_of(found)) == {"long", "short"}


def test_matches_go_on_until_the_pages_have_enough_titles(shelf):
    shelf.put_all([shelf.page(f"p{n:02}", "apple", title=f"part {n // 10}") for n in range(90)])
    apple = PhraseQuery(("text",), ("apple",))
    plain, hinted = read(shelf, Matches(apple, 3), Matches(apple, 3, titles=3))
    assert len(plain) < 10
    assert len({chunk.title_hash for chunk in hinted}) >= 3 and len(hinted) < 90


def test_asking_for_more_pages_reads_again_only_if_there_may_be_more(shelf):
    shelf.put_all([shelf.page(f"p{n:02}", "apple pear" if n < 5 else "apple") for n in range(30)])
    apple, pear = (PhraseQuery(("text",), (term,)) for term in ("apple", "pear"))
    reader = shelf.store.reader(shelf.generation, OPEN)
    reader.read([Matches(apple, 3), Matches(pear, 3)])
    assert len(reader.read([Matches(apple, 100)])[0]) == 30
    shelf.store.close()
    assert len(reader.read([Matches(pear, 100)])[0]) == 5


def test_questions_that_share_a_statement_keep_their_own_answers(shelf):
    shelf.put("a", "apple pear grapefruit", title="plum")
    apple, plum = PhraseQuery(("text",), ("apple",)), PhraseQuery(("text",), ("plum",))
    expected = {
        Occurs(plum): False,
        SimilarForms("aple", 1, unless=apple): None,
        Occurs(PhraseQuery(("text",), ("apple", "pear"))): True,
        SimilarForms("aple", 1, unless=plum): ["apple"],
        Occurs(PhraseQuery(("text", "title"), ("plum",))): True,
        SimilarForms("zzzz", 1): [],
        SimilarForms("xxgrapefruit", 2): ["grapefruit"],
        SimilarForms("rgapefriut", 2): ["grapefruit"],
        SimilarForms("apefruit", 2): ["grapefruit"],
        Occurs(PhraseQuery(("text",), ("pear", "apple"))): False,
    }
    assert read(shelf, *expected) == list(expected.values())
