from pathlib import Path

import pytest

from twofold.ingest.options import Columns
from twofold.ingest.readers import read_pages


@pytest.fixture
def reading():
    def of(content, suffix, **columns):
        return read_pages("f", content.encode() if isinstance(content, str) else content, suffix, Columns(**columns))

    return of


@pytest.fixture
def read(reading):
    return lambda content, suffix, **columns: reading(content, suffix, **columns).pages


@pytest.fixture
def sample():
    """LibreOffice made the handbooks and encrypted.pdf from handbook.fodt, and articles.xlsx from articles.csv."""
    return lambda name: (Path(__file__).parent / "files" / name).read_bytes()
