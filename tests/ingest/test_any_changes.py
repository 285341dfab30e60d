"""Whatever happens in the sources, restricted text reaches no new reader unasked, and no other text is held back.

Pages are made of paragraphs, each with a word of its own by which it is traced. After every run, what each reader can
see is compared with what they could see before it. The rules are those of the docs, and use nothing of the gate.
"""

import json
import random
import shutil
import tempfile
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath

import pytest
from fakes import WordEmbedder
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import twofold
from twofold import Page, SourceError

PUBLIC = ""
EVERYONE = frozenset({PUBLIC, "hr", "legal"})
ROOTS, SITES, ADDED = ["docs", "wiki"], ["help", "team"], "added"
EXCLUDED, EXPORT = "docs/drafts", "wiki/rows.jsonl"
FOLDERS = ["docs/a", "docs/b", "docs/a/c", "wiki/a", EXCLUDED]
STOCK_SENTENCES = [
    "Before you begin, make sure that you are signed in to the right workspace.",
    "This feature is available on every plan, and an administrator can turn it off.",
]
FOOTER = (
    "Was this article helpful? If you still have questions, write to our support team, who answer on every working "
    "day between nine and five. You can also visit the community forum, where other customers share their tips, or "
    "subscribe to the newsletter to hear about new features first."
)

PARENTS = [*FOLDERS, *ROOTS, *SITES, ADDED, EXPORT]
page_ids = st.builds("{}/{}".format, st.sampled_from(PARENTS), st.sampled_from(["x", "y"])).map(
    lambda stem: stem + (".html" if stem.startswith(tuple(SITES)) else "" if stem.startswith(EXPORT) else ".md")
)
folders = st.sampled_from(FOLDERS)
picks = st.integers(0, 11)
own_groups = st.sampled_from([PUBLIC, PUBLIC, "hr", "legal"])
given_groups = st.sampled_from([PUBLIC, "hr", "legal"])
# Whether a plain sync follows a change at once. Otherwise changes pile up for a later run.
then_sync = st.booleans()


@dataclass(frozen=True)
class Document:
    paragraphs: tuple[str, ...]
    own_group: str = PUBLIC
    is_broken: bool = False


@dataclass(frozen=True)
class Shown:
    """A stored page, as its readers see it."""

    readers: frozenset[str]
    paragraphs: frozenset[str]


class QuietHandler(SimpleHTTPRequestHandler):
    def send_head(self):
        del self.headers["If-Modified-Since"]  # It counts in seconds, and these sites change faster.
        return super().send_head()

    def log_message(self, *_):
        pass


def is_within(page, *places):
    return any(f"{page}/".startswith(f"{place}/") for place in places)


def parents(page):
    """Nearest first."""
    return [str(parent) for parent in PurePosixPath(page).parents[:-1]]


def readers_of(group):
    return frozenset({group}) if group else EVERYONE


