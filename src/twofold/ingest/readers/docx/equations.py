"""Writes Word's equations as a line of text, such as `(a+b)/2` or `x^2`, since the converter would drop them."""

import re

from lxml import etree

from twofold.ingest.readers.docx.styles import is_on, value
from twofold.ingest.readers.html.tree import Element

_SCRIPTS = {"sub": "_", "sup": "^", "lim": "_"}
_ONE_TERM = re.compile(r"[\w.%]*|\([^()]*\)")


def write_equations(root: Element) -> None:
    word = f"{{{etree.QName(root).namespace}}}"
    for equation in list(root.iter("{*}oMathPara", "{*}oMath")):
        text = _text(equation)
        equation.clear()
        equation.tag = f"{word}r"
        etree.SubElement(equation, f"{word}t").text = text


def _text(element: Element) -> str:
    name = etree.QName(element).localname
    if name == "t":
        return element.text or ""
    if name in ("del", "moveFrom") or name.endswith("Pr"):
        return ""
    children = [(etree.QName(one).localname, _text(one)) for one in element.iterchildren("{*}*")]
    parts, texts = dict(children), [text for _, text in children if text]
    body = parts.get("e", "")

    def setting(key: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{key}")
        return default if found is None else value(found)

    match name:
        case "f":
            bar = " " if setting("type", "") == "noBar" else "/"
            return _term(parts.get("num", "")) + bar + _term(parts.get("den", ""))
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(texts) + setting("endChr", ")")
        case "rad":
            return f"{_term(body)}^(1/{parts['deg']})" if parts.get("deg") else f"√{_term(body)}"
        case "nary":
            return f"{setting('chr', '∫')}{parts.get('sub', '')}{parts.get('sup', '')} {body}"
        case "acc":
            return body + setting("chr", "\u0302")
        case "phant" if (shown := element.find("{*}phantPr/{*}show")) is not None and not is_on(shown):
            return ""
        case "func" | "mr":
            return " ".join(texts)
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(texts)
    text = "".join(texts)
    return _SCRIPTS[name] + _term(text) if text and name in _SCRIPTS else text


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
