"""Each test has a schema of its own on the real server."""

import uuid

import psycopg
import pytest
import store_servers
from conformance.shelf import Shelf

from twofold.stores import open_store


@pytest.fixture
def server():
    return store_servers.url("postgresql")


@pytest.fixture
def schema():
    return f"test_{uuid.uuid4().hex}"


@pytest.fixture
def admin(server, schema):
    """A connection that reaches behind the store's back."""
    with psycopg.connect(server, autocommit=True, options=f"-c search_path={schema},public") as db:
        yield db
        db.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


@pytest.fixture
def url(server, schema, admin):
    return f"{server}{'&' if '?' in server else '?'}schema={schema}&application_name={schema}"


@pytest.fixture
def store(url):
    opened = open_store(url, "default", True)
    yield opened
    opened.close()


@pytest.fixture
def shelf(store):
    return Shelf(store)


@pytest.fixture
def table(admin):
    """The name of one of the newest generation's tables."""
    return lambda kind: f"{kind}_{admin.execute('SELECT max(key) FROM generations').fetchone()[0]}"
