"""A site's config and its sections decide which pages are published, and who may read them.

The sites named *-publication in sites/ hold the cases that were checked against the real generators.
"""

from datetime import UTC, datetime, timedelta

import pytest

from twofold.ingest.options import Columns
from twofold.ingest.readers import read_pages
from twofold.ingest.sources.folder.publishing import layout, publish
from twofold.ingest.sources.folder.source import GroupRules, Source

BODY = "Press the gasket down.\n"
HUGO = "baseURL = 'https://a.test/'\n"
STAFF_SECTION = "---\ncascade:\n  groups: [staff]\n---\nWho we are.\n"
STAFF_DEFAULTS = "defaults:\n- scope: {path: team}\n  values: {groups: [staff]}\n"


def front(fields):
    return f"---\n{fields}\n---\n{BODY}"


def docusaurus(options):
    return {"docusaurus.config.js": f"export default {{presets: [['classic', {{{options}}}]]}};"}


def source_of(root, links=""):
    return Source(root.name, root, root, GroupRules({}), links=links)


@pytest.fixture
def published(write):
    """Writes a site, and gives what it makes of one file."""

    def publish_file(files, name, root=".", links=""):
        site = write({name: BODY} | files, "site")
        path = site / name
        [page] = read_pages(name, path.read_bytes(), path.suffix, Columns()).pages
        return publish(source_of(site / root, links), path, path.read_bytes(), page)

    return publish_file


