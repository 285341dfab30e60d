"""What a generator runs: the imports and exports of MDX, and the variables of templates."""

import re

from twofold.ingest.readers import writing
from twofold.ingest.readers.markdown.site.source import BREAK, TOKEN, Source

_IMPORT = re.compile(
    r"""^import[ ]++(?:(?P<names>(?:[\w$*, ]|\{[\w$,\s]*+\})+?)[ ]?from[ ]*+)?["'](?P<file>[^"'\n]++)["'];?[ \t]*+
    (?://.*+)?$""",
    re.VERBOSE | re.M,
)
_EXPORT = re.compile(
    rf"""(?<![^\n{BREAK}]\n)^export[ ](?:(?:const|let|var)[ ][\w${{\[]|default[ ]|function[ ]|async[ ]|[{{*])
    .*+(?:\n.++)*+(?:\n++[ \t}})\]].*+)*+""",
    re.VERBOSE | re.M,
)
_OF_THE_SITE = re.compile(r"@(?:theme|site|docusaurus|astrojs|components)|[@~]?/|.*\.(?:mdx?|css)$")
_COMPONENT = re.compile(r"<([A-Z][\w$]*+)")
_VARIABLE = re.compile(r"(?<![\\$])\{\{-?\s*+(?P<value>[\w$.\"'][^{}]{0,300}+)\}\}")
# These belong to a generator. Any other name may be a placeholder that the page explains.
_SITE_VARIABLE = re.compile(
    r"(?:site|page|layout|include|config|book|\$frontmatter|\$params|\$?\.[A-Z]\w*+)\.\w|.*\|\s*+\w+_url|base_?url\b"
)
_TEMPLATE = re.compile(r"(?<!\{)\{%-?\s*+(?:end(?:if|for|raw|capture)|assign|set|include)\b")
_EXPRESSION = re.compile(
    rf"""(?<![\\=${{])\{{(?:(?P<quote>["'])(?P<string>[^"'\n]*+)(?P=quote)|(?P<code>{TOKEN})
    |(?P<name>(?:props|frontMatter|frontmatter)\.[\w.]++))\}}""",
    re.VERBOSE,
)
_FRONT_MATTER = re.compile(r"(?:page(?:\.meta)?|\$?front[mM]atter|\$markdoc\.frontmatter)\.([\w-]++)(?!\.)")


def without_imports(text: str, source: Source) -> tuple[str, dict[str, str]]:
    """Also gives the file of each imported name. Outside MDX, code that someone forgot to mark as code stays."""
    imported: dict[str, str] = {}
    if not any(f"\n{word} " in f"\n{text}" for word in ("import", "export")):
        return text, imported
    used = set(_COMPONENT.findall(text))

    def take(found: re.Match[str]) -> str:
        names = re.findall(r"[\w$]+", found["names"] or "")
        if not (source.is_mdx or used.intersection(names) or _OF_THE_SITE.match(found["file"])):
            return found[0]
        imported.update(dict.fromkeys(names, found["file"]))
        return BREAK

    text = _IMPORT.sub(take, text)
    if source.is_mdx or imported or used.intersection(re.findall(r"(?m)^export (?:const|function) (\w+)", text)):
        text = _EXPORT.sub(BREAK, text)
    return text, imported


def without_variables(text: str, source: Source) -> str:
    is_template = "{%" in text and bool(_TEMPLATE.search(text))

    def variable(found: re.Match[str]) -> str:
        if not is_template and not _SITE_VARIABLE.match(found["value"]):
            return found[0]
        string = re.match(r"""(["'])(.*?)\1""", found["value"])
        return string[2] if string else front_matter_value(found["value"], source)

    def expression(found: re.Match[str]) -> str:
        if found["code"] and "\n" in (code := source.unmasked(found["code"])):
            return BREAK + source.mask(writing.fence(code.strip("`")), margin=0) + BREAK
        return found["string"] or found["code"] or front_matter_value(found["name"] or "", source)

    text = _VARIABLE.sub(variable, text) if "{{" in text else text
    return _EXPRESSION.sub(expression, text) if source.is_mdx else text


def front_matter_value(variable: str, source: Source) -> str:
    """The value of `page.title` and the like. Only the generator knows any other."""
    found = _FRONT_MATTER.match(variable)
    value = source.metadata.get(found[1]) if found else None
    return " ".join(str(value).split())[:300] if isinstance(value, str | int | float) else ""
