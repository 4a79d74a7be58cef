"""Files as people save them (JSON Lines, CSV, TSV and mailboxes, gzipped or not), read as batches of JSON events."""

from streamnb.files.events import read_events
from streamnb.files.shapes import Batch, Columns

__all__ = ["Batch", "Columns", "read_events"]