def hits(kb, groups=()):
    return sorted(hit.page.rpartition("/")[2] for hit in kb.search("gasket", mode="keyword", groups=groups).results)


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({"mkdocs.yml": "exclude_docs: |\n  notes/"}, "docs/notes/a.md", "exclude_docs"),
        ({"mkdocs.yml": "exclude_docs: |\n  notes/"}, "docs/notes/a.txt", "exclude_docs"),
        ({"mkdocs.yml": "draft_docs: [a.md]"}, "docs/a.md", "draft_docs"),
        ({"mkdocs.yml": "INHERIT: base.yml", "base.yml": "exclude_docs: a.md"}, "docs/a.md", "exclude_docs"),
        (
            {"mkdocs.yml": "INHERIT: b/one.yml", "b/one.yml": "INHERIT: two.yml", "b/two.yml": "exclude_docs: a.md"},
            "docs/a.md",
            "exclude_docs",
        ),
        (
            {"mkdocs.yml": "INHERIT: base.yml\nplugins: {search: {}}", "base.yml": "plugins: {exclude: {glob: a.md}}"},
            "docs/a.md",
            "exclude plugin",
        ),
        (
            {"mkdocs.yml": "INHERIT: !ENV [BASE, base.yml]", "base.yml": "INHERIT: mkdocs.yml\ndraft_docs: a.md"},
            "docs/a.md",
            "draft_docs",
        ),
        ({"mkdocs.yml": "plugins:\n- exclude:\n    glob: ['notes/*']"}, "docs/notes/b/a.md", "exclude plugin"),
        ({"mkdocs.yml": "plugins: [{exclude: {glob: b.md}}, {exclude: {glob: a.md}}]"}, "docs/a.md", "exclude plugin"),
        ({"mkdocs.yml": "plugins: [{group: {plugins: [{exclude: {glob: a.md}}]}}]"}, "docs/a.md", "exclude plugin"),
        ({"mkdocs.yml": "plugins: {exclude: {enabled: !ENV [CI, false], glob: a.md}}"}, "docs/a.md", "exclude plugin"),
        ({"mkdocs.yml": "docs_dir: !ENV [DOCS, src]\nexclude_docs: a.md"}, "src/a.md", "exclude_docs"),
        ({"mkdocs.yml": "INHERIT: base.conf", "base.conf": "exclude_docs: a.md"}, "docs/a.md", "exclude_docs"),
        (
            {"hugo.toml": "ignoreFiles = []", "config/_default/hugo.toml": "ignoreFiles = ['a.md']"},
            "content/a.md",
            "ignoreFiles",
        ),
        ({"hugo.toml": "", "config/_default/languages.fr.toml": "disabled = true"}, "content/a.fr.md", "disabled"),
        ({"hugo.toml": "[[module.mounts]]\nsource = 'docs'\ntarget = 'content'"}, "content/a.md", "mounting"),
        ({"_config.yml": "exclude: b.md, a.md"}, "a.md", "exclude"),
        ({"mkdocs.yml": "site_name: A", "docs/index.md": BODY}, "docs/README.md", "README"),
        ({"hugo.toml": "ignoreFiles = ['notes/']"}, "content/notes/a.md", "ignoreFiles"),
        ({"hugo.toml": "", "config/production/hugo.toml": "ignoreFiles = ['a.md']"}, "content/a.md", "ignoreFiles"),
        ({"hugo.toml": "", "config/_default/cascade.yaml": "- draft: true"}, "content/a.md", "draft: true"),
        ({"hugo.toml": "", "content/_index.md": '{"cascade": {"draft": true}}\n'}, "content/a.md", "_index.md"),
        ({"hugo.toml": "", "content/a.md": front("headless: true")}, "content/a.md", "headless"),
        ({"hugo.toml": "", "content/a.md": front("_build: {render: false}")}, "content/a.md", "build.render"),
        ({"hugo.toml": "", "content/a.md": "+++\nexpiryDate = 2001-01-01\n+++\nA."}, "content/a.md", "expirydate"),
        ({"hugo.toml": "[frontmatter]\ndate = [':filename']"}, "content/2999-01-01-a.md", "file name"),
        ({"hugo.toml": "", "content/b/index.md": front("draft: true")}, "content/b/a.txt", "b/index.md"),
        ({"b/_index.md": front("cascade: {draft: true}")}, "b/a.md", "b/_index.md"),
        ({"_config.yml": "defaults:\n- values: {published: false}"}, "a.md", "defaults"),
        ({"_config.yml": "x: &x {published: no}\ndefaults:\n- values: {<<: *x}"}, "a.md", "defaults"),
        ({"_config.yml": ""}, "_posts/2999-01-01-a.md", "2999-01-01"),
        ({"_config.yml": ""}, "_drafts/a.md", "_drafts"),
        ({"_config.yml": ""}, "_notes/a.md", "include"),
        ({"_config.yml": "exclude: [x]", "x/a.csv": "title,body\nLids,Press."}, "x/a.csv", "exclude"),
        *(
            ({"docusaurus.config.ts": f"{constant};\nconst config: Config = {{{use}}};"}, "docs/a.md", "exclude")
            for constant, use in [
                ("const docs = {exclude: ['a.md']}", "presets: [['classic', {docs}]]"),
                ("const own: Options = {docs: {exclude: ['a.md']}}", "presets: [['classic', own]]"),
                ("const own = {exclude: ['a.md']}", "plugins: [['@docusaurus/plugin-content-docs', own]]"),
                ("const own = {exclude: ['a.md']}", "presets: [['classic', {docs: {...own, path: 'docs'}}]]"),
                ("const own: string[] = ['a.md']", "presets: [['classic', {docs: {exclude: own}}]]"),
            ]
        ),
        ({"hugo.toml": "", "content/a.md": '{\n"draft": true\n}\nA.'}, "content/a.md", "draft"),
        ({"hugo.toml": "", "content/a.md": '{"publishDate": "2999-01-01"}\nA.'}, "content/a.md", "2999"),
        (docusaurus("docs: false"), "docs/a.md", "docs: false"),
        (docusaurus("docs: {exclude: ['_notes/**']}"), "docs/_notes/a.md", "docs.exclude"),
        (docusaurus("blog: {include: ['*.mdx']}"), "blog/a.md", "blog.include"),
        (docusaurus("docs: {includeCurrentVersion: false}"), "docs/a.md", "includeCurrentVersion"),
        (docusaurus("docs: {disableVersioning: true}"), "versioned_docs/version-1/a.md", "disableVersioning"),
        (
            docusaurus("docs: {exclude: ['a.md']}"),
            "i18n/fr/docusaurus-plugin-content-docs/current/a.md",
            "docs.exclude",
        ),
        ({"conf.py": "project = 'A'\nexclude_patterns = ['notes']"}, "notes/a.md", "exclude_patterns"),
        ({".vitepress/config.ts": "export default {srcExclude: ['a.md']}"}, "a.md", "srcExclude"),
    ],
)
def test_a_page_that_its_site_never_publishes_is_unpublished(published, files, name, cause):
    state, reason = published(files, name).standing
    assert state == "unpublished"
    assert cause in reason


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (docusaurus(""), "docs/_note.md"),
        ({"hugo.toml": "", "content/b/index.md": BODY}, "content/b/a.md"),
        ({"_config.yml": ""}, "_includes/a.md"),
        ({"_config.yml": "collections: [quotes]"}, "_quotes/a.md"),
        ({"mkdocs.yml": ""}, "docs/_snippets/a.md"),
        ({}, "_note.md"),
        ({"_setup.md": "## Before you start\n\nUnplug it."}, "_setup.md"),
    ],
)
def test_text_that_is_shown_within_other_pages_is_unlisted(published, files, name):
    assert published(files, name).standing.state == "unlisted"


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"_alloca.md": "# Stack memory\n\nIt grows."}, "_alloca.md"),
        ({"_alloca.md": front("title: Stack memory")}, "_alloca.md"),
        ({"__main__.md": "## `__main__`\n\nIt runs."}, "__main__.md"),
        ({"a.md": front("date: 2999-01-01")}, "a.md"),
        ({"index.md": front("draft: [")}, "a.md"),
        ({"hugo.toml": "buildFuture = true", "content/a.md": front("date: 2999-01-01")}, "content/a.md"),
        ({"hugo.toml": "buildExpired = true", "content/a.md": front("expiryDate: 2001-01-01")}, "content/a.md"),
        ({"hugo.toml": "", "content/a.md": front("expiryDate: 0001-01-01")}, "content/a.md"),
        ({"hugo.toml": "", "content/_index.md": front("draft: [")}, "content/a.md"),
        ({"hugo.toml": "", "content/_index.md": "```yaml\ncascade:\n  draft: true\n```"}, "content/a.md"),
        ({"hugo.toml": "title = "}, "content/a.md"),
        ({"mkdocs.yml": "plugins: {exclude: {enabled: false, glob: a.md}}"}, "docs/a.md"),
        ({"_config.yml": "future: true"}, "_posts/2999-01-01-a.md"),
        ({"_config.yml": STAFF_DEFAULTS}, "teamwork.md"),
        ({"_config.yml": "", "_data/a.csv": "title,body\nLids,Press."}, "_data/a.csv"),
        (docusaurus("docs: {onlyIncludeVersions: quick ? ['1'] : undefined}"), "docs/a.md"),
        (docusaurus("docs: {onlyIncludeVersions: ['1', ...versions.slice(0, 2)]}"), "docs/a.md"),
        (docusaurus("docs: false, extra: makePlugin('content-docs')"), "docs/a.md"),
    ],
)
def test_an_ordinary_page_is_listed_and_public(published, files, name):
    result = published(files, name)
    assert (result.standing.state, list(result.page.groups)) == ("listed", [])


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"hugo.toml": "", "content/team/_index.md": STAFF_SECTION}, "content/team/_index.md"),
        ({"hugo.toml": "", "content/team/_index.md": STAFF_SECTION}, "content/team/a/b.txt"),
        ({"hugo.toml": "[languages.en]\n[languages.fr]", "content/_index.md": STAFF_SECTION}, "content/a.fr.md"),
        ({"hugo.toml": "[[cascade]]\nparams.groups = ['staff']\ntarget.path = '/team/**'"}, "content/team/a.md"),
        ({"hugo.toml": "", "content/b/index.md": front("groups: [staff]")}, "content/b/a.txt"),
        ({"team/_index.md": STAFF_SECTION}, "team/a.md"),
        ({"_config.yml": STAFF_DEFAULTS}, "team/a.md"),
        ({"_config.yml": STAFF_DEFAULTS + "- scope: {path: ''}\n  values: {groups: []}"}, "team/a.md"),
        ({"_config.yml": STAFF_DEFAULTS, "team/a.csv": "title,body\nLids,Press."}, "team/a.csv"),
        ({"mkdocs.yml": "plugins: [meta]", "docs/team/.meta.yml": "groups: [staff]"}, "docs/team/a/b.md"),
    ],
)
@pytest.mark.parametrize("links", ["", "github"])
def test_a_page_inherits_groups(published, files, name, links):
    result = published(files, name, links=links)
    assert (result.standing.state, list(result.page.groups)) == ("listed", ["staff"])
    assert "staff" not in str(result.page.metadata)


