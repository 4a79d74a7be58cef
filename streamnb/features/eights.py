"""ASCII, eight bytes at a time, the first in the lowest place. A *flag* is the top bit of a byte."""

from streamnb.compiled.jit import routine
from streamnb.compiled.memory import trailing_zeros

ONES = 0x0101010101010101
FLAGS = 0x80 * ONES - 2**64
LOWER_CASE = 0x20 * ONES  # set in small letters and in digits


@routine
def between(eight: int, lowest: int, highest: int) -> int:
    """Flags the ASCII bytes in a range."""
    low = eight & ~FLAGS
    return (low + (0x80 - lowest) * ONES) & ~(low + (0x7F - highest) * ONES) & ~eight & FLAGS


@routine
def digits(eight: int) -> int:
    return between(eight, ord("0"), ord("9"))


@routine
def leading_alphanumerics(eight: int) -> int:
    count: int = trailing_zeros(~(between(eight | LOWER_CASE, ord("a"), ord("z")) | digits(eight)) & FLAGS) >> 3
    return count


@routine
def masked(eight: int) -> int:
    """With a 9 for every digit."""
    ones = (digits(eight) >> 7) & ONES
    return (eight & ~(0x0F * ones)) | 9 * ones
