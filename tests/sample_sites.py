"""Small sites with awkward names and headings. scripts/check_generators.py builds them with the real generators.

A .txt file in ingest/sites/ holds a site's files. `@@` stands for a sentence with a word that occurs nowhere else.
"""

import re
from itertools import count
from pathlib import Path

from twofold.ingest.chunking.outline import outline
from twofold.search.results.hits import anchored

SITES = Path(__file__).parent / "ingest/sites"
NAMES = sorted(path.stem for path in SITES.glob("*.txt"))


def write_site(name, root):
    files, numbers = (SITES / f"{name}.txt").read_text("utf-8"), count(100)
    files = files.replace("HEADINGS\n", (SITES / "headings.md").read_text("utf-8"))
    files = re.sub("@@", lambda _: f"\nThis kettle is called mark{next(numbers)} here.\n", files)
    for path, content in re.findall(r"(?ms)^== (.*?)\n(.*?)(?=^== |\Z)", files):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content, "utf-8")
    return root


def cited(kb):
    """The link for each marked word that a search can find, and the page that has it."""
    hidden, links = kb.status().hidden, {}
    for page in map(kb.page, sorted(set(kb.page_ids()) - set(hidden))):
        for section in outline(page.text):
            for word in re.findall(r"mark\d+", "".join(block.text for block in section.blocks)):
                links[word] = (page.id.partition("/")[2], anchored(page.url, section.anchor))
    return links


def listed(links):
    return "".join(f"{page} -> {link or 'no link'}\n" for page, link in links.values())