def test_an_excluded_page_keeps_its_inherited_groups(published):
    result = published({"hugo.toml": "ignoreFiles = ['a.md$']", "content/_index.md": STAFF_SECTION}, "content/a.md")
    assert (result.standing.state, list(result.page.groups)) == ("unpublished", ["staff"])


def test_the_nearest_groups_win(kb, write):
    files = {
        "_index.md": STAFF_SECTION,
        "staff.md": "Each gasket costs us a penny.",
        "own.md": "---\ngroups: [legal]\n---\nA rival has patented that gasket.",
        "open/_index.md": "---\ncascade: {groups: []}\n---\nFor all.",
        "open/public.md": BODY,
    }
    kb.index(write({"hugo.toml": HUGO} | {f"content/{name}": text for name, text in files.items()}))
    assert hits(kb) == ["public.md"]
    assert hits(kb, ["staff"]) == ["public.md", "staff.md"]
    assert hits(kb, ["legal"]) == ["own.md", "public.md"]


@pytest.mark.parametrize("source", ["content/a/b/c/d/e/f", "content/a/b/c/d/e/f/lid.md"])
@pytest.mark.parametrize("config", [{"hugo.toml": HUGO}, {}])
def test_a_part_of_a_site_follows_the_sections_above_it(kb, write, source, config):
    kb.index(write(config | {"content/a/_index.md": STAFF_SECTION, "content/a/b/c/d/e/f/lid.md": BODY}) / source)
    assert (hits(kb), hits(kb, ["staff"])) == ([], ["lid.md"])


