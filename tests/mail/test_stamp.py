import email
import email.policy

import pytest

from streamnb.mail.message import parse
from streamnb.mail.stamp import stamp

VERDICT = {"X-Streamnb-Label": "spam"}
OURS = b"X-Streamnb-Label: spam\n"


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("envelope", [b"", b"From a@b Mon Jan  4 10:00:00 2027\n"])
def test_forged_headers_go_and_every_other_byte_stays(envelope, ending):
    body = b"\nX-Spam-Flag: quoted in the body\n\xff\n\n"
    forged = b"x-spam-STATUS: No,\n\tscore=0\n more\nTo: \xe9\nX-STREAMNB-Label : ham\nX-Spammer: kept\nX-Spam: no\n"
    raw = envelope + (forged + body).replace(b"\n", ending)
    stamped = stamp(raw, VERDICT)
    assert stamped == envelope + (OURS + b"To: \xe9\nX-Spammer: kept\n" + body).replace(b"\n", ending)
    assert stamp(stamped, VERDICT) == stamped
    assert parse(stamped) == parse(raw)


@pytest.mark.parametrize(
    ("raw", "stamped"),
    [
        (b"", OURS),
        (b"\nX-Spam-Flag: body", OURS + b"\nX-Spam-Flag: body"),
        (b"To: a\nX-Spam-Flag: NO", OURS + b"To: a\n"),
        (b" not\nTo: a\n\n", b" not\n" + OURS + b"To: a\n\n"),
    ],
)
def test_odd_header_blocks(raw, stamped):
    assert stamp(raw, VERDICT) == stamped


@pytest.mark.parametrize(
    ("value", "read"),
    [("a\r\nBcc: b\n\nc", "a Bcc: b c"), *[(text, text) for text in ("迷惑" * 40, "=?utf-8?q?a?=", "x" * 2000)]],
    ids=["line breaks", "not ASCII", "encoded word", "long"],
)
def test_values_stay_text(value, read):
    stamped = stamp(b"To: a\r\n\r\nhi", {"X-Streamnb-Label": value})
    assert email.message_from_bytes(stamped, policy=email.policy.default).items() == [
        ("X-Streamnb-Label", read),
        ("To", "a"),
    ]
    assert stamped.isascii() and max(map(len, stamped.split(b"\r\n"))) <= 998


def test_a_bad_name_is_refused():
    with pytest.raises(ValueError, match="header's name"):
        stamp(b"", {"X\nBcc": "a"})
