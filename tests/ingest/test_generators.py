"""Links follow the site's generator, and a built site is read as a crawl would find it."""

import pytest
from sample_sites import NAMES, SITES, cited, listed, write_site

from twofold import InvalidInput
from twofold.ingest.options import LINK_STYLES
from twofold.ingest.sources.folder.generators.finder import GENERATORS

PAGE = "# Lids\n\n## Fit & seal\n\nPress the gasket down."
HTML = "<html><title>Lids</title><main><h1>Lids</h1><h2 id='fit_1'>Fit</h2><p>Press the gasket down.</p></main></html>"


def urls(kb):
    hidden = kb.status().hidden
    return {page.partition("/")[2]: kb.page(page).url for page in kb.page_ids() if page not in hidden}


def link(kb):
    return kb.search("gasket").results[0].url


@pytest.mark.parametrize("name", NAMES)
def test_links_are_those_that_open_on_the_real_build(kb, tmp_path, name):
    kb.index(write_site(name, tmp_path / name), embed=False)
    assert listed(cited(kb)) == (SITES / f"{name}.links").read_text("utf-8")


def test_every_style_has_its_generator():
    assert tuple(GENERATORS) == LINK_STYLES


@pytest.mark.parametrize(
    ("source", "base", "expected"),
    [
        ("content/docs", None, "https://a.test/help/docs/care/lid/#fit--seal"),
        (".", "https://b.test", "https://b.test/docs/care/lid/#fit--seal"),
        ("content/docs", "https://b.test", "https://b.test/docs/care/lid/#fit--seal"),
        ("content/docs", "https://b.test/docs", "https://b.test/docs/care/lid/#fit--seal"),
        ("content/docs", "/docs/{route}", "/docs/care/lid#fit--seal"),
        ("content/docs", "https://b.test/{stem}.html", "https://b.test/Care/Lid.html#fit--seal"),
        ("content/docs", "https://g.test/o/r/blob/v1", "https://g.test/o/r/blob/v1/Care/Lid.md#fit--seal"),
    ],
)
def test_a_base_url_is_the_sites_or_the_folders(kb, write, source, base, expected):
    site = write({"hugo.toml": "baseURL = 'https://a.test/help/'", "content/docs/Care/Lid.md": PAGE})
    kb.index(site / source, base_url=base)
    assert link(kb) == expected


def test_a_new_style_or_config_is_followed_without_embedding_again(kb, write):
    site = write({"docs/lid.md": PAGE}, "repo")
    kb.index(site / "docs", base_url="https://a.test/{route}/")
    assert link(kb) == "https://a.test/lid/#fit--seal"
    write({"mkdocs.yml": "site_name: A"}, "repo")
    assert (kb.index(site / "docs").embedded, link(kb)) == (0, "https://a.test/lid/#fit-seal")
    write({"mkdocs.yml": "use_directory_urls: false"}, "repo")
    assert (kb.index(site / "docs").updated, link(kb)) == (1, "https://a.test/lid.html#fit-seal")
    kb.index(site / "docs", links="github")
    assert (kb.index(site / "docs").unchanged, link(kb)) == (1, "https://a.test/lid/#fit--seal")
    kb.index(site / "docs", links="")
    assert link(kb) == "https://a.test/lid.html#fit-seal"


def test_a_config_does_not_reach_a_folder_that_it_does_not_publish(kb, write):
    site = write({"mkdocs.yml": "site_url: https://a.test", "docs/a.md": "A.", "notes/lid.md": PAGE}, "repo")
    kb.index(site / "notes", base_url="https://b.test")
    assert link(kb) == "https://b.test/lid.md#fit--seal"


@pytest.mark.parametrize("name", ["mkdocs.yml", "hugo.toml", "_config.yml", "docusaurus.config.ts", "conf.py"])
@pytest.mark.parametrize("config", ["[{'" * 3000, "- 1", b"\xff\xfe\0", "docs_dir: [1]\ncollections: 3\ndefaults: x"])
def test_a_broken_config_stops_nothing(kb, write, name, config):
    assert kb.index(write({name: config, "docs/lid.md": PAGE}), embed=False).added == 1


