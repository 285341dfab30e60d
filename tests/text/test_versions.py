import random

import pytest

from twofold import Page
from twofold.text.versions import version_of, version_order


@pytest.mark.parametrize(
    ("page", "url", "version"),
    [
        ("docs/v1.10/start.md", "", "1.10"),
        ("docs/12.4/start.md", "", "12.4"),
        ("v2/start.md", "", "2"),
        ("docs/v3/api/v1/users.md", "", "3"),
        ("docs/v2.0.0-rc.1/start.md", "", "2.0.0-rc.1"),
        ("docs/versions/7/start.md", "", "7"),
        ("site/versioned_docs/version-4.2/start.md", "", "4.2"),
        ("site/versioned_docs/version-Maple/start.md", "", "maple"),
        ("site/i18n/fr/docusaurus-plugin-content-docs/version-4.2/start.md", "", "4.2"),
        ("site/i18n/fr/docusaurus-plugin-content-docs/current/start.md", "", "next"),
        ("site/docs/start.md", "https://example.com/docs/next/start", "next"),
        ("example.com/start/", "https://example.com/en/2.x/start/", "2.x"),
        ("example.com/", "https://example.com/en/stable/", "stable"),
        ("example.com/en/dev/start", "", "dev"),
        ("docs/latest/start.md", "", "latest"),
        ("docs/start.md", "https://example.com/start?from=/v2/", ""),
        ("blog/2024/05/news.md", "", ""),
        ("blog/2024.05/news.md", "", ""),
        ("book/3/start.md", "", ""),
        ("book/chapters/3.2/start.md", "", ""),
        ("book/3.2-loops/start.md", "", ""),
        ("rows.json/1.2", "https://example.com/articles/1.2/", ""),
        ("docs/v8-engine/start.md", "", ""),
        ("docs/dev/start.md", "", ""),
        ("blog/v2.md", "https://example.com/blog/v2/", ""),
        ("127.0.0.1/start", "http://127.0.0.1/start", ""),
    ],
)
def test_a_version_is_told_from_the_id_or_the_url(page, url, version):
    assert version_of(Page(page, "", url=url)) == version


def test_versions_order_as_numbers_and_releases_outrank_the_rest():
    ordered = [
        "",
        "next",
        "3.0-beta.2",
        "3.0-beta.10",
        "3.0-rc.1",
        "1.9",
        "v1.10",
        "1.x",
        "2",
        "2.0.1",
        "latest",
        "stable",
    ]
    assert sorted(random.Random(1).sample(ordered, len(ordered)), key=version_order) == ordered
    assert version_order("2.0") == version_order("v2")
