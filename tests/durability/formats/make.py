"""Makes the fixture of the current store format: `PYTHONPATH=tests python tests/durability/formats/make.py`.

Run it once for each new format, and never again after that format is released.
"""

import os
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from fakes import WordEmbedder

import twofold
from twofold import Page
from twofold.serve.keys import Keys
from twofold.stores import open_store
from twofold.stores.embedded.database import FILE_NAME, FORMAT
from twofold.stores.protocol import update_record

FILES = {
    "seats.md": "---\nteam: billing\nyear: 2025\n---\n# Seats\n\n## Fix\n\nERR-4021: clear the cached seat count.",
    "cards.md": "---\nteam: billing\nyear: 2019\n---\n# Cards\n\nThe bank refused the charge. Try another card.",
    "pay.md": "---\ngroups: hr\n---\n# Salaries\n\nSalaries are reviewed each spring.",
    "gone.md": "Page not found",
    "leave.md": "# Leave\n\nHolidays carry over.",
}


def make(root):
    (docs := root / "docs").mkdir()
    for name, text in FILES.items():
        (docs / name).write_text(text)
    store, embedder = root / "store", WordEmbedder(dimension=64)
    with twofold.open(store, embedder=embedder) as kb:
        kb.configure(language="en", blend_knn=0.5, synonyms=["licence=seat"])
        kb.index(docs)
        embedder.poison = "Wasps"
        kb.add(Page("wasps", "Wasps nest under the roof.", url="https://example.com/wasps"))
        (docs / "leave.md").write_text("---\ngroups: [hr\n---\n# Leave\n\nHolidays carry over.")
        (docs / "kiln.md").write_text("# Kiln\n\nFiring takes nine hours.")
        kb.index(docs, embed=False)
    with twofold.open(store, "hilfe", embedder=embedder) as kb:
        kb.configure(language="de")
        kb.add(Page("rechnung", "# Rechnungen\n\nIhre Rechnungen stehen im Konto."))
    with closing(open_store(store, "default", False)) as opened:
        update_record(opened, "sources", lambda sources: {"docs": sources["docs"] | {"root": "/srv/docs"}})
    with closing(Keys(str(store), False)) as keys, patch("secrets.token_hex", lambda size: "00" * size):
        keys.create("bot", ["default"], ["hr"], write=False)
    with closing(sqlite3.connect(store / FILE_NAME)) as db:
        db.execute("VACUUM")  # Free pages still hold the temporary folder's path.
    assert os.fsencode(root) not in (store / FILE_NAME).read_bytes()
    return store


def anonymous(member):
    return (
        None if member.name.endswith(".lock") else member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    )


if __name__ == "__main__":
    target = Path(__file__).with_name(f"format-{FORMAT}.tar.gz")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(target, "w:gz") as archive:
        archive.add(make(Path(folder).resolve()), "store", filter=anonymous)