@pytest.mark.parametrize(
    ("file", "settings"),
    [("content/_index.md", STAFF_SECTION), ("config/_default/cascade.toml", "groups = ['staff']")],
)
def test_a_new_cascade_reaches_pages_that_did_not_change(kb, write, file, settings):
    site = write({"hugo.toml": HUGO, "content/lid.md": BODY})
    kb.index(site / "content")
    assert hits(kb) == ["lid.md"]
    write({file: settings})
    kb.index(site / "content")
    assert (hits(kb), hits(kb, ["staff"])) == ([], ["lid.md"])


def test_the_text_of_a_section_does_not_shape_its_pages(write):
    site = write({"hugo.toml": HUGO, "content/_index.md": STAFF_SECTION, "content/lid.md": BODY})
    before = layout(source_of(site), site / "content/lid.md")
    write({"content/_index.md": STAFF_SECTION + "And what we do."})
    assert layout(source_of(site), site / "content/lid.md") == before


@pytest.mark.parametrize(
    ("files", "name", "named"),
    [
        ({"hugo.toml": "", "content/b/_index.md": front("cascade:\n  groups: [a")}, "content/b/a.md", "b/_index.md"),
        ({"hugo.toml": "", "content/b/_index.md": front("cascade:\n  draft: [")}, "content/b/a.md", "b/_index.md"),
        ({"hugo.toml": "", "content/b/_index.md": front("cascade:\ngroups: [a]")}, "content/b/a.md", "b/_index.md"),
        ({"hugo.toml": "", "content/b/_index.md": front("cascade:\n  groups: #a")}, "content/b/a.md", "b/_index.md"),
        ({"hugo.toml": "", "content/_index.md": front("cascade:\n\texpiryDate: [")}, "content/a.md", "_index.md"),
        ({"_index.md": front("cascade: {expiryDate: 2001-01-01}\ncascade: {a: b}")}, "a.md", "_index.md"),
        ({"hugo.toml": "", "content/b/index.md": front("groups: [a")}, "content/b/a.txt", "b/index.md"),
        ({"config.toml": HUGO + "contentDir = 'b'\n[cascade]\ngroups = [a"}, "b/a.md", "config.toml"),
        ({"_config.yml": STAFF_DEFAULTS + "title: a: b"}, "team/a.md", "_config.yml"),
        ({"_config.yml": "defaults:\n- values:\n  groups: [a]"}, "a.md", "_config.yml"),
        ({"mkdocs.yml": "", "docs/_index.md": STAFF_SECTION}, "docs/_index.md", "cascade"),
        ({"hugo.toml": "", "content/b/index.md": STAFF_SECTION}, "content/b/index.md", "cascade"),
        ({"mkdocs.yml": "exclude_docs: a.md\nnav: ["}, "docs/a.md", "mkdocs.yml"),
        ({"conf.py": "project = 'A\nexclude_patterns = ['a.md']"}, "a.md", "conf.py"),
        ({"hugo.toml": "", "content/a.md": front("cascade: {groups: [a]}")}, "content/a.md", "cascade"),
    ],
)
def test_settings_that_may_restrict_a_page_but_cannot_be_read_withhold_it(published, files, name, named):
    state, reason = published(files, name).standing
    assert state == "withheld"
    assert named in reason