def test_without_a_generator_the_common_conventions_hold(kb, write):
    front = {"a/slug.md": "slug: /top", "a/near.md": "slug: by", "a/Id.md": "id: named", "p.md": "permalink: /q/"}
    files = {name: f"---\n{line}\n---\nText." for name, line in front.items()}
    files |= dict.fromkeys(["a/_index.md", "_posts/b.md", "01-c.md", "_includes/d.md"], PAGE)
    files["_part.md"] = "## Before you start\n\nUnplug the kettle."
    report = kb.index(write(files), base_url="/{route}/")
    assert sorted(urls(kb).values()) == ["/01-c/", "/_posts/b/", "/a/", "/a/by/", "/a/named/", "/q/", "/top/"]
    assert sorted(report.hidden) == ["docs/_includes/d.md", "docs/_part.md"]
    kb.configure(keep_pages=["docs/_part.md"])
    assert "_part.md" in urls(kb)


def test_an_unknown_style_is_refused(kb, write):
    with pytest.raises(InvalidInput, match="mkdocs"):
        kb.index(write({"a.md": PAGE}), links="gatsby")


def test_a_build_gives_its_pages_and_nothing_else(kb, write):
    files = dict.fromkeys(["index.html", "care/index.html", "lid.html", "404.html", "_static/a.html"], HTML)
    files |= dict.fromkeys(["sitemap.xml", "_sources/lid.rst.txt", "robots.txt", "assets/a.js.LICENSE.txt"], "Text.")
    files["rows.json"] = '[{"title": "Lids", "body": "Press."}]'
    files["old/index.html"] = '<meta http-equiv="refresh" content="0; url=../care/"><p>This has gone to the lids.</p>'
    repo = write({f"site/{name}": text for name, text in files.items()} | {".git/HEAD": "", ".gitignore": "*.html"})
    report = kb.index(repo / "site", base_url="https://a.test")
    root = "https://a.test/"
    assert urls(kb) == {"care/index.html": f"{root}care/", "index.html": root, "lid.html": f"{root}lid.html"}
    assert (sorted(report.hidden), report.skipped, report.unread) == (["site/404.html", "site/old/index.html"], {}, {})
    assert link(kb).endswith("#fit_1")


def test_a_build_beside_its_sources_is_left_out(kb, write):
    kb.index(write({"mkdocs.yml": "site_name: A", "docs/index.md": PAGE, "site/index.html": HTML}))
    assert kb.page_ids() == ["docs/docs/index.md"]


def test_a_language_within_a_build_is_no_build_of_its_own(kb, write):
    files = {"index.html": HTML, "sitemap.xml": "", "fr/index.html": HTML, "fr/sitemap.xml": ""}
    kb.index(write(files), base_url="/")
    assert urls(kb) == {"fr/index.html": "/fr/", "index.html": "/"}


def test_markdown_among_built_pages_is_read_unless_it_repeats_one(kb, write):
    files = {"index.html": HTML, "sitemap.xml": "", "index.md": PAGE, "guide/lid.md": PAGE}
    kb.index(write(files), base_url="/{route}/")
    assert urls(kb) == {"guide/lid.md": "/guide/lid/", "index.html": "/"}


def test_the_data_files_of_a_site_are_no_exports(kb, write):
    files = dict.fromkeys(["package.json", "versions.json", "docs/_category_.json", "i18n/fr/code.json"], "{}")
    report = kb.index(write(files | {"docusaurus.config.js": "", "docs/lid.md": PAGE}))
    assert (report.added, report.skipped) == (1, {})


def test_includes_are_counted_and_the_report_points_to_the_build(kb, write):
    report = kb.index(write({"a.md": PAGE + "\n\n{% include a.html %}", "b.md": PAGE + '\n\n--8<-- "b.txt"'}))
    assert report.includes == 2
    assert "build the site" in report.warnings["docs"]


def test_a_folder_that_is_only_named_like_a_build_keeps_its_other_files(kb, write):
    kb.index(write({"index.html": HTML, "a.md": PAGE, "faq.json": '[{"id": 1, "body": "Press."}]'}, "site"))
    assert len(kb.page_ids()) == 3


