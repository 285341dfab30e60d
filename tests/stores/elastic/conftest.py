import socket
import uuid
from contextlib import ExitStack, closing, suppress

import pytest
import store_servers
from conformance.shelf import Shelf
from stores.elastic.relay import Relay, client_for

from twofold.errors import NotFound
from twofold.stores import open_store
from twofold.stores.elastic.address import parse_address


@pytest.fixture(scope="module", params=["opensearch", "elasticsearch"])
def url(request):
    return store_servers.url(request.param)


@pytest.fixture(scope="module")
def cluster(url):
    """Plain HTTP to the cluster, for looking behind the store's back."""
    with client_for(parse_address(url)) as client:
        yield client


@pytest.fixture
def connect(url):
    """Opens a handle on the test's own knowledge base, which is dropped afterwards."""
    name = f"test-{uuid.uuid4().hex}"
    with ExitStack() as handles:
        yield lambda location=url: handles.enter_context(closing(open_store(location, name, True)))
    with suppress(NotFound), closing(open_store(url, name, False)) as store:
        store.drop()


@pytest.fixture
def shelf(connect):
    return Shelf(connect())


@pytest.fixture
def relay(url, cluster):
    address = parse_address(url)
    with closing(Relay(cluster)) as running:
        running.url = f"{address.engine}://{running.host}/{address.prefix}"
        yield running


@pytest.fixture
def relayed(relay, shelf, connect):
    """A second handle on the shelf's knowledge base, through the relay."""
    return Shelf(connect(relay.url))


@pytest.fixture
def dead_host():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
