"""Numbers as bytes, in the narrowest type that holds them exactly."""

from typing import Literal

import numpy as np
from msgspec import Struct

from streamnb.engine.rows import Array


class Packed(Struct, array_like=True):
    type: Literal["u1", "<u2", "<f8"]
    data: bytes

    def unpack(self) -> Array:
        return np.frombuffer(self.data, self.type).astype(np.float64)


def pack(values: Array) -> Packed:
    if not values.size or (values.min() >= 0 and (highest := values.max()) < 2**16):
        narrow = values.astype("u1" if not values.size or highest < 2**8 else "<u2")
        if (narrow == values).all():
            return Packed("u1" if narrow.itemsize == 1 else "<u2", narrow.tobytes())
    return Packed("<f8", values.astype("<f8").tobytes())
