import pytest

PAY = "Directors get a bonus of nine percent, which the board reviews every spring after the audit."


@pytest.fixture
def company(site, crawl):
    site.page("/", "The company makes rockets.", "hr/")
    site.page("/hr/", "All on people.", "pay")
    site.page("/hr/pay", PAY)
    crawl("/hr/", name="hr", groups=["hr"])
    crawl("/", name="all")
    return site


def test_a_moved_parent_takes_the_groups_of_its_section_along(kb, company, elsewhere, found):
    elsewhere.routes = company.routes
    kb.index(elsewhere.url, name="all", moved=True, rate=5000)
    assert (found("bonus"), found("rockets")) == ([], ["all/"])
    assert kb.page("all/hr/pay", groups=["hr"]).url == elsewhere.url + "/hr/pay"
    kb.index(company.url + "/hr/", groups=[], rate=5000)
    assert kb.page("all/hr/pay")


def test_a_moved_section_leaves_no_open_copy_behind(kb, company, elsewhere, crawl, found):
    elsewhere.routes = company.routes
    kb.index(elsewhere.url + "/hr/", name="hr", moved=True, rate=5000)
    crawl("/", name="all")
    assert not found("bonus")


def test_a_section_that_moves_out_of_a_restricted_parent_keeps_its_groups(kb, docs, elsewhere, crawl, found):
    docs.page("/", "The company makes rockets.")
    crawl("/", name="all", groups=["staff"])
    crawl()
    elsewhere.routes = docs.routes
    kb.index(elsewhere.url + "/docs/", name="s", moved=True, rate=5000)
    assert not found("month")
    kb.index(elsewhere.url + "/docs/", name="s", groups=[], rate=5000)
    assert found("month") == ["s/a"]


@pytest.mark.parametrize("order", [["all"], ["hr", "all"]])
@pytest.mark.parametrize(
    ("old", "text"),
    [
        ((404, {}, ""), PAY),
        ((410, {}, ""), f"{PAY} Managers get less."),
        ((301, {"Location": "/rewards"}, ""), "The bonus was rewritten from top to bottom."),
    ],
)
def test_groups_follow_a_page_out_of_its_section_until_lifted(kb, company, crawl, found, old, text, order):
    company.page("/", "The company makes rockets.", "news", "rewards")
    company.page("/news", "The launch is in spring.")
    company.page("/rewards", text)
    company.routes["/hr/pay"] = old
    for name in order:
        report = crawl("/hr/" if name == "hr" else "/", name=name)
    assert "--public" in report.warnings["all/rewards"]
    crawl("/", name="all")
    assert (found("bonus"), found("launch")) == ([], ["all/news"])
    assert kb.page("all/rewards", groups=["hr"]).groups == ["hr"]
    assert found("bonus", groups=["hr"])  # It may be one hit with its old copy.
    for options in ({"groups": []}, {}):
        crawl("/", name="all", **options)
        assert found("bonus") == ["all/rewards"]


def test_a_twin_of_a_restricted_site_is_withheld_until_it_is_called_public(kb, company, elsewhere, found):
    elsewhere.routes = company.routes
    report = kb.index(elsewhere.url + "/hr/", name="twin", rate=5000)
    assert (found("bonus"), report.states["twin/pay"]) == ([], "withheld")
    for options in ({"groups": []}, {}):
        kb.index(elsewhere.url + "/hr/", name="twin", rate=5000, **options)
        assert found("bonus") == ["twin/pay"]


def test_restricted_text_that_moves_from_a_file_to_a_site_keeps_its_groups(kb, docs, write, crawl, found):
    folder = write({"pay.md": f"---\ngroups: [hr]\n---\n{PAY}", "open.md": "A kettle."})
    kb.index(folder)
    crawl()
    (folder / "pay.md").unlink()
    docs.page("/docs/a", PAY)
    kb.sync()
    assert (found("bonus"), found("bonus", groups=["hr"])) == ([], ["s/a"])


def test_text_that_moves_to_a_site_of_another_group_reaches_neither(kb, company, elsewhere, crawl, found):
    elsewhere.page("/", "All on the board.", "pay")
    options = {"name": "board", "groups": ["board"], "rate": 5000}
    kb.index(elsewhere.url, **options)
    elsewhere.routes["/pay"] = company.routes.pop("/hr/pay")
    kb.sync()
    assert not found("bonus", groups=["hr", "board"])
    kb.index(elsewhere.url, **options)
    assert (found("bonus", groups=["hr"]), found("bonus", groups=["board"])) == ([], ["board/pay"])


def test_a_redirect_to_a_public_page_does_not_restrict_it(company, crawl, found):
    company.page("/", "The company makes rockets and boats.", "hr/")
    company.routes["/hr/pay"] = (301, {"Location": "/"}, "")
    crawl("/", name="all")
    assert found("boats") == ["all/"]


def test_the_groups_in_a_meta_tag_count_before_those_of_the_site_until_edited_out(docs, crawl, found):
    docs.page("/docs/a", PAY, head='<meta name="Groups" content="hr">')
    crawl(groups=["staff"])
    assert (found("bonus", groups=["staff"]), found("bonus", groups=["hr"])) == ([], ["s/a"])
    crawl(groups=[])
    assert not found("bonus")
    docs.page("/docs/a", PAY)
    crawl()
    assert found("bonus") == ["s/a"]
