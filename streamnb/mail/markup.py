"""HTML reduced to what a reader sees, and where its links lead.

This is one pass over the tags and builds no tree. An HTML5 tree costs more on ordinary mail, and on misnested tags
its time and memory grow with the square of the input. The patterns here take the end of the input for a closing
mark, so no stretch of text is scanned again and again.
"""

import re
from collections.abc import Iterator
from html import unescape
from itertools import compress, product, repeat


def _spellings(names: str) -> list[str]:
    """Each name in every mix of cases, since a lookup costs less than lowering each tag."""
    return ["".join(mix) for name in names.split() for mix in product(*({c, c.upper()} for c in name))]


_LINKING = frozenset(_spellings("a area base embed frame iframe img input source video"))
# Any other tag, an invented one too, leaves a word whole: "vi<x>ag</x>ra".
_BREAKING = _spellings(
    "address article aside blockquote body br button caption center dd details dir div dl dt fieldset figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr iframe img input legend li main marquee menu nav ol option p pre section select "
    "summary table tbody td textarea tfoot th thead tr ul"
)
_GAPS = dict.fromkeys(_BREAKING, " ")

# A quoted value may hold ">". Most tags have no value or end with one, and need no closer look.
_ATTRIBUTES = r"""|[^>]*+(?<=[^= ]")|[^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)[^>=]*+)*+"""
_MARKUP = re.compile(
    rf"""<(?:
        [sS](?i:cript\b.*?(?:</script|\Z)|tyle\b.*?(?:</style|\Z))[^>]*+
      | [tT](?i:itle\b[^<]*+)
      | /?([a-zA-Z][!-.0-=?-~]*+)({_ATTRIBUTES})(?![^>])
      | !--(?:-?(?=>)|.*?(?:--!?(?=>)|\Z))
      | [!?/][^>]*+
    )>?""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_UNDISPLAYED = re.compile(r":\s*+(?:none|NONE)")
_HIDDEN = re.compile(
    r"<(div|span|font|table)\s[^<>]*?display\s*+:\s*+none.*?(?:</\1\s*+>|\Z)", re.IGNORECASE | re.DOTALL | re.ASCII
)
_TARGET = re.compile(r"""[\s"'/](?:href|src)\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.IGNORECASE | re.ASCII)
_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")
# In a link, "&copy=1" is a parameter and no sign.
_ENTITY = re.compile(r"&(?:#\w++;?|\w++;)")


def read_html(html: str) -> tuple[str, Iterator[str]]:
    """The visible text, with white space collapsed, and the targets of links and images as they are asked for."""
    if _UNDISPLAYED.search(html):
        html = _HIDDEN.sub("", html)
    pieces = _MARKUP.split(html)  # text, tag name, attributes, text, ...; comments and scripts have no name
    names = pieces[1::3]
    linking = filter(None, compress(pieces[2::3], map(_LINKING.__contains__, names)))
    links = (target[target.lastindex or 0].strip() for target in map(_TARGET.search, linking) if target)
    del pieces[2::3]
    pieces[1::2] = map(_GAPS.get, names, repeat(""))
    text = _unescape("".join(pieces).replace("&nbsp;", " "))
    return " ".join(text.split()), (_link(link) if "&" in link else link for link in links if link)


def _link(target: str) -> str:
    return _ENTITY.sub(lambda entity: _unescape(entity[0]), target)


def _unescape(text: str) -> str:
    # Python refuses to convert a number of thousands of digits; eight are past the last character already.
    return unescape(_LONG_NUMBER.sub(r"&#\1", text) if "&#" in text else text)