@pytest.mark.parametrize(
    ("config", "page", "template"),
    [
        ("hugo.toml", "content/lid.md", "archetypes/default.md"),
        ("hugo.toml", "content/themes/lid.md", "themes/plain/exampleSite/content/lid.md"),
        ("hugo.toml", "content/lid.md", "layouts/_default/single.html"),
        ("mkdocs.yml", "docs/overrides/lid.md", "overrides/main.html"),
        ("conf.py", "lid.md", "_templates/page.html"),
        ("docusaurus.config.js", "docs/lid.md", "src/components/Card/README.md"),
    ],
)
def test_templates_and_themes_are_no_pages(kb, write, config, page, template):
    kb.index(write({config: "project = 'A'" * (config == "conf.py"), page: PAGE, template: HTML}), embed=False)
    assert list(urls(kb)) == [page]


def test_a_theme_is_read_if_it_is_asked_for_or_holds_the_pages(kb, write):
    site = write({"hugo.toml": "contentDir = 'themes/a/pages'", "themes/a/pages/lid.md": PAGE, "themes/b/b.md": PAGE})
    assert kb.index(site, embed=False).added == 1
    assert kb.index(site / "themes/b", embed=False).added == 1


@pytest.mark.parametrize(("config", "text"), [("mkdocs.yml", "a: b\nkey: [hush"), ("hugo.toml", "a = 1\nkey = hush")])
def test_a_config_that_cannot_be_parsed_is_named(kb, write, config, text):
    site = write({config: text, "docs/lid.md": PAGE})
    for _ in range(2):
        [warning] = kb.index(site, embed=False).warnings.values()
        assert config in warning
        assert "line 2" in warning
        assert "hush" not in warning
    write({config: ""})
    assert not kb.index(site, embed=False, base_url="https://a.test/").warnings


@pytest.mark.parametrize(
    ("permalink", "route"),
    [("sync/share", "/sync/share"), ("share/", "/share"), ("share", "/a/share"), ("./b/share", "/a/b/share")],
)
def test_a_permalink_with_a_path_is_the_whole_route(kb, write, permalink, route):
    kb.index(write({"a/lid.md": f"---\npermalink: {permalink}\n---\n{PAGE}"}), base_url="/{route}", embed=False)
    assert urls(kb) == {"a/lid.md": route}


@pytest.mark.parametrize(
    ("style", "route"),
    [
        ("ordinal", "how%20to/2021/002/news.html"),
        ("weekdate", "how%20to/2021/W53/Sat/news.html"),
        ("/:slugified_categories/:short_year/:i_month/:i_day/:hour:minute/", "how-to/21/1/2/0905/"),
        ("/:w_year/:w_day/:long_day/:short_month/:long_month/", "2020/6/Saturday/Jan/January/"),
    ],
)
def test_jekylls_permalink_styles_and_placeholders(kb, write, style, route):
    post = f"---\ndate: 2021-01-02 09:05:00\ncategories: [How To]\n---\n{PAGE}"
    config = f"url: https://a.test\npermalink: {style}"
    kb.index(write({"_config.yml": config, "_posts/2021-01-02-news.md": post}), embed=False)
    assert list(urls(kb).values()) == [f"https://a.test/{route}"]


def test_a_sites_tooling_is_no_page(kb, write):
    tooling = ["robots.txt", "llms-full.txt", "vendor/bundle/gems/theme/README.md", "vendor/gems/x/LICENSE.txt"]
    configs = dict.fromkeys(["_config.yml", "vendor/bundle/gems/theme/_config.yml"], "title: Help")
    kb.index(write(configs | dict.fromkeys([*tooling, "vendor/terms.md"], PAGE)), embed=False)
    assert kb.page_ids() == ["docs/vendor/terms.md"]


def test_an_embedded_picture_is_no_missing_include(kb, write):
    embeds = "![[a.png#small]]\n\n![[b.PDF#page=3]]\n\n![[c.jpg |100]]\n\n![[Note#Saving as .png]]"
    assert kb.index(write({"lid.md": f"{PAGE}\n\n{embeds}"}), embed=False).includes == 1


@pytest.mark.parametrize(
    ("name", "config", "options", "generator"),
    [
        ("astro.config.mjs", "import starlight from '@astrojs/starlight'", {}, "Starlight"),
        ("docs.json", '{"navigation": {}}', {}, "Mintlify"),
        ("book.toml", "[book]", {}, "mdBook"),
        ("config.toml", "base_url = 'https://a.test'", {}, "Zola"),
        ("docs.json", '{"version": 1}', {}, None),
        ("book.toml", "[book]", {"links": "github"}, None),
        ("book.toml", "[book]", {"base_url": "https://a.test/{path}"}, None),
    ],
)
def test_another_generators_config_gives_a_warning(kb, write, name, config, options, generator):
    site = write({name: config, "content/lid.md": PAGE})
    warnings = str(kb.index(site / "content", embed=False, **options).warnings)
    assert (f"{name} is the config of {generator}" in warnings) if generator else ("links may be" not in warnings)


