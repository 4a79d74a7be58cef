"""Arithmetic that also returns what rounding lost, so that a sum can be undone exactly."""

from streamnb.compiled.jit import routine


@routine
def two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@routine
def two_product(a: float, b: float) -> tuple[float, float]:
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@routine
def _halves(value: float) -> tuple[float, float]:
    shifted = value * (2.0**27 + 1)
    high = shifted - (shifted - value)
    return high, value - high
