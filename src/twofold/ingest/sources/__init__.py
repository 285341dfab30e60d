"""Where pages come from. `registry` lists the kinds of source."""

# Documents that a user may expect to be read. Images, scripts and other assets are passed over without a word.
_UNREAD = """
    adoc asc asciidoc chm creole dita ditamap djvu doc docbook docm dot dotx eml enex epub fodt gdoc gsheet gslides
    latex man markdoc mdoc mediawiki mht mhtml mkd mkdn mobi msg numbers odp ods odt one org pages pod pps
    ppsx ppt pptm pptx qmd rdoc rest rmd rtf sgml tex texi textile typ wiki wpd xls xlsb xlsm xml xps
"""
UNREAD_SUFFIXES = frozenset(f".{suffix}" for suffix in _UNREAD.split())
