import pytest

import twofold
from twofold.ingest import indexer
from twofold.ingest.chunking import workers
from twofold.ingest.chunking.preparer import Preparer


@pytest.mark.parametrize("parts_a_worker", [1, 100])
def test_a_long_run_is_shared_with_other_processes_with_the_same_result(tmp_path, write, monkeypatch, parts_a_worker):
    docs = write({f"{n}.md": f"# Page {n}\n\nFault WK-{n}00 needs care." for n in range(9)})
    monkeypatch.setattr(indexer, "_PAGES_A_BATCH", 2)
    monkeypatch.setattr(indexer, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "_CHARACTERS_A_PART", 1)
    monkeypatch.setattr(workers, "_PARTS_A_WORKER", parts_a_worker)
    here, prepare, found = [], Preparer.prepare, []
    monkeypatch.setattr(Preparer, "prepare", lambda self, batch: (here.extend(batch), prepare(self, batch))[1])
    for name, threshold in (("alone", 10**9), ("helped", 1)):
        here.clear()
        monkeypatch.setattr(indexer, "_CHARACTERS_BEFORE_WORKERS", threshold)
        with twofold.open(tmp_path, name) as base:
            base.configure(language="en")
            assert base.index(docs, embed=False).added == 9
            found.append(base.search("fault WK-700", 9, mode="keyword").results)
    assert found[0] == found[1]
    # The first batch is always prepared here, and later pages are while the worker has enough to do.
    assert 2 < len(here) < 9 if parts_a_worker == 1 else len(here) == 2
