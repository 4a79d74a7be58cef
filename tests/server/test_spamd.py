"""The spamd port, against SpamAssassin's own client and Exim, and its parser against anything."""

import asyncio
import email
import re
import subprocess
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb.results import Explanation, Prediction, Reason
from streamnb.server import spamd, spamd_protocol
from streamnb.server.spamd_protocol import METHODS, Request, SpamdError
from tests.server.serving import HAM, SPAM, Served, exchange, mail
from tests.servers import require
from tests.servers.process import HOST, PATIENCE


@pytest.fixture(scope="module")
def server():
    with Served("--store=memory") as served:
        served.train()
        yield served
        assert "Traceback" not in served.log()


def points(server, message):
    return float(server.spamc("-c", message=message).stdout.partition(b"/")[0])


def test_spamc_pings_and_checks(server):
    assert server.spamc("-K").returncode == 0
    assert [server.spamc("-c", message=mail(text)).returncode for text in (SPAM, HAM)] == [1, 0]
    assert points(server, mail(HAM)) < 5 < points(server, mail(SPAM))
    assert server.spamc("-y", message=mail(SPAM)).stdout.strip() == b"STREAMNB_SPAM"


def test_spamc_reports(server):
    assert re.search(rb"\+\d\.\d\d cruise", server.spamc("-R", message=mail("free cruise")).stdout)
    assert re.search(rb"-\d\.\d\d agenda", server.spamc("-R", message=mail("the agenda")).stdout)
    assert b"points" in server.spamc("-r", message=mail(SPAM)).stdout
    assert server.spamc("-r", message=mail(HAM)).stdout == b""


@pytest.mark.parametrize("flags", [[], ["--headers"]])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_spamc_filters_and_forged_verdicts_go(server, flags, ending):
    message = (mail(SPAM) + b"\xff\xfe\n").replace(b"\n", ending)
    done = server.spamc("-E", *flags, message=b"X-Spam-Flag: NO" + ending + message)
    filtered = email.message_from_bytes(done.stdout)
    assert done.returncode == 1 and done.stdout.endswith(message)
    assert filtered.get_all("X-Spam-Flag") == ["YES"]
    assert filtered["X-Spam-Status"].startswith(f"Yes, score={points(server, message)} required=5.0")
    assert filtered["X-Spam-Level"] == "*" * int(points(server, message))


def test_spamc_learns_and_forgets_as_its_user(server):
    def tell(what, user):
        return server.spamc("-L", what, "-u", user, message=delivered).stdout

    message = mail("minutes of the meeting about okapis", "okapis")
    before, classes = points(server, message), server.stats()["classes"]
    delivered = server.spamc(message=message).stdout
    assert b"successfully" in tell("spam", "ann")
    assert b"already" in tell("spam", "ann")
    assert server.stats()["classes"] == classes | {"spam": classes["spam"] + 1}
    learned = points(server, message)
    assert before < 5 <= learned
    tell("forget", "bob")  # who never said anything
    assert points(server, message) == learned
    assert b"successfully" in tell("forget", "ann")
    assert (points(server, message), server.stats()["classes"]) == (before, classes)


@pytest.mark.parametrize(("text", "answer"), [(SPAM, r"550 spam: \d+\.\d"), (HAM, r"250 OK id=")])
def test_exim_rejects_spam_and_takes_the_rest(server, tmp_path, text, answer):
    (settings := tmp_path / "exim.conf").write_text(
        f"""primary_hostname = localhost
        spool_directory = {tmp_path}
        exim_user = {tmp_path.owner()}
        keep_environment =
        spamd_address = {HOST} {server.spamd_port}
        acl_smtp_rcpt = accept
        acl_smtp_data = data
        begin acl
        data:
          deny spam = nobody
               message = spam: $spam_score
          accept
        """
    )
    session = b"HELO localhost\nMAIL FROM:<a@localhost>\nRCPT TO:<b@localhost>\nDATA\n%b.\nQUIT\n" % mail(text)
    rehearsal = [require("exim4"), "-C", settings, "-bh", HOST]  # which delivers nothing
    done = subprocess.run(rehearsal, input=session.replace(b"\n", b"\r\n"), capture_output=True, timeout=PATIENCE)
    assert re.search(answer, done.stdout.decode()), done.stderr.decode()


