"""Builds the sample sites with the real generators, and compares each build with what twofold makes of the sources.

Each link that twofold cites must open there, and no page that twofold takes as unpublished may be there.

    uv run python scripts/check_generators.py [--write] [--keep FOLDER] [SITE...]

PATH needs mkdocs, sphinx-build (with myst-parser), hugo and jekyll, and a node_modules/.bin with docusaurus
(@docusaurus/core, @docusaurus/preset-classic, react, react-dom) and vitepress. --write saves the links that
tests/ingest/test_generators.py expects.
"""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import lxml.html

import twofold
from twofold.ingest.readers.front_matter import split_front_matter
from twofold.ingest.sources.folder.generators.finder import Finder
from twofold.records import PageState

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import WordEmbedder
from sample_sites import NAMES, SITES, cited, listed, write_site

# Each generator's command, and the folder that it fills.
BUILDS = {
    "mkdocs": ("mkdocs build", "site"),
    "docusaurus": ("docusaurus build --no-minify", "build"),
    "hugo": ("hugo", "public"),
    "sphinx": ("sphinx-build . _build/html", "_build/html"),
    "vitepress": ("vitepress build", ".vitepress/dist"),
    "jekyll": ("jekyll build", "_site"),
}


def build(name: str, root: Path) -> Path:
    command, output = BUILDS[name.partition("-")[0]]
    if not (program := shutil.which(command.split()[0])):
        sys.exit(f"{command.split()[0]} is not on PATH.")
    if (root / "package.json").exists():
        (root / "node_modules").symlink_to(Path(program).parents[1])
    done = subprocess.run(command.split(), cwd=root, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return root / output


def fault(built: Path, word: str, link: str) -> str:
    """The link must lead to the word's page, and its anchor to the last heading above the word."""
    address = urlsplit(link)
    path = built / unquote(address.path).removeprefix("/help").lstrip("/")
    file = next((one for one in (path, path / "index.html") if one.is_file()), None)
    if not file or word not in file.read_text("utf-8"):
        return "the page is not there"
    body = lxml.html.document_fromstring(file.read_text("utf-8"))
    heading = "*[self::h1 or self::h2 or self::h3][1]"
    above = f".//p[contains(., '{word}')]/preceding::{heading}"
    ids = body.xpath(f"{above}/@id | {above}/parent::section/@id | {above}/preceding-sibling::span/@id")
    return "" if not address.fragment or unquote(address.fragment) in ids else f"the heading's ids are {ids}"


def unpublished_words(root: Path) -> dict[str, str]:
    """The marked words of the pages that twofold takes as unpublished, each with its file and the reason."""
    finder, words = Finder(root, ""), {}
    for path in (*root.rglob("*.md*"), *root.rglob("*.rst")):
        text = path.read_text("utf-8")
        state, reason = finder.publication_of(path, split_front_matter(text)[0]).standing
        if state == PageState.UNPUBLISHED:
            words |= dict.fromkeys(re.findall(r"mark\d+", text), f"{path.relative_to(root)} ({reason})")
    return words


def check(name: str, folder: Path, write: bool) -> int:
    root = write_site(name, folder / name)
    unpublished = unpublished_words(root)
    built = build(name, root)
    with TemporaryDirectory() as store, twofold.open(store, embedder=WordEmbedder()) as kb:
        kb.index(root, embed=False)
        links = cited(kb)
    faults = [f"{link}: {why}" for word, (_, link) in links.items() if link and (why := fault(built, word, link))]
    shown = "".join(path.read_text("utf-8") for path in built.rglob("*.html"))
    faults += [f"{page}: the site publishes it" for word, page in unpublished.items() if word in shown]
    linked = sum(bool(link) for _, link in links.values())
    print(f"{name}: {linked} links, {len(unpublished)} unpublished, {len(faults)} wrong", *faults, sep="\n  ")
    if write and not faults:
        (SITES / f"{name}.links").write_text(listed(links), "utf-8")
    return len(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=NAMES)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--keep", type=Path, help="Build in this new folder, and leave it.")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        sys.exit(bool(sum(check(name, given.keep or Path(scratch), given.write) for name in given.sites)))
