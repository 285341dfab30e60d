import pytest
from fakes import WordEmbedder
from hypothesis import settings

import twofold

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def kb(tmp_path, embedder):
    """An empty English knowledge base with a quick stand-in for the embedder."""
    with twofold.open(tmp_path / "store", embedder=embedder) as base:
        base.configure(language="en")
        yield base


@pytest.fixture
def write(tmp_path):
    """Writes files, given as text or bytes by relative path, into a folder, and returns the folder."""

    def write_files(files, folder="docs"):
        root = tmp_path / folder
        root.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return write_files
