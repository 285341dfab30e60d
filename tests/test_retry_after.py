import httpx
import pytest

from twofold.retry_after import retry_after


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("7", 7),
        (" 0.5 ", 0.5),
        ("0", 0),
        ("Thu, 01 Jan 1970 00:17:00 GMT", 20),
        ("Thursday, 01-Jan-70 00:17:00 GMT", 20),
        ("Thu Jan  1 00:17:00 1970", 20),
        ("Thu, 01 Jan 1970 00:00:01 GMT", 0),
        *((unreadable, None) for unreadable in ("", "soon", "-3", "nan", "inf", "Thu, 01 Jan 99999 00:00:00 GMT")),
    ],
)
def test_seconds_and_each_form_of_http_date_are_read(monkeypatch, value, seconds):
    monkeypatch.setattr("twofold.retry_after.time", lambda: 1000)
    assert retry_after(httpx.Headers({"Retry-After": value})) == seconds
