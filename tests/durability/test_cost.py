"""Changing one page costs the same whatever else the knowledge base holds."""

import shutil
from collections import Counter

import pytest
from durability.corpus import PAGES, open_kb, page_of

from twofold.stores.embedded import segments
from twofold.stores.embedded.connections import Pool
from twofold.stores.embedded.vector_index import VectorIndex

CHANGES = {
    "replace": lambda kb: kb.add(page_of(7, "new")),
    "add": lambda kb: kb.add(page_of(9999)),
    "delete": lambda kb: kb.delete("p00007"),
}


@pytest.fixture(scope="module")
def stores(original, tmp_path_factory):
    """Both so large that a page is less than the share which makes a snapshot or a calibration due."""
    folders, folder, size = [], original, PAGES
    for pages in (200, 600):
        folders.append(folder := shutil.copytree(folder, tmp_path_factory.mktemp("sized") / "store"))
        with open_kb(folder) as kb:
            kb.add(map(page_of, range(size, size := pages)))
    return folders


@pytest.mark.parametrize("change", CHANGES)
def test_one_page_costs_a_new_process_no_more_in_a_larger_kb(stores, tmp_path, monkeypatch, change):
    work, connect = Counter(), Pool._connect

    def counting(pool, create):
        db = connect(pool, create)
        db.set_progress_handler(lambda: work.update(["SQLite steps"]), 1)
        return db

    monkeypatch.setattr(Pool, "_connect", counting)
    monkeypatch.setattr(segments, "_check", lambda name, content: work.update(["checksums"]))
    monkeypatch.setattr(VectorIndex, "_load", lambda index: work.update(["sketches loaded"]))
    steps = []
    for number, store in enumerate(stores):
        with open_kb(shutil.copytree(store, tmp_path / str(number))) as kb:
            CHANGES[change](kb)
        steps.append(work.pop("SQLite steps"))
        assert not work
    assert steps[1] <= 1.02 * steps[0]


def test_changes_that_each_skip_the_sketch_still_get_it_saved(folder):
    [path] = folder.rglob("vectors")
    before = path.read_bytes()
    for number in range(3):
        with open_kb(folder) as kb:
            kb.delete(page_of(number).id)
    assert path.read_bytes() != before
