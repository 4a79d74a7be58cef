import base64
import random

import msgspec
import pytest

from streamnb.mail.message import ATTACHMENTS, TEXT_CHARACTERS, Mail, parse

LETTER = (
    b"From: Ann <ann@example.org>\nTo: bob@example.org\nSubject: lunch on\n Friday\nMessage-ID: <1@example.org>\n\n"
    b"From noon on.\nFrom one, if you like.\n"
)


def part(kind, body, *more):
    return "".join(f"{line}\n" for line in (f"Content-Type: {kind}", *more, "")).encode() + body


def multipart(subtype, *parts, boundary="b"):
    mark = f"\n--{boundary}".encode()
    body = b"preamble" + b"".join(mark + b"\n" + inner for inner in parts) + mark + b"--\nepilogue"
    return part(f'multipart/{subtype}; boundary="{boundary}"', body)


def test_a_plain_letter():
    mail = parse(LETTER)
    assert mail.headers["subject"] == "lunch on Friday"
    assert (mail.text, mail.links, mail.attachments) == ("From noon on.\nFrom one, if you like.", [], [])


def test_repeats_are_joined_and_verdicts_left_out():
    unread = b"X-Spam-Flag: YES\nx-streamnb-label: a\n b\nX-Bogosity: Ham\nX-Rspamd-Score: 1\nStatus: RO\nX-UID: 1\n"
    mail = parse(b"Received: a\n" + unread + b"X-Mozilla-Status: 1\nX-Keywords: Junk\nRECEIVED : b\n\nhi")
    assert (mail.headers, mail.text) == ({"received": "a\nb"}, "hi")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b"=?utf-8?B?Y2Fmw6k=?= au lait", "café au lait"),
        (b"=?ISO-8859-1?Q?caf=E9_?=\n =?koi8-r?q?=C4=C1?=", "café да"),
        (b"=?utf-8?q?caf=C3?= =?utf-8?q?=A9?=", "café"),
        (b"=?nonsense?q?caf=C3=A9?=", "café"),
        ("voilà =?utf-8?q?x?=".encode(), "voilà x"),
        ("привет, хор =?utf-8?q?x?=".encode(), "привет, хор x"),
        ("voilà".encode(), "voilà"),
        (b"caf\xe9", "café"),
        (b"=?utf-8?b?A?=", "=?utf-8?b?A?="),
    ],
)
def test_headers_are_decoded(written, read):
    assert parse(b"Subject: " + written + b"\n\nhi").headers["subject"] == read


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("KOI8-R", "koi8-r", "привет"),
        ('"windows_1251"', "cp1251", "привет"),
        ("gb2312", "gbk", "免費"),
        ("iso-2022-jp", "iso2022_jp", "無料"),
        ("iso8859-1", "cp1252", "5 €"),
        *[(name, "utf-8", "café") for name in ("UTF8", "uft-8", '""', "", "us-ascii", "zlib", "punycode")],
        ("unknown-8bit", "latin-1", "café"),
    ],
)
def test_charsets_right_or_wrong(charset, codec, text):
    assert parse(part(f"text/plain; charset={charset}", text.encode(codec))).text == text


@pytest.mark.parametrize(
    ("encoding", "body", "text"),
    [
        ("quoted-printable", b"caf=C3=A9 cr=\nuise", "café cruise"),
        ("BASE64", b"ZnJlZSBjcnVpc2U=", "free cruise"),
        ("base64", b"ZnJlZSBj\ncnVpc2U", "free cruise"),
        ("base64", b"ZnJlZSBjc", "free c"),
        ("base64", b"ZnJlZQ==\nIGNydWlzZQ==", "free cruise"),
        ("base64", b"ZnJlZSBj!cnVpc2UgdG9kYXk=", "free cruise today"),
        ("base64", b"ZnJlZSBjcnVpc2U=\n\nTo leave the list, write", "free cruise\n\nTo leave the list, write"),
        ("base64", b"not encoded at all", "not encoded at all"),
        ("8-bits", b"as it is", "as it is"),
    ],
)
def test_transfer_encodings_whole_or_damaged(encoding, body, text):
    assert parse(part("text/plain", body, f"Content-Transfer-Encoding: {encoding}")).text == text


def test_parts_attachments_and_a_forwarded_message():
    choice = multipart(
        "alternative", part("text/plain", b"plain"), part("text/html", b"<a href=/x>rich</a>"), boundary="b2"
    )
    mail = parse(
        multipart(
            "mixed",
            choice,
            part('application/PDF; name="=?utf-8?q?caf=C3=A9.pdf?="', b"!", "Content-Transfer-Encoding: base64"),
            part("text/plain", b"unread", "Content-Disposition: attachment; filename*=utf-8''%C3%A9.txt"),
            part("message/rfc822", b"Subject: inner\n\nforwarded"),
        )
    )
    assert (mail.text, mail.links) == ("rich\nplain\nforwarded", ["/x"])
    assert mail.attachments == [("café.pdf", "application/pdf"), ("é.txt", "text/plain"), ("", "message/rfc822")]


