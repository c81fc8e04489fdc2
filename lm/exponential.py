"""exp for kernels that take it of whole rows. numba's own does not vectorise."""

import numpy as np

from lm.kernel import inline


@inline
def quick_exp(x: np.float32) -> np.float32:
    """The 32nd power of a Taylor series: within 0.2% from -10 to 10, and finite up to 64."""
    one, y = np.float32(1), max(x, np.float32(-32)) * np.float32(1 / 32)
    tail = np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24))
    power = one + y * (one + y * tail)
    for _ in range(5):
        power *= power
    return power
