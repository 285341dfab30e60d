import pytest
from conformance.shelf import DIMENSION, Shelf

from twofold.stores import open_store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def open_shelf(folder):
    """Opens a new handle, which knows only what is on disk."""
    opened = []

    def open_handle(dimension=DIMENSION):
        opened.append(open_store(folder, "default", True))
        return Shelf(opened[-1], dimension)

    yield open_handle
    for store in opened:
        store.close()
