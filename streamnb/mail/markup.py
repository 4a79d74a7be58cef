"""HTML reduced to what a reader sees, and where its links lead.

This is one pass over the tags and builds no tree. An HTML5 tree costs several times as much on ordinary mail, and
time and memory that grow with the square of the input on misnested tags. Every pattern here is possessive and
accepts the end of the input as a closing mark, so no stretch of text is scanned again and again.
"""

import re
from html import unescape
from itertools import repeat

# As in a browser, a quote opens a value only after an equals sign, and a value may hold ">".
_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)[^>=]*+)*+"""
_MARKUP = re.compile(
    rf"""<(?:
        (?:(?=[sStT])(?i:script\b.*?(?:</script|\Z)|style\b.*?(?:</style|\Z)|title\b[^<]*+(?:</title)?))[^>]*+
      | /?([a-zA-Z][^\s/>]*+)({_ATTRIBUTES})
      | !--(?:-?(?=>)|.*?(?:--!?(?=>)|\Z))
      | [!?/][^>]*+
    )>?""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_HIDDEN = re.compile(
    r"<(div|span|font|table)\s[^<>]*?\bdisplay\s*+:\s*+none.*?(?:</\1\s*+>|\Z)", re.IGNORECASE | re.DOTALL | re.ASCII
)
_TARGET = re.compile(r"""(?<![\w-])(?:href|src)\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.IGNORECASE | re.ASCII)
_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")

_LINKING = frozenset(("a", "area", "base", "embed", "frame", "iframe", "img", "input", "source", "video"))
# Any other tag, an invented one too, leaves a word whole: "vi<x>ag</x>ra".
_BREAKING = (
    "address article aside blockquote body br button caption center dd details dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hr iframe img input legend li main marquee menu nav ol option p pre "
    "section select summary table tbody td textarea tfoot th thead tr ul"
)
_GAPS = dict.fromkeys(_BREAKING.split(), " ")


def read_html(html: str) -> tuple[str, list[str]]:
    """The visible text, with runs of white space as one space, and the targets of links and images."""
    if "none" in html or "NONE" in html:
        html = _HIDDEN.sub("", html)
    pieces = _MARKUP.split(html)  # text, tag name, attributes, text, ...; comments and scripts have no name
    names = [name.lower() if name else "" for name in pieces[1::3]]
    links = [
        _unescape(target[target.lastindex or 0]).strip()
        for name, attributes in zip(names, pieces[2::3], strict=True)
        if name in _LINKING and attributes and (target := _TARGET.search(attributes))
    ]
    del pieces[2::3]
    pieces[1::2] = map(_GAPS.get, names, repeat(""))
    return " ".join(_unescape("".join(pieces)).split()), [link for link in links if link]


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    # Python refuses to convert a number of thousands of digits; eight are past the last character already.
    return unescape(_LONG_NUMBER.sub(r"&#\1", text.replace("&nbsp;", " ")))