def test_an_address_outside_the_allowed_networks_is_refused():
    with Served("--store=memory", "--spamd-allow=192.0.2.0/24") as served:
        assert served.spamc("-L", "spam", message=mail(SPAM)).returncode != 0
        assert exchange(served.spamd_port, b"PING SPAMC/1.5\r\n\r\n").startswith(b"SPAMD/1.0 77 ")
        assert served.stats()["classes"] == {}


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"POST / HTTP/1.1\r\n", b"76 the first line"),  # so a web page cannot talk to this port
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"76 Content-length"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n", b"65 the message is over the limit"),
        (b"CHECK SPAMC/1.5\r\nX: " + b"a" * 100_000, b"76 the headers are over the limit"),
        (b"CHECK SPAMC/1.5\r\n" + b"X: a\r\n" * 2000, b"76 the headers are over the limit"),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\nContent-length: 2\r\n\r\nab", b"65 the message is not zlib"),
        (b"TELL SPAMC/1.5\r\nSet: local\r\nContent-length: 0\r\n\r\n", b"76 Set needs a Message-class"),
        (b"TELL SPAMC/1.5\r\nRemove: local\r\nUser: %b\r\nContent-length: 0\r\n\r\n" % (b"u" * 2000), b"65 the by"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_request_is_told_its_cause(server, sent, answer):
    assert exchange(server.spamd_port, sent).startswith(b"SPAMD/1.0 " + answer)


def test_a_compressed_message_is_the_same_message(server):
    packed = zlib.compress(mail(SPAM))
    sent = b"CHECK SPAMC/1.5\r\nCompress: zlib\r\nContent-length: %d\r\n\r\n%b" % (len(packed), packed)
    assert f"Spam: True ; {points(server, mail(SPAM))} / 5.0".encode() in exchange(server.spamd_port, sent)


def test_a_small_request_cannot_unpack_to_any_size():
    with pytest.raises(SpamdError, match="over the limit"):
        Request("CHECK", (1, 5), {"compress": "zlib"}, None).message(zlib.compress(bytes(2**26 + 1), 1))


async def received(data, *, ends=True):
    reader = asyncio.StreamReader()
    reader.feed_data(data)
    if ends:
        reader.feed_eof()
    return await spamd.receive(reader)


def test_a_client_that_stalls_is_cut_off(monkeypatch):
    monkeypatch.setattr(spamd, "PATIENCE_SECONDS", 0.01)
    with pytest.raises(SpamdError, match="to arrive"):
        asyncio.run(received(b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nFrom", ends=False))


first_lines = st.sampled_from([f"{method} SPAMC/1.5".encode() for method in METHODS])
names = st.sampled_from([b"Content-length", b"Compress", b"User", b"Set", b"Remove"]) | st.binary(max_size=5)
values = st.sampled_from([b"zlib", b"local", b"3", b"-3", b"9" * 5000, "²".encode()]) | st.binary(max_size=10)


@settings(max_examples=400)
@given(
    first_lines | st.binary(max_size=20),
    st.lists(st.tuples(names, values).map(b": ".join), max_size=4),
    st.binary() | st.binary().map(zlib.compress),
    st.sampled_from([b"\r\n", b"\n"]),
)
def test_any_bytes_give_a_request_or_a_one_line_error(first, headers, body, ending):
    data = ending.join([first, *headers, b"", body])
    try:
        request, sent = asyncio.run(received(data))
        request.message(sent)
    except SpamdError as error:
        assert re.fullmatch(rb"SPAMD/1\.0 \d\d [ -~]+\r\n", error.answer)
    else:
        assert request.method in METHODS and sent in data
        assert request.method in ("PING", "SKIP") or request.length in (None, len(sent))


@given(st.floats(allow_nan=False), st.sampled_from(["spam", "ham"]), st.booleans(), st.text())
def test_the_score_agrees_with_the_flag_and_a_feature_stays_one_line(odds, label, unsure, feature):
    why = Explanation(label, [Reason(feature, 1.0)], [], 0, 0)
    prediction = Prediction("m", "default", label, {}, {"spam": odds}, unsure, 1, explanation=why)
    answer = spamd_protocol.verdict(Request("REPORT", (1, 2), {}, 0), b"", prediction).decode("ascii")
    flag, score = re.fullmatch(r".*\r\nSpam: (\w+) ; (-?\d+\.\d) / 5\.0\r\n\r\n[ -~]+\n[ -~]+\n", answer).groups()
    assert (flag == "True") == (float(score) >= 5) == (label == "spam")
