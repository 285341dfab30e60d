"""A store joins the suite by adding itself to `store_location`."""

import uuid
from contextlib import closing, suppress

import pytest
import store_servers
from conformance.shelf import Shelf

from twofold.errors import NotFound
from twofold.stores import open_store


@pytest.fixture(params=["embedded", "postgresql", "opensearch", "elasticsearch"])
def store_location(request, tmp_path):
    return str(tmp_path / "store") if request.param == "embedded" else store_servers.url(request.param)


@pytest.fixture
def connect(store_location):
    """Opens a handle on the test's own knowledge base, or on a sibling of it. All are dropped afterwards."""
    name, opened = f"test-{uuid.uuid4().hex}", []

    def open_handle(sibling="", create=True):
        opened.append(open_store(store_location, name + sibling, create))
        return opened[-1]

    yield open_handle
    for handle in opened:
        handle.close()
    for kb in {handle.kb for handle in opened}:
        with suppress(NotFound), closing(open_store(store_location, kb, False)) as handle:
            handle.drop()


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def shelf(store):
    return Shelf(store)