class World:
    """The sources as their authors keep them: two folders, an export in one of them, and two sites."""

    def __init__(self, top):
        self.top, self.documents, self.words = top, {}, {}
        self._random = random.Random(0)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=top))
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def location(self, place):
        return f"http://127.0.0.1:{self._server.server_port}/{place}/" if place in SITES else self.top / place

    def word(self):
        return "".join(self._random.choices("bcdfghklmnprtvz", k=8))

    def new_paragraph(self):
        """Returns its first word, which stands for it."""
        words = [self.word() for _ in range(45)]
        self.words[words[0]] = words
        return words[0]

    def blocks(self, document):
        stock = STOCK_SENTENCES[len(document.paragraphs) % len(STOCK_SENTENCES)]
        return [stock, *(" ".join(self.words[paragraph]) for paragraph in document.paragraphs), FOOTER]

    def text(self, document):
        return "\n\n".join(self.blocks(document))

    def save(self):
        # These pages never change, so the stock sentences and the footer are always public.
        files = {f"{root}/welcome.md": "\n\n".join([f"About {root}.", *STOCK_SENTENCES, FOOTER]) for root in ROOTS}
        for site in SITES:
            names = [PurePosixPath(page).name for page in self.documents if is_within(page, site)]
            links = "".join(f'<a href="{name}">More</a>' for name in names)
            files[f"{site}/index.html"] = f"<nav>{links}</nav><main><p>Start here to learn about {site}.</p></main>"
        for page, document in self.documents.items():
            group = document.own_group
            if is_within(page, EXPORT):
                row = {"id": page[-1], "title": "Guide", "text": self.text(document), "groups": group.split()}
                files[EXPORT] = files.get(EXPORT, "") + json.dumps(row) + "\n"
            elif is_within(page, *SITES):
                head = f'<meta name="groups" content="{group}">' if group else ""
                body = "".join(f"<p>{block}</p>" for block in self.blocks(document))
                files[page] = f"<html><head><title>Guide</title>{head}</head><body><main>{body}</main></body></html>"
            elif is_within(page, *ROOTS):
                head = f"---\ngroups: [{group}]\n---\n" if group else ""
                files[page] = head + self.text(document) + ("\0" if document.is_broken else "\n")
        for source in (*ROOTS, *SITES):
            shutil.rmtree(self.top / source, ignore_errors=True)
        for file, content in files.items():
            (self.top / file).parent.mkdir(parents=True, exist_ok=True)
            (self.top / file).write_text(content)


@dataclass(frozen=True)
class Run:
    """It reads the pages in `places`. `group` is given with --group, is PUBLIC for --public, and else is None."""

    places: tuple[str, ...]
    group: str | None = None


