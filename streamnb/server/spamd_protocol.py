"""SpamAssassin's spamd protocol, as spamc and Exim speak it: bytes to a request, and a prediction to bytes. No I/O."""

import re
import zlib
from typing import NamedTuple

from streamnb.mail.stamp import stamp, verdict_headers
from streamnb.results import Prediction

SPAM, HAM = "spam", "ham"
THRESHOLD = 5.0
LOWEST, HIGHEST = -20.0, 99.9
HEAD_BYTES = 8 * 2**10
MESSAGE_BYTES = 64 * 2**20
REPORTS = ("REPORT", "REPORT_IFSPAM")
METHODS = ("PING", "SKIP", "CHECK", "SYMBOLS", *REPORTS, "PROCESS", "HEADERS", "TELL")
EX_DATAERR, EX_TEMPFAIL, EX_PROTOCOL, EX_NOPERM, EX_TIMEOUT = 65, 75, 76, 77, 79

_FIRST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})", re.ASCII)
_END_OF_HEADERS = re.compile(rb"^\r?\n", re.MULTILINE)


class SpamdError(Exception):
    def __init__(self, code: int, cause: str) -> None:
        super().__init__(cause)
        self.code = code

    @property
    def answer(self) -> bytes:
        return b"SPAMD/1.0 %d %b\r\n" % (self.code, _line(str(self))[:300].encode())


class Request(NamedTuple):
    method: str
    version: tuple[int, int]
    headers: dict[str, str]  # by lower-case name
    length: int | None  # without one, the message ends with the input

    def message(self, sent: bytes) -> bytes:
        if "compress" not in self.headers:
            return sent
        unpacker = zlib.decompressobj()
        try:
            message = unpacker.decompress(sent, MESSAGE_BYTES + 1)
        except zlib.error as error:
            raise SpamdError(EX_DATAERR, f"the message is not zlib data: {error}") from None
        check_size(len(message))
        if not unpacker.eof:
            raise SpamdError(EX_DATAERR, "the compressed message is cut short")
        return message

    def tells(self, header: str) -> bool:
        """Whether Set or Remove names our own database. `remote` means a reporting service, and we have none."""
        return "local" in self.headers.get(header, "").replace(",", " ").lower().split()


def read_first_line(line: bytes) -> tuple[str, tuple[int, int]]:
    found = _FIRST_LINE.fullmatch(line.decode(errors="replace").strip())
    if not found or found[1] not in METHODS:
        raise SpamdError(EX_PROTOCOL, f"the first line must be `METHOD SPAMC/1.5`, with one of {', '.join(METHODS)}")
    return found[1], (int(found[2]), int(found[3]))


def read_head(lines: list[bytes]) -> Request:
    headers = {}
    for line in lines[1:]:
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon:
            raise SpamdError(EX_PROTOCOL, "a header has no colon; end the headers with an empty line")
        headers[name.strip().lower()] = value.strip()
    length = headers.get("content-length")
    if length is not None:
        if not re.fullmatch(r"[0-9]{1,18}", length):
            raise SpamdError(EX_PROTOCOL, "Content-length is not a number")
        check_size(int(length))
    if headers.get("compress", "zlib").lower() != "zlib":
        raise SpamdError(EX_PROTOCOL, "Compress must be zlib")
    return Request(*read_first_line(lines[0]), headers, None if length is None else int(length))


def check_size(size: int) -> None:
    if size > MESSAGE_BYTES:
        raise SpamdError(EX_DATAERR, f"the message is over the limit of {MESSAGE_BYTES:,} bytes")


def score(prediction: Prediction) -> float:
    """5 plus the log-odds of spam. Some clients look only at the score, so it reaches 5 only with that verdict."""
    if SPAM not in prediction.scores:
        return 0.0
    lowest, highest = (THRESHOLD, HIGHEST) if prediction.label == SPAM else (LOWEST, THRESHOLD - 0.1)
    return round(min(max(THRESHOLD + prediction.scores[SPAM], lowest), highest), 1) + 0.0  # never -0.0


def verdict(request: Request, message: bytes, prediction: Prediction) -> bytes:
    """The answer to any method that classifies."""
    is_spam, points = prediction.label == SPAM, score(prediction)
    headers = [f"Spam: {is_spam} ; {points} / {THRESHOLD}"]
    if request.method == "CHECK":
        return answer(headers)
    if request.method == "SYMBOLS":
        body = ",".join(_symbols(prediction)).encode()
    elif request.method in REPORTS:
        body = _report(prediction).encode() if is_spam or request.method == "REPORT" else b""
    else:
        body = stamp(message, _mail_headers(prediction))
        if request.method == "HEADERS" and (blank := _END_OF_HEADERS.search(body)):
            body = body[: blank.end()]
    # Exim asks for a report in version 1.2, and cannot read the answer unless Spam is its only header.
    if request.version >= (1, 3) or request.method in ("PROCESS", "HEADERS"):
        headers.insert(0, f"Content-length: {len(body)}")
    return answer(headers, body)


def answer(headers: list[str], body: bytes = b"") -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body


def _symbols(prediction: Prediction) -> list[str]:
    if prediction.label is None:
        return ["STREAMNB_UNTRAINED"]
    return ["STREAMNB_SPAM" if prediction.label == SPAM else "STREAMNB_HAM"] + ["STREAMNB_UNSURE"] * prediction.unsure


def _mail_headers(prediction: Prediction) -> dict[str, str]:
    is_spam, points = prediction.label == SPAM, score(prediction)
    tests = ",".join(_symbols(prediction))
    return verdict_headers(prediction) | {
        "X-Spam-Flag": "YES" if is_spam else "NO",
        "X-Spam-Level": "*" * min(50, int(points)),
        "X-Spam-Status": f"{'Yes' if is_spam else 'No'}, score={points} required={THRESHOLD} tests={tests}",
    }


def _report(prediction: Prediction) -> str:
    lines = [f"streamnb: {score(prediction)} points, {THRESHOLD} required ({', '.join(_symbols(prediction))})"]
    if why := prediction.explanation:
        sign = 1 if why.label == SPAM else -1
        lines += [
            f"{sign * reason.weight:+6.2f} {_line(reason.feature)[:70]}" for reason in why.supporting + why.opposing
        ]
    return "\n".join([*lines, ""])


def _line(text: str) -> str:
    """A sender's words end up in a header of Exim's, so they become one line of ASCII."""
    return text.encode("unicode_escape").decode()
