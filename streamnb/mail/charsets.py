"""Text from the bytes of a mail, whose declared charset may be misspelt, unknown or missing."""

import re
from encodings.aliases import aliases
from functools import lru_cache

_PUNCTUATION = re.compile(r"[^a-z0-9]")
_SURROGATE = re.compile("[\ud800-\udfff]")

# Mailers name the small charset and write the larger one that grew out of it.
_SUPERSETS = {"latin_1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_MAIL_NAMES = {"koi8u": "koi8_u", "windows874": "cp874", "windows31j": "cp932", "iso88598i": "iso8859_8"}

# A closed table: a sender must not be able to pick any of Python's codecs, such as zlib or punycode.
_CODECS = _MAIL_NAMES | {
    _PUNCTUATION.sub("", name): _SUPERSETS.get(codec, codec)
    for alias, codec in aliases.items()
    for name in (alias, codec)
    if not codec.endswith("_codec") and codec not in ("ascii", "mbcs", "rot_13")
}


def decode(content: bytes, charset: str = "") -> str:
    """Read bytes in their charset. Without a usable one they are UTF-8 or, failing that, Windows-1252."""
    codec = _codec(charset)
    if codec is None:
        try:
            return content.decode()
        except UnicodeDecodeError:
            codec = "cp1252"
    try:
        text = content.decode(codec, "replace")
    except RuntimeError:  # the ISO 2022 codecs give up on some escape sequences, whatever the error handler
        return decode(content)
    return _SURROGATE.sub("\ufffd", text) if codec == "utf_7" else text


@lru_cache(maxsize=256)
def _codec(charset: str) -> str | None:
    return _CODECS.get(_PUNCTUATION.sub("", charset.lower()))