def test_another_generators_build_needs_no_more_than_its_address(kb, write):
    kb.index(write({"astro.config.mjs": "", "dist/index.html": HTML}) / "dist", base_url="https://a.test")
    assert urls(kb) == {"index.html": "https://a.test/"}


@pytest.mark.parametrize(
    ("name", "config", "is_known"),
    [
        ("conf.py", "project = 'A'\nexclude_patterns = private_pages()", False),
        ("conf.py", "project = 'A'\nexclude_patterns = ['a']\nexclude_patterns += glob('hr/*')", False),
        ("conf.py", "project = 'A'\nif live:\n    exclude_patterns = private_pages()", False),
        ("conf.py", "project = 'A'\nif live:\n    exclude_patterns = ['a']", True),
        ("conf.py", "project = 'A'\nexclude_patterns = []\nfor a in hr:\n    exclude_patterns.append(a)", False),
        ("conf.py", "project = 'A'\nexclude_patterns = []\nexclude_patterns.insert(0, 'hr')", False),
        ("conf.py", "project = 'A'\ndef setup(app):\n    app.config.exclude_patterns.append('hr')", False),
        ("conf.py", "project = 'A'\nfrom base import exclude_patterns", False),
        ("conf.py", "from base import *\nproject = 'A'", False),
        ("conf.py", "from base import *\nproject = 'A'\nexclude_patterns = ['a']", True),
        ("conf.py", "import os\nproject = 'A'\ndef setup(app):\n    app.add_css_file('a.css')", True),
        ("conf.py", "project = 'A'\nexec(open('base.py').read())", False),
        ("conf.py", "project = 'A'\nabout = {}\nexec(open('version.py').read(), about)", True),
        ("mkdocs.yml", "exclude_docs: !ENV HIDDEN", False),
        ("mkdocs.yml", "plugins: [{exclude: {glob: [!ENV [HIDDEN, a]]}}]", False),
        ("mkdocs.yml", "site_name: !ENV NAME\ndocs_dir: !ENV [DOCS, docs]", True),
        (".vitepress/config.js", "export default {...shared, title: 'A'}", False),
        (".vitepress/config.js", "export default {transformHead(page) { page.head.push(...tags) }}", True),
        (".vitepress/config.js", "export default {...shared, srcExclude: ['a']}", True),
        (".vitepress/config.js", "import {srcExclude} from './a'; export default {srcExclude}", False),
        (".vitepress/config.js", "const srcExclude = ['a']; export default {srcExclude}", True),
        (".vitepress/config.js", "const own = {}; own.srcExclude = ['a']; export default own", False),
        (".vitepress/config.js", "const a = {srcExclude: ['a']}; export default {extends: a, srcExclude: []}", False),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {exclude}}]]}", False),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {...shared}}]]}", False),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {...(a && {exclude: []})}}]]}", False),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {...(a && {editUrl: b})}}]]}", True),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {}, theme: {...shared}}]]}", True),
        (".vitepress/config.js", "export default {srcExclude: privatePages()}", False),
        (".vitepress/config.js", "export default {srcExclude: live ? ['a'] : hidden}", False),
        (".vitepress/config.js", "export default {srcExclude: live ? ['a'] : []}", True),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {exclude: [...hidden]}}]]}", False),
        ("docusaurus.config.js", "export default {presets: [['classic', {docs: {}, blog: {exclude: old}}]]}", True),
    ],
)
def test_pages_are_withheld_if_their_config_computes_which_to_leave_out(kb, write, name, config, is_known):
    site = write({name: config, "docs/lid.md": PAGE})
    report = kb.index(site, embed=False)
    assert (bool(kb.page("docs/docs/lid.md")), "computes or imports" in str(report.skipped)) == (is_known, not is_known)
    kb.index(site, groups="staff", embed=False)
    assert kb.page("docs/docs/lid.md", groups=["staff"])
