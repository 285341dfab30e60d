"""A request without `groups` gets all of its key's groups. One whose `groups` is null or empty gets none."""

import pytest

import twofold

KB = "/api/kb/default"


@pytest.mark.parametrize("key_groups", [["hr"], None])
def test_null_and_empty_groups_give_only_unrestricted_pages(served, key_groups):
    client = served.client(groups=key_groups)
    for route in ("search", "context"):
        for given, is_seen in [({}, True), ({"groups": None}, False), ({"groups": []}, False)]:
            reply = client.post(f"{KB}/{route}", json={"q": "salary bands"} | given)
            assert (reply.status_code, "zeppelin" in reply.text) == (200, is_seen)
    for route in ("search?q=salary&", "suggest?q=sala&", "context?q=salary&", "pages/pay?", "article?page=pay&"):
        assert "Salary bands" in client.get(f"{KB}/{route}").text
        narrowed = client.get(f"{KB}/{route}groups=")
        assert narrowed.status_code in (200, 404) and "Salary bands" not in narrowed.text


def test_a_click_follows_the_same_rule_and_the_client_sends_what_it_means(served):
    manager = served.client(write=True, groups=None)
    with twofold.open(served.store) as base:
        base.configure(analytics_days=7)
    assert manager.post(f"{KB}/clicks", json={"q": "salary", "page": "pay", "groups": None}).status_code == 204
    with twofold.connect(served.url, manager.headers["x-api-key"]) as remote:
        remote.click("salary", "pay", groups=None)
        assert remote.stats().clicks == 0
        remote.click("salary", "pay")
        assert remote.stats().clicks == 1
        assert "zeppelin" in remote.context("salary bands").text
        assert "zeppelin" not in remote.context("salary bands", groups=None).text


def test_mcp_refuses_null_groups(served):
    call = {"name": "search", "arguments": {"query": "salary bands", "groups": None}}
    ask = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    reply = served.client(groups=["hr"]).post("/mcp", json=ask)
    assert reply.json()["result"]["isError"] and "zeppelin" not in reply.text
