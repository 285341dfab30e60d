"""Mocks of the listings of Zendesk, Intercom and Confluence, with the shapes that their references give."""

import json
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "tok-81c4e07b5d"
BEARER = {"Authorization": "Bearer $TWOFOLD_SOURCE_TOKEN"}


@dataclass
class Article:
    text: str
    is_restricted: bool = False
    is_draft: bool = False
    # Zendesk: its section is a draft, which the article does not show.
    is_in_draft_section: bool = False
    # Confluence: the id of a page or of a folder.
    parent: int | None = None


def reply(value, status=200, headers=None):
    return status, {"Content-Type": "application/json", **(headers or {})}, json.dumps(value)


class Desk:
    """It answers every request to a test site. `tamper(number, listing)` may give another reply for a listing."""

    size, headers, groups = 2, BEARER, None

    def __init__(self, site):
        site.fallback, site.validates = self.answer, False
        self.origin, self.url = site.url, site.url + self.path
        self.articles, self.listings, self.tamper = {}, 0, lambda number, listing: None

    def answer(self, request):
        address = urlsplit(request.path)
        query = dict(parse_qsl(address.query))
        if not self.admits(request.headers):
            return reply({"error": "Couldn't authenticate you"}, 401)
        if address.path != urlsplit(self.path).path:
            return self.other(address.path)
        self.listings += 1
        listing = self.listing(query, request.headers)
        return self.tamper(self.listings, listing) or reply(listing)

    def admits(self, headers):
        return headers["Authorization"] == f"Bearer {TOKEN}"

    def other(self, path):
        return reply({"error": "RecordNotFound"}, 404)

    def after(self, ids, cursor):
        """One page of ids, and the cursor of the next."""
        rest = [number for number in sorted(ids) if number > int(cursor or 0)]
        return rest[: self.size], str(rest[self.size - 1]) if len(rest) > self.size else None


class Zendesk(Desk):
    path, key = "/api/v2/help_center/en-us/articles", "articles"
    # `refused` is a part of the paths that the token may not read.
    needs_sign_in, refused = False, ""

    def admits(self, headers):
        return super().admits(headers) if self.needs_sign_in or "Authorization" in headers else True

    def listing(self, query, headers):
        visible = [
            number
            for number, one in self.articles.items()
            if "Authorization" in headers or not (one.is_restricted or one.is_draft or one.is_in_draft_section)
        ]
        ids, cursor = self.after(visible, query.get("page[after]"))
        if "page[size]" not in query:
            paging = {"count": len(visible), "page": 1, "next_page": cursor and f"{self.url}?page=2"}
        else:
            link = f"{self.url}?{urlencode(query | {'page[after]': cursor})}"
            paging = {"meta": {"has_more": bool(cursor), "after_cursor": cursor}, "links": {"next": link}}
        return {"articles": [self.record(number, self.articles[number]) for number in ids], **paging}

    def other(self, path):
        """Section 2223 is within 2224, which is in a category that is a draft."""
        known = {
            "sections/2222/translations": {"translations": [{"locale": "de", "draft": True}]},
            "sections/2222": {"section": {"id": 2222, "parent_section_id": None}},
            "sections/2223/translations": {"translations": [{"locale": "en-us", "draft": False}]},
            "sections/2224/translations": {"translations": [{"locale": "en-us", "draft": False}]},
            "sections/2223": {"section": {"id": 2223, "parent_section_id": 2224}},
            "sections/2224": {"section": {"id": 2224, "parent_section_id": None, "category_id": 9}},
            "categories/9/translations": {"translations": [{"locale": "en-us", "draft": True}]},
        }
        found = known.get(path.removeprefix("/api/v2/help_center/"))
        return reply(found) if found and not (self.refused and self.refused in path) else super().other(path)

    def record(self, number, one):
        return {
            "id": number,
            "url": f"{self.url}/{number}.json",
            "html_url": f"https://help.example.com/{number}",
            "author_id": 3465,
            "comments_disabled": False,
            "draft": one.is_draft,
            "promoted": False,
            "position": 0,
            "vote_sum": 7,
            "section_id": 2223 if one.is_in_draft_section else 2222,
            "updated_at": "2026-02-01T09:30:00Z",
            "name": f"Guide {number}",
            "title": f"Guide {number}",
            "source_locale": "en-us",
            "locale": "en-us",
            "outdated": False,
            "user_segment_id": 7001 if one.is_restricted else None,
            "user_segment_ids": [7001] if one.is_restricted else [],
            "permission_group_id": 1111,
            "label_names": [],
            "content_tag_ids": ["01GFXGBX7YZ9"],
            "outdated_locales": ["de", "fr"],
            "body": f"<p>{one.text}</p>",
        }