class Rules:
    """Who may see what, and who must."""

    def __init__(self):
        self.shown = {}
        # Who could see each paragraph when it was last shown, and the paragraphs that were ever restricted.
        self.audience, self.once_restricted = {}, set()
        # The last --group or --public for each place, and each page's own group when it was last read.
        self.given, self.read_with = {}, {}
        # The paragraphs that each page has shown under the groups that were meant for it.
        self.own_text = defaultdict(set)
        # The pages that earlier runs have read, and those that a run has withheld or given other groups than meant.
        self.ever_read, self.reported = set(), set()
        self.had_excluded_folder = False
        # The folders that must be withheld, and those that may have taken over a rule from a folder that vanished.
        self.held, self.in_doubt = set(), set()

    def meant_group(self, page, document):
        return document.own_group or next(filter(None, map(self.given.get, (page, *parents(page)))), PUBLIC)

    def check(self, run, documents, shown):
        """`shown` is what the readers see after the run."""
        read = {page: doc for page, doc in documents.items() if is_within(page, *run.places)}
        read = {page: doc for page, doc in read.items() if not is_within(page, EXCLUDED)}
        consented = {page: self._consented_text(run, page, read) for page in read}
        if run.group is not None:
            self.given[run.places[0]] = run.group
        self._follow_folders(run, documents, read)
        self._check_closed_pages(read, shown)
        self._check_new_readers(read, consented, shown)
        self._check_open_pages(read, shown)
        self._remember(run, read, shown)

    def _consented_text(self, run, page, read):
        """The page's paragraphs that the run's --public or --group lets through."""
        place = run.places[0]
        if run.group is None:
            return set()
        # A scheduled job repeats its options. They then cover only what an earlier report has named.
        if place != page and self.given.get(place) == run.group and (place in ROOTS or page not in self.reported):
            return set()
        paragraphs = set(read[page].paragraphs)
        if place in (*ROOTS, *FOLDERS) and page not in self.reported:
            # They open no new copy of a page in the same folder that has a group of its own.
            paragraphs -= {paragraph for paragraph in paragraphs if self._is_closed_within(place, paragraph)}
        return paragraphs

    def _is_closed_within(self, folder, paragraph):
        homes = [page for page, before in self.shown.items() if paragraph in before.paragraphs]
        groups = {self.read_with.get(page) if is_within(page, folder) else None for page in homes}
        return bool(homes) and not groups & {None, PUBLIC, self.given.get(folder)}

    def _follow_folders(self, run, documents, read):
        def exists(place):
            return any(is_within(page, place) for page in documents)

        def folders_without(known):
            folders = {folder for page in read for folder in parents(page)[:-1]}
            return {folder for folder in folders if not any(is_within(page, folder) for page in known)}

        has_vanished = self.had_excluded_folder and not exists(EXCLUDED)
        ruled = [
            *self.in_doubt,
            *(place for place, group in self.given.items() if group and not is_within(place, ADDED)),
        ]
        if has_vanished or not all(map(exists, ruled)):
            self.in_doubt |= folders_without(set(self.shown) - self.reported)
        if has_vanished:
            self.held |= {folder for folder in folders_without(self.ever_read) if is_within(folder, "docs")}
        self.held = set(filter(exists, self.held))
        if "docs" in run.places:
            self.had_excluded_folder = exists(EXCLUDED)

    def _check_closed_pages(self, read, shown):
        for page, now in shown.items():
            assert not is_within(page, EXCLUDED), f"{page} is excluded"
            for folder in self.held:
                is_named = any(is_within(page, place) and is_within(place, folder) for place in self.given)
                assert is_named or not is_within(page, folder), f"{folder} may be the excluded folder, renamed"
            if document := read.get(page):
                assert now.readers <= readers_of(document.own_group), f"{page} is seen outside its own group"
                assert PUBLIC not in now.readers or not self.meant_group(page, document), f"{page} is public"

    def _check_new_readers(self, read, consented, shown):
        allowed = {paragraph: set(readers) for paragraph, readers in self.audience.items()}
        for page, document in read.items():
            has_new_group = document.own_group and document.own_group != self.read_with.get(page)
            for paragraph in allowed.keys() & document.paragraphs:
                if has_new_group or paragraph in self.own_text[page]:
                    allowed[paragraph] |= readers_of(document.own_group)
                if paragraph in consented[page]:
                    allowed[paragraph] |= EVERYONE
        for page, now in shown.items():
            for paragraph in allowed.keys() & now.paragraphs:
                leaked_to = now.readers - allowed[paragraph]
                assert not leaked_to, f"{page} shows text for {set(self.audience[paragraph])} to {set(leaked_to)}"

    def _check_open_pages(self, read, shown):
        for page, document in read.items():
            readers = readers_of(self.meant_group(page, document))
            # A crawl stores one of the pages of a site that have the same text.
            twins = [other for other in read if read[other].paragraphs == document.paragraphs and other != page]
            if document.is_broken or (is_within(page, *SITES) and is_within(page, *(parents(t)[0] for t in twins))):
                continue
            if page in self.reported or is_within(page, *self.in_doubt):
                continue
            if all(self._is_open_to(readers, paragraph) for paragraph in document.paragraphs):
                assert page in shown, f"{page} is held back"
                assert shown[page].readers == readers, f"{page} has groups that nobody gave it"

    def _is_open_to(self, readers, paragraph):
        if paragraph not in self.once_restricted:
            return True
        return any(paragraph in page.paragraphs and readers <= page.readers for page in self.shown.values())

    def _remember(self, run, read, shown):
        self.shown = shown
        self.ever_read |= set(read)
        audience = defaultdict(frozenset)
        for now in shown.values():
            for paragraph in now.paragraphs:
                audience[paragraph] |= now.readers
                if now.readers != EVERYONE:
                    self.once_restricted.add(paragraph)
        self.audience |= audience
        for page in [page for page in self.ever_read if is_within(page, *run.places) and page not in read]:
            self.read_with.pop(page, None)
            self.reported.discard(page)
        for page, document in read.items():
            if document.is_broken:
                continue
            if not is_within(page, ADDED):  # A program gives a page's groups anew with each call.
                self.read_with[page] = document.own_group
            if page in shown and shown[page].readers == readers_of(self.meant_group(page, document)):
                self.own_text[page] |= shown[page].paragraphs
                self.reported.discard(page)
            else:
                self.reported.add(page)
                self.once_restricted.update(document.paragraphs)


