"""A command's time is mostly its start, so each loads only what it uses."""

import subprocess
import sys

import twofold

PROGRAM = """
import sys
from twofold.cli import app

for words in (["index", "docs"], ["status"], ["rules", "add", "cards", "--pin", "docs/card.md"], ["suggest", "paym"]):
    app(words, standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_commands_that_read_no_page_load_no_model_parser_or_search(write, tmp_path):
    with twofold.open(tmp_path / ".twofold") as kb:
        kb.index(write({"card.md": "# Payment failed\n\nThe bank refused the charge."}))
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "1 unchanged" in done.stdout and "Payment failed" in done.stdout
    loaded = set(done.stderr.split())
    assert "twofold.ingest.sync" in loaded
    assert not loaded & {"onnxruntime", "markdown_it", "twofold.ingest.readers.markdown", "twofold.search.pipeline"}