class Intercom(Desk):
    """The newest article comes first, and pages are numbered. So any change shifts the listing."""

    path, key, groups = "/articles", "data", []

    def listing(self, query, headers):
        page, ids = int(query.get("page", 1)), list(reversed(self.articles))
        pages = {"type": "pages", "page": page, "per_page": self.size, "total_pages": -(-len(ids) // self.size)}
        shown = ids[(page - 1) * self.size : page * self.size]
        records = [self.record(number, self.articles[number], headers["Intercom-Version"]) for number in shown]
        return {"type": "list", "pages": pages, "total_count": len(ids), "data": records}

    def record(self, number, one, version):
        audience = {"help_center_audience": "all_users" if one.is_restricted else "everyone"}
        return {
            "id": str(number),
            "type": "article",
            "workspace_id": "abcdef",
            "parent_ids": [18],
            "tags": {"type": "tag.list", "tags": []},
            "title": f"Guide {number}",
            "description": "",
            "body": f'<p class="no-margin">{one.text}</p>',
            "body_markdown": one.text,
            "content_id": "c1f",
            "statistics": {"type": "article_statistics", "views": self.listings, "happy_reaction_percentage": 40.5},
            "has_unpublished_changes": True,
            "draft_updated_at": 1734537299,
            "audience_ids": [31],
            "ai_chatbot_availability": False,
            "exclude_from_article_suggestions": True,
            "scheduled_publish_at": None,
            "folder_id": 6,
            "author_id": 991267502,
            "state": "draft" if one.is_draft else "published",
            "updated_at": 1734537292,
            "url": None if one.is_draft else f"https://help.example.com/{number}",
            **(audience if version == "2.16" else {}),
        }


class Confluence(Desk):
    path, key = "/wiki/rest/api/content/search?cql=space=HELP and type=page", "results"
    headers, groups = {"Authorization": "Basic bot@example.com:$TWOFOLD_SOURCE_TOKEN"}, []

    def __init__(self, site):
        super().__init__(site)
        # No listing has these. One that is a draft answers 404.
        self.folders = {}

    def admits(self, headers):
        return headers["Authorization"] == "Basic " + b64encode(f"bot@example.com:{TOKEN}".encode()).decode()

    def listing(self, query, headers):
        ids, cursor = self.after(self.articles, query.get("cursor"))
        links = {"base": "https://help.example.com", "context": "/wiki"}
        if cursor:
            links["next"] = f"{self.next_path}?{urlencode(query | {'cursor': cursor})}"
        return {"results": [self.record(number, query) for number in ids], "size": len(ids), "_links": links}

    next_path = "/rest/api/content/search"

    def record(self, number, query):
        one, expanded = self.articles[number], query.get("expand", "").split(",")
        record = self.content(number) | {"type": "page", "_expandable": {"children": ""}}
        if "body.storage" in expanded:
            record["body"] = {"storage": {"value": f"<p>{one.text}</p>", "representation": "storage"}}
        if "ancestors" in expanded:
            record["ancestors"] = [self.content(above) for above in self.ancestors(one)]
        if {"restrictions.read.restrictions.user", "restrictions.read.restrictions.group"} <= set(expanded):
            record["restrictions"] = {"read": self.restriction(one)}
        return record

    def content(self, number):
        status = "draft" if (self.articles | self.folders)[number].is_draft else "current"
        return {"id": str(number), "status": status, "title": f"Guide {number}", "_links": {"webui": f"/{number}"}}

    def ancestors(self, one):
        return [*self.ancestors((self.articles | self.folders)[one.parent]), one.parent] if one.parent else []

    def restriction(self, one):
        groups = [{"type": "group", "name": "hr", "id": "9c1"}] if one.is_restricted else []
        lists = {"user": {"results": [], "size": 0}, "group": {"results": groups, "size": len(groups)}}
        return {"operation": "read", "restrictions": lists}

    def parent(self, one):
        kind = "folder" if one.parent in self.folders else "page"
        return {"parentId": one.parent and str(one.parent), "parentType": one.parent and kind}

    def other(self, path):
        for number, one in (self.articles | self.folders).items():
            if number in self.folders and one.is_draft:
                continue
            if path == f"/wiki/rest/api/content/{number}/restriction/byOperation/read":
                return reply(self.restriction(one))
            if path == f"/wiki/api/v2/{'folders' if number in self.folders else 'pages'}/{number}":
                return reply(self.content(number) | self.parent(one))
        return super().other(path)


class ConfluenceV2(Confluence):
    path = next_path = "/wiki/api/v2/spaces/98306/pages"

    def record(self, number, query):
        one = self.articles[number]
        body = {"storage": {"value": f"<p>{one.text}</p>"}} if query.get("body-format") == "storage" else {}
        return self.content(number) | self.parent(one) | {"spaceId": "98306", "authorId": "5b10", "body": body}
