"""What `learn` and `forget` share: reading mail with progress, casting votes, and saying what came of them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Option

from streamnb.config import Config
from streamnb.errors import StreamnbError
from streamnb.results import Reject
from streamnb.terminal import progress, write

if TYPE_CHECKING:
    from streamnb.files.letters import Letters
    from streamnb.service import Service

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Votes = Iterable[tuple[Sequence[str], Sequence[bytes]]]  # batches of ids and their records
STANDARD_INPUT = Path("-")


@contextmanager
def mail_from(
    labelled: Sequence[tuple[Path, str | None]], *, show_progress: bool = True, **vote: Any
) -> Iterator[Iterator["Letters"]]:
    from streamnb.files.letters import Box, read
    from streamnb.files.mailboxes import stored_bytes

    for path, _ in labelled:  # before anything is learned
        if path != STANDARD_INPUT and not os.path.exists(path):
            raise StreamnbError(f"cannot find {path}; name a message, an mbox, a Maildir, or - for standard input")
    boxes = [Box(path, label, stored_bytes(path)) for path, label in labelled]
    total = sum(box.size for box in boxes) or None
    with read(boxes, **vote) as batches, progress("mail", total, "messages", show=show_progress) as advance:

        def advancing() -> Iterator["Letters"]:
            for batch in batches:
                yield batch
                advance(len(batch.records), batch.bytes_read)

        yield advancing()


def answers(service: "Service", records: Sequence[bytes]) -> list[Any]:
    """One result for each record. What makes one of these records unusable holds for all, so it ends the command."""
    found = [result for answered in service.answer(records) for result in answered.own]
    for result in found:
        if type(result) is Reject:
            raise StreamnbError(result.cause)
    return found


def cast(config: Config, votes: Votes) -> dict[str, Any]:
    """Learn the votes here, or on Kafka leave them to the workers. Returns the fields of a summary."""
    if config.kafka:
        return {"sent": _send(config, votes), "topic": config.topics.feedback}
    from streamnb.service import Service

    with Service(config) as service:
        outcomes = Counter(result.outcome for _, records in votes for result in answers(service, records))
    return {"outcomes": dict(outcomes.most_common())}


def _send(config: Config, votes: Votes) -> int:
    from streamnb.client import Client

    topic, sent = config.topics.feedback, 0
    if topic in config.mappings:
        raise StreamnbError(f"{topic} has a mapping, so workers could not read these labels; map another topic")
    with Client(config) as client:
        for ids, records in votes:
            if client.publish(topic, [id.encode() for id in ids], records):
                raise StreamnbError(f"a message is over {client.log.record_bytes:,} bytes; raise message.max.bytes")
            sent += len(records)
    return sent


def summarise(config: Config, noun: str, fields: dict[str, Any], *, as_json: bool) -> None:
    count = fields["sent"] if "sent" in fields else sum(fields["outcomes"].values())
    if as_json:
        write(msgspec.json.encode({"model": config.model, f"{noun}s": count} | fields) + b"\n")
    elif "sent" in fields:
        say(f"{counted(count, noun)} sent to {fields['topic']} for the workers; `streamnb tail` shows the outcomes")
    else:
        outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in fields["outcomes"].items())
        say(counted(count, noun) + (outcomes and f": {outcomes}"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say(*lines: str) -> None:
    write("\n".join([*lines, ""]).encode())


def shown(text: str) -> str:
    """Somebody else's text as one cell of a line: no tab, line break or terminal escape."""
    return text if text.isprintable() else repr(text)[1:-1]