def test_inherited_fields_are_those_that_the_page_does_not_set(published):
    config = "defaults:\n- values: {noindex: true, Private: true, group: staff}"
    result = published({"_config.yml": config, "a.md": front("private: false")}, "a.md")
    assert result.inherited_fields == {"noindex": "true", "group": "staff"}
    assert result.page.metadata == {"private": False, "group": "staff"}


@pytest.mark.parametrize(
    ("key", "hours", "state", "depends_on_date"),
    [
        ("publishDate", 2, "unpublished", True),
        ("publishDate", -2, "listed", False),
        ("expiryDate", 2, "listed", True),
        ("expiryDate", -2, "unpublished", False),
    ],
)
def test_a_date_that_is_still_to_come_is_watched(published, key, hours, state, depends_on_date):
    # Tokyo is nine hours ahead of UTC.
    local = datetime.now(UTC) + timedelta(hours=9 + hours)
    files = {"hugo.toml": "timeZone = 'Asia/Tokyo'", "content/a.md": front(f"{key}: {local:%Y-%m-%dT%H:%M:%S}")}
    result = published(files, "content/a.md")
    assert (result.standing.state, result.depends_on_date) == (state, depends_on_date)


def test_groups_hold_when_an_inherited_config_turns_on_the_meta_plugin(kb, write):
    files = {"mkdocs.yml": "INHERIT: base.yml\nplugins: {search: {}}", "base.yml": "plugins: {meta: {}}"}
    kb.index(write(files | {"docs/hr/.meta.yml": "groups: [hr]", "docs/hr/a.md": BODY}, "site") / "docs")
    assert (hits(kb), hits(kb, ["hr"])) == ([], ["a.md"])


def test_a_site_is_withheld_while_the_config_that_it_inherits_from_is_missing(kb, write):
    docs = write({"mkdocs.yml": "INHERIT: shared/base.yml", "docs/a.md": BODY, "docs/b.md": BODY}, "site") / "docs"
    kb.index(docs)
    assert hits(kb) == []
    assert "inherits from shared/base.yml, which is missing" in kb.status().hidden["docs/a.md"]
    write({"shared/base.yml": "exclude_docs: b.md"}, "site")
    kb.index(docs)
    assert hits(kb) == ["a.md"]


@pytest.mark.parametrize(
    ("files", "options", "is_warned"),
    [
        ({"mkdocs.yml": "site_name: A"}, {}, True),
        ({"mkdocs.yml": "site_url: https://a.test/"}, {}, False),
        ({"mkdocs.yml": "site_name: A"}, {"base_url": "https://a.test/"}, False),
        ({}, {}, False),
    ],
)
def test_a_config_without_an_address_is_pointed_out_when_its_pages_are_read(kb, write, files, options, is_warned):
    docs = write(files | {"docs/a.md": BODY}, "site") / "docs"
    assert ("mkdocs.yml does not give the site's address" in str(kb.index(docs, **options).warnings)) == is_warned
    assert not kb.index(docs).warnings


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({"mkdocs.yml": "INHERIT: shared/base.yml"}, "content/a.md", "which is missing"),
        ({"mkdocs.yml": "INHERIT: !ENV BASE"}, "docs/a.md", "environment variable"),
        ({"mkdocs.yml": "INHERIT: base.yml\nsite_name: A: b", "base.yml": "exclude_docs: a.md"}, "docs/a.md", "line 2"),
        ({"mkdocs.yml": "plugins: [meta]\nsite_name: A: b"}, "docs/a.md", "line 2"),
        ({"mkdocs.yml": "plugins: [monorepo, meta]", "team/mkdocs.yml": "site_name: B"}, "team/docs/a.md", "monorepo"),
    ],
)
def test_a_page_is_withheld_if_settings_that_cannot_be_followed_may_cover_it(kb, write, files, name, cause):
    kb.index(write(files | {name: BODY}, "site"), embed=False)
    assert hits(kb) == []
    assert cause in kb.status().hidden[f"site/{name}"]


def test_a_monorepo_without_rules_withholds_nothing(kb, write):
    kb.index(write({"mkdocs.yml": "plugins: [monorepo]", "b/mkdocs.yml": "site_name: B", "b/docs/a.md": BODY}, "site"))
    assert hits(kb) == ["a.md"]
