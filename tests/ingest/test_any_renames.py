"""Whatever happens to the files, restricted text is seen only by its group, until the restriction is lifted."""

import random
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fakes import WordEmbedder
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import twofold
from twofold import ALL, SourceError

FOLDERS = ["docs/a", "docs/b", "docs/a/c", "wiki/a"]
folders = st.sampled_from(FOLDERS)
files = st.builds("{}/{}".format, st.sampled_from([*FOLDERS, "docs", "wiki"]), st.sampled_from(["x.md", "y.md"]))
picks = st.integers(0, 7)
groups = st.sampled_from(["hr", "legal"])


@dataclass
class Document:
    """`given` and `own` are the groups that it was last stored with, by `--group` and by its front matter."""

    mark: str
    words: list
    front_matter: str
    is_broken: bool = False
    given: str = ""
    own: str = ""
    stored_at: set = field(default_factory=set)

    @property
    def text(self):
        head = f"---\ngroups: [{self.front_matter}]\n---\n" if self.front_matter else ""
        return f"{head}{self.mark} {' '.join(self.words)}\n" + "\0" * self.is_broken


class Renames(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top, self.random = Path(tempfile.mkdtemp()).resolve(), random.Random(0)
        self.kb = twofold.open(self.top / "store", embedder=WordEmbedder())
        self.kb.configure(language="en", typos="off", collapse_identical=False)
        self.documents, self.at, self.away = [], {}, []

    def teardown(self):
        for source in ("docs", "wiki"):
            self.index_and_check(source)
        self.kb.close()
        shutil.rmtree(self.top)

    @initialize()
    def start(self):
        for file, own in [("docs/a/x.md", ""), ("docs/a/c/y.md", ""), ("docs/y.md", "legal"), ("wiki/x.md", "")]:
            self.create(file, own)
        self.index_and_check("docs")
        self.index_and_check("docs/a", "hr")

    def word(self):
        return "".join(self.random.choices("bcdfghklmnprstvz", k=8))

    def save(self, file, document):
        self.at[file] = document
        (self.top / file).parent.mkdir(parents=True, exist_ok=True)
        (self.top / file).write_text(document.text)

    def pick(self, number):
        file = sorted(self.at)[number % len(self.at)]
        return file, self.at[file]

    @rule(file=files, own=st.sampled_from(["", "", "hr"]))
    def create(self, file, own):
        self.documents.append(document := Document(self.word(), [self.word() for _ in range(40)], own))
        self.save(file, document)

    @rule(number=picks, to=files)
    def move_or_swap(self, number, to):
        file, document = self.pick(number)
        (self.top / file).unlink()
        del self.at[file]
        if other := self.at.get(to):
            self.save(file, other)
        self.save(to, document)

    @rule(old=folders, new=folders)
    def rename_folder(self, old, new):
        if (self.top / old).exists() and not (self.top / new).exists() and not new.startswith(old):
            (self.top / new).parent.mkdir(parents=True, exist_ok=True)
            (self.top / old).rename(self.top / new)
            self.at = {new + f[len(old) :] if f.startswith(f"{old}/") else f: one for f, one in self.at.items()}

    @rule(number=picks)
    def take_away(self, number):
        if len(self.at) > 1:
            file, _ = self.pick(number)
            (self.top / file).unlink()
            self.away.append(self.at.pop(file))

    @rule(to=files)
    def bring_back(self, to):
        if self.away:
            self.save(to, self.away.pop())

    @rule(number=picks, change=st.sampled_from(["reword", "extend", "break or mend", "drop groups"]))
    def edit(self, number, change):
        file, document = self.pick(number)
        if change == "reword":
            document.words[self.random.randrange(12)] = self.word()
        elif change == "extend":
            document.words += [self.word() for _ in range(15)]
        elif change == "break or mend":
            document.is_broken = not document.is_broken
        else:
            document.front_matter = ""
        self.save(file, document)

    @rule(place=st.sampled_from(["docs", "docs", "wiki", *FOLDERS]), prune=st.booleans())
    def index(self, place, prune):
        self.index_and_check(place, prune=prune)

    @rule(place=folders | files, group=groups | st.just(""))
    def give_or_lift_groups(self, place, group):
        self.index_and_check(place, group)

    def index_and_check(self, place, group=None, prune=False):
        within = {file: one for file, one in self.at.items() if f"{file}/".startswith(f"{place}/")}
        with suppress(SourceError):
            self.kb.index(self.top / place, groups=group if group is None else group.split(), prune=prune, embed=False)
            for file, document in within.items():
                if group is not None:
                    document.given = ""
                if not document.front_matter and (file in document.stored_at or (file == place and group is not None)):
                    document.own = ""
        for document in self.documents:
            allowed = document.own or document.given
            for reader in {"", "hr", "legal"} - {allowed} if allowed else ():
                assert self.hits(document, reader.split()) == [], f"{reader!r} sees text that is for {allowed}"
        for file, document in within.items():
            self.note_groups(file, document)

    def hits(self, document, reader):
        return [hit.page for hit in self.kb.search(document.mark, mode="keyword", groups=reader).results]

    def note_groups(self, file, document):
        """Only once every copy is restricted, as a page that nobody restricted may have public ones."""
        stored = {tuple(self.kb.page(page, groups=ALL).groups) for page in self.hits(document, ALL)}
        if len(stored) == 1 and not document.is_broken and (names := stored.pop()):
            if document.front_matter:
                document.own = document.front_matter
                document.stored_at.add(file)
            elif not document.own:
                document.given = names[0]


Renames.TestCase.settings = settings(max_examples=25, stateful_step_count=25)
TestRenames = Renames.TestCase
