"""Settings of the interpreter, for a process whose whole job is streamnb's."""

import gc
import os


def suit_batches() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we multiply no large matrices, and its threads spin
    gc.set_threshold(200_000)  # a batch makes many objects and no cycles
    bytes(31 * 2**20)  # once it has freed a block this large, glibc keeps a batch's memory for the next