def test_a_decoy_alternative_does_not_hide_the_shown_one():
    raw = multipart("alternative", part("text/plain", b"decoy " * 500_000), part("text/html", b"pills"))
    assert parse(raw).text.startswith("pills")


@pytest.mark.parametrize(
    "raw",
    [
        b"free cruise",
        b"\nfree cruise",
        b"Subject: no blank line\nfree cruise",
        part("multipart/mixed", b"free cruise"),
        part("multipart/mixed; boundary=never", b"free cruise"),
        part("multipart/mixed; boundary=b", b"--b\n\nfree cruise"),
        part("text/plain charset=us-ascii", b"free cruise"),
        part("text", b"free cruise"),
    ],
)
def test_malformed_structure(raw):
    assert parse(raw).text == "free cruise"


def test_deep_nesting():
    raw = part("text/plain", b"deep")
    for level in range(2000):
        raw = multipart("mixed", raw, boundary=f"b{level}") if level % 2 else part("message/rfc822", raw)
    assert parse(multipart("mixed", part("text/plain", b"top"), raw)).text.startswith("top")


def test_the_largest_mail_fits_a_kafka_record():
    noise = b"\x01" * 3000  # six bytes each in JSON
    head = b"".join(b"X-%d: %b\n" % (n, noise) for n in range(500)) + b"Subject: " + noise * 2 + b"\n"
    links = b"".join(b'<a href="%d%b">' % (n, noise) for n in range(200))
    files = [part(f'image/png; name="{noise.decode()}"', b"")] * 200
    mail = parse(head + multipart("mixed", part("text/html", links + noise * 9), *files))
    assert (len(mail.text), len(mail.links), len(mail.attachments)) == (TEXT_CHARACTERS, 2, ATTACHMENTS)
    assert mail.headers["subject"]
    assert len(msgspec.json.encode(mail)) < 150_000


def test_no_lone_surrogates():
    mail = parse(b"Subject: =?utf-7?q?+2AA-?=\n" + part("text/html; charset=utf-7", b"+2AA- &#xD800;"))
    assert (mail.headers["subject"], mail.text) == ("\ufffd", "\ufffd \ufffd")


@pytest.mark.parametrize(
    "delivered",
    [
        LETTER.replace(b"\n", b"\r\n"),
        b"From ann@example.org Mon Jan  4 10:00:00 2027\n" + LETTER.replace(b"\nFrom ", b"\n>From ") + b"\n",
        LETTER + b"\n\r\n",
        LETTER.replace(b"on\n Friday", b"\n\ton Friday").replace(b"Message-ID: ", b"Message-Id:\n "),
        b"Return-Path: <a@b>\nReceived: by x;\n\tnow\nDelivered-To: bob\nX-Spam-Flag: NO\n" + LETTER,
        LETTER.replace(b"\n\n", b"\nStatus: RO\nX-New: \xe9\n\n"),
    ],
)
def test_identity_survives_delivery(delivered):
    assert parse(delivered).identity == parse(LETTER).identity


def test_different_messages_have_different_identities():
    changes = [(b"Ann", b"Eve"), (b"bob", b"joe"), (b"lunch", b"tea"), (b"<1@", b"<2@"), (b"noon on", b"no onon")]
    raws = [LETTER, *(LETTER.replace(*change) for change in changes)]
    raws += [b"", b"a", b"Note: a", b"Note: b", b"Subject: a", b"To: a", b"Subject: a\nb", b"Subject: a\nc"]
    raws += [part("image/png", base64.b64encode(bytes(2_000_000) + end)) for end in (b"a", b"b")]
    assert len({parse(raw).identity for raw in raws}) == len(raws)


def test_damaged_messages_never_raise():
    rng = random.Random(1)
    whole = b"Subject: =?utf-8?b?Y2Fmw6k=?= =?iso-2022-jp?q?=1B$B?=\n" + multipart(
        "mixed",
        part("text/html; charset=utf-16", b"<a href='x'>&#65;</a>", "Content-Transfer-Encoding: quoted-printable"),
        part("text/plain", b"ZnJlZSBjcnVpc2U=", "Content-Transfer-Encoding: base64"),
        part("message/rfc822; name*0*=utf-8''%C3; name*1*=%A9; name*2=\"x\"", LETTER),
    )
    for _ in range(3000):
        raw = bytearray(whole)
        for _ in range(rng.randint(1, 8)):
            at, source = rng.randrange(len(raw)), rng.randrange(len(whole))
            raw[at : at + rng.randint(0, 4)] = rng.choice([rng.randbytes(1), whole[source : source + 6], b""])
        mail = parse(bytes(raw))
        assert msgspec.json.decode(msgspec.json.encode(mail), type=Mail) == mail
