"""Recognises a bot check by its vendor's markup, which is the same in every language and under every site's branding.

Vendors also inject scripts into ordinary pages, so only what is found on the check itself is listed.
"""

import re

from twofold.ingest.readers.html.tree import Element

_IDS = (
    *("cf-challenge-running", "challenge-error-text", "cf-please-wait"),  # Cloudflare
    *("sec-if-cpt-container", "sec-cpt-if"),  # Akamai
    "px-captcha",  # HUMAN, formerly PerimeterX
    "anubis_challenge",
)
# In a script's address or code, the address of a frame, or a redirect.
_CODE = re.compile(
    r"""_cf_chl_opt\s*=                             # Cloudflare
    | (?:ct|geo)\.captcha-delivery\.com/(?:[ci]\.js|captcha|interstitial)  # DataDome
    | window\.gokuProps\s*=                         # AWS WAF
    | /_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)   # Imperva
    | [?&]bm-verify=                                # Akamai
    | sucuri_cloudproxy_js
    | /\.well-known/(?:sgcaptcha|ddos-guard/js-challenge)/""",
    re.VERBOSE,
)
_WITH_ID = " or ".join(f"@id='{name}'" for name in _IDS)


def has_bot_check_markup(root: Element) -> bool:
    """An article that quotes this markup has it as text, which does not count."""
    if root.xpath(f"boolean(//*[{_WITH_ID}])"):
        return True
    scripts = (script.text or "" for script in root.iter("script") if "json" not in script.get("type", ""))
    addresses = (tag.get("src", "") for tag in root.iter("script", "iframe"))
    redirects = (tag.get("content", "") for tag in root.iterfind(".//meta[@http-equiv]"))
    return any(_CODE.search(text) for texts in (scripts, addresses, redirects) for text in texts)