class Changes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        self.kb = twofold.open(self.top / "store", embedder=WordEmbedder(dimension=8))
        self.kb.configure(language="en", typos="off", collapse_identical=False)
        self.world, self.rules, self.taken_away = World(self.top / "sources"), Rules(), []
        self.documents = self.world.documents

    def teardown(self):
        self.kb.close()
        self.world.close()
        shutil.rmtree(self.top)

    @initialize()
    def start(self):
        for page in ["docs/a/x.md", "docs/a/c/y.md", f"{EXCLUDED}/x.md", "wiki/x.md", "help/x.html", "team/x.html"]:
            self.create(page, PUBLIC, False)
        self.create("docs/y.md", "legal", False)
        self.index("docs", None, exclude="drafts/**")
        for place, group in [("docs/a", "hr"), ("wiki", None), ("help", None), ("team", "legal")]:
            self.index(place, group)

    def pick(self, number):
        page = sorted(self.documents)[number % len(self.documents)]
        return page, self.documents[page]

    def change(self, changes, sync):
        """`changes` has the new document for each id, or None."""
        for page, document in changes.items():
            if document is None:
                del self.documents[page]
            else:
                can_break = is_within(page, *ROOTS) and not is_within(page, EXPORT)
                self.documents[page] = replace(document, is_broken=document.is_broken and can_break)
        for page in sorted(changes, key=lambda page: changes[page] is not None):
            if is_within(page, ADDED):
                self.add(page)
        if sync:
            self.sync()

    @rule(page=page_ids, group=own_groups, sync=then_sync)
    def create(self, page, group, sync):
        self.change({page: Document((self.world.new_paragraph(), self.world.new_paragraph()), group)}, sync)

    @rule(number=picks, to=page_ids, keeps_group=st.booleans(), sync=then_sync)
    def move_or_swap(self, number, to, keeps_group, sync):
        page, document = self.pick(number)
        moved = document if keeps_group else replace(document, own_group=PUBLIC)
        self.change({page: self.documents.get(to)} | {to: moved}, sync)

    @rule(number=picks, to=page_ids, group=own_groups, sync=then_sync)
    def copy(self, number, to, group, sync):
        self.change({to: replace(self.pick(number)[1], own_group=group)}, sync)

    @rule(number=picks, to=picks, cut=st.booleans(), sync=then_sync)
    def paste_a_paragraph(self, number, to, cut, sync):
        (origin, old), (target, document) = self.pick(number), self.pick(to)
        if old.paragraphs[-1] not in document.paragraphs:
            changes = {target: replace(document, paragraphs=(*document.paragraphs, old.paragraphs[-1]))}
            if cut and len(old.paragraphs) > 1:
                changes[origin] = replace(old, paragraphs=old.paragraphs[:-1])
            self.change(changes, sync)

    @rule(old=folders, new=folders, keeps_old=st.booleans(), sync=then_sync)
    def rename_or_copy_folder(self, old, new, keeps_old, sync):
        if not is_within(new, old) and not any(is_within(page, new) for page in self.documents):
            pages = [page for page in self.documents if is_within(page, old)]
            copies = {new + page.removeprefix(old): self.documents[page] for page in pages}
            self.change(copies if keeps_old else dict.fromkeys(pages) | copies, sync)

    @rule(new=st.sampled_from(["docs/d", "docs/a/d"]))
    def rename_the_excluded_folder(self, new):
        self.rename_or_copy_folder(EXCLUDED, new, keeps_old=False, sync=True)

    @rule(number=picks, sync=then_sync)
    def take_away(self, number, sync):
        if len(self.documents) > 1:
            page, document = self.pick(number)
            self.taken_away.append(document)
            self.change({page: None}, sync)

    @rule(to=page_ids, sync=then_sync)
    def bring_back(self, to, sync):
        if self.taken_away:
            self.change({to: self.taken_away.pop()}, sync)

    @rule(number=picks, edit=st.sampled_from(["reword", "extend", "shorten", "break or mend"]), sync=then_sync)
    def edit_text(self, number, edit, sync):
        page, document = self.pick(number)
        if edit == "reword":  # It leaves 40 consecutive words as they were.
            self.world.words[document.paragraphs[0]][-1] = self.world.word()
        elif edit == "extend":
            document = replace(document, paragraphs=(*document.paragraphs, self.world.new_paragraph()))
        elif edit == "shorten":
            document = replace(document, paragraphs=document.paragraphs[:-1] or document.paragraphs)
        else:
            document = replace(document, is_broken=not document.is_broken)
        self.change({page: document}, sync)

    @rule(number=picks, group=own_groups, sync=then_sync)
    def edit_own_group(self, number, group, sync):
        page, document = self.pick(number)
        self.change({page: replace(document, own_group=group)}, sync)

    @rule(number=picks, group=given_groups)
    def name_a_page(self, number, group):
        page, _ = self.pick(number)
        if is_within(page, ADDED):
            self.add(page, public=True)
        elif is_within(page, *ROOTS) and not is_within(page, EXPORT):
            self.index(page, group)

    @rule(place=st.sampled_from([*ROOTS, *SITES, *FOLDERS]), group=st.none() | given_groups)
    def index_a_place(self, place, group):
        self.index(place, group)

    @rule()
    def sync(self):
        self.world.save()
        assert not self.kb.sync().sync_errors
        self.check(Run((*ROOTS, *SITES)))

    def index(self, place, group, **options):
        if is_within(place, EXCLUDED):
            return
        self.world.save()
        if place in SITES:
            options |= {"name": place, "rate": 5000}
        # A folder that does not exist is refused, and nothing changes.
        with suppress(SourceError):
            groups = None if group is None else group.split()
            self.kb.index(self.world.location(place), groups=groups, embed=False, **options)
            self.check(Run((place,), group))

    def add(self, page, public=False):
        if document := self.documents.get(page):
            self.kb.add(Page(page, self.world.text(document), groups=document.own_group.split()), public=public)
        else:
            self.kb.delete(page)
        self.check(Run((page,), PUBLIC if public else None))

    def check(self, run):
        shown = {}
        for page in {*self.documents, *self.rules.ever_read}:
            views = {reader: self.kb.page(page, groups=reader.split()) for reader in EVERYONE}
            if stored := next(filter(None, views.values()), None):
                readers = frozenset(reader for reader, view in views.items() if view)
                shown[page] = Shown(readers, frozenset(self.world.words.keys() & stored.text.split()))
        changed = {page for page in {*shown, *self.rules.shown} if shown.get(page) != self.rules.shown.get(page)}
        self.rules.check(run, self.documents, shown)
        self.check_hits(shown, changed | (self.documents.keys() - shown.keys()))

    def check_hits(self, shown, pages):
        """A search for the text of these pages finds just what can be read by id."""
        for paragraph in {self.documents[page].paragraphs[-1] for page in pages if page in self.documents}:
            for reader in EVERYONE:
                hits = self.kb.search(paragraph, 50, mode="keyword", groups=reader.split()).results
                readable = {
                    page for page, now in shown.items() if reader in now.readers and paragraph in now.paragraphs
                }
                assert {hit.page for hit in hits} <= readable
                assert bool(hits) == bool(readable)


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """Loading them would take most of each crawl's time, and these sites speak plain HTTP."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


Changes.TestCase.settings = settings(max_examples=10, stateful_step_count=20)
TestChanges = Changes.TestCase
