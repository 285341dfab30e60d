"""Every released store format still opens. `formats/make.py` says what the fixtures hold."""

import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from fakes import WordEmbedder

import twofold
from twofold.serve.keys import Keys
from twofold.stores.embedded.database import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def store(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("formats") / f"format-{request.param}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "store"


@pytest.fixture
def old(store):
    with twofold.open(store, create=False, embedder=WordEmbedder(dimension=64)) as kb:
        yield kb


def pages(kb, query, mode="keyword", **options):
    response = kb.search(query, mode=mode, **options)
    assert not response.degraded
    return [hit.page for hit in response.results]


def test_its_pages_and_settings_are_all_there(old):
    status = old.status()
    assert (status.pages, status.embeddings) == (7, {"ok": 5, "pending": 1, "failed": 1})
    assert (status.kbs, status.sources) == (["default", "hilfe"], {"docs": "/srv/docs"})
    assert sorted(status.hidden) == ["docs/gone.md", "docs/leave.md"]
    assert (old.settings.blend_knn, old.page("wasps").url) == (0.5, "https://example.com/wasps")


def test_it_is_searched_with_its_filters_and_groups(old):
    assert pages(old, "what is ERR-4021?", "hybrid")[0] == pages(old, "licence")[0] == "docs/seats.md"
    assert pages(old, "the bank refused the charge", "vector")[0] == "docs/cards.md"
    assert pages(old, "seat card", filter={"team": "billing", "year": {"lt": 2020}}) == ["docs/cards.md"]
    assert (pages(old, "salaries"), pages(old, "salaries", groups="hr")) == ([], ["docs/pay.md"])
    assert pages(old, "holidays found", groups=twofold.ALL) == []
    assert pages(old, "firing") == ["docs/kiln.md"]


def test_it_takes_writes_and_finishes_its_vectors(old):
    old.add(twofold.Page("clay", "Clay must dry first."))
    assert old.status().embeddings == {"ok": 8, "pending": 0, "failed": 0}
    assert pages(old, "wasps nest under the roof", "vector")[0] == "wasps"
    assert old.check() == []


def test_its_other_kb_and_its_key_still_work(store):
    with twofold.open(store, "hilfe", create=False) as other:
        assert pages(other, "Rechnung") == ["rechnung"]
    with closing(Keys(str(store), False)) as keys:
        key = keys.find(f"tf_{'0' * 8}_{'0' * 48}")
    assert (key.name, list(key.kbs), list(key.groups), key.write) == ("bot", ["default"], ["hr"], False)
