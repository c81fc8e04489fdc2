"""Orthant-wise L-BFGS (Andrew and Gao, 2007), for a smooth convex function plus an l1 penalty."""

from collections import deque
from collections.abc import Callable
from itertools import count

import numpy as np

from lm.jobs import progress
from lm.kernel import simd_kernel

_MEMORY = 6
_WINDOW = 5  # Iterations over which progress is judged.


def minimise(
    smooth: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
    l1: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, float]:
    """Minimise `smooth(x, gradient, scales) + sum(l1 * abs(x))` from 0, in float32.

    `smooth` fills in its gradient, and an estimate of the inverse of its Hessian's diagonal. Stops
    when an iteration gains less than `tolerance`, on average. Returns x and the minimum.
    """
    x, trial, gradient, new_gradient, scales, slope, direction = np.zeros((7, len(l1)), np.float32)
    value = smooth(x, gradient, scales)
    pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque()
    values = deque([value], _WINDOW + 1)
    gamma = 0.2
    for _ in progress(count(), "training"):
        _slope(x, gradient, l1, slope)
        _two_loop(slope, pairs, scales, gamma, direction)
        for halvings in range(30):
            penalty, descent = _step(x, slope, direction, 0.5**halvings, l1, trial)
            with np.errstate(over="ignore"):
                new_value = smooth(trial, new_gradient, scales)
            if value + 1e-4 * descent >= new_value + penalty > -np.inf and descent < 0:
                break
        else:
            if not pairs:
                break  # Not even the steepest way leads down.
            pairs.clear()
            smooth(x, gradient, scales)
            continue
        s, y = pairs.popleft()[:2] if len(pairs) == _MEMORY else (l1.copy(), l1.copy())
        sy, yy = _differences(x, trial, gradient, new_gradient, scales, s, y)
        if sy > 0:
            pairs.append((s, y, sy))
            gamma = sy / yy
        x, trial, gradient, new_gradient = trial, x, new_gradient, gradient
        value = new_value + penalty
        values.append(value)
        if len(values) > _WINDOW and values[0] - value <= _WINDOW * tolerance:
            break
    return x, value


def _two_loop(
    slope: np.ndarray,
    pairs: deque[tuple[np.ndarray, np.ndarray, float]],
    scales: np.ndarray,
    gamma: float,
    out: np.ndarray,
) -> None:
    """Multiply the slope by the inverse Hessian. Each update also takes the next dot product."""
    out[:] = slope
    alphas = []
    pending = slope, 0.0
    for s, y, sy in reversed(pairs):
        alphas.append(_add_then_dot(out, *pending, s) / sy)
        pending = y, -alphas[-1]
    _add_then_dot(out, *pending, slope)
    out *= scales
    pending = out, gamma - 1
    for s, y, sy in pairs:
        pending = s, alphas.pop() - _add_then_dot(out, *pending, y) / sy
    _add_then_dot(out, *pending, slope)


@simd_kernel
def _add_then_dot(out: np.ndarray, addend: np.ndarray, times: float, other: np.ndarray) -> float:
    dot = 0.0
    for i in range(len(out)):
        out[i] += np.float32(times) * addend[i]
        dot += out[i] * other[i]
    return dot


@simd_kernel
def _slope(x: np.ndarray, gradient: np.ndarray, l1: np.ndarray, out: np.ndarray) -> None:
    """The smallest subgradient."""
    for i in range(len(x)):
        right, left = gradient[i] + l1[i], gradient[i] - l1[i]
        out[i] = right if x[i] > 0 else left if x[i] < 0 else min(right, 0.0) + max(left, 0.0)


@simd_kernel
def _step(
    x: np.ndarray,
    slope: np.ndarray,
    direction: np.ndarray,
    size: float,
    l1: np.ndarray,
    out: np.ndarray,
) -> tuple[float, float]:
    """Step against `direction`, within the orthant. Returns the l1 penalty and the linear gain."""
    penalty = descent = 0.0
    for i in range(len(x)):
        side = x[i] if x[i] != 0 else -slope[i]
        moved = x[i] - size * direction[i]
        moved = moved if moved * side > 0 else 0.0
        out[i] = moved
        penalty += l1[i] * abs(np.float64(out[i]))
        descent += slope[i] * (out[i] - x[i])
    return penalty, descent


@simd_kernel
def _differences(
    x: np.ndarray,
    new_x: np.ndarray,
    gradient: np.ndarray,
    new_gradient: np.ndarray,
    scales: np.ndarray,
    s: np.ndarray,
    y: np.ndarray,
) -> tuple[float, float]:
    """Weights that stay at zero are left out of the curvature, which they would only blur."""
    sy = yy = 0.0
    for i in range(len(x)):
        step = new_x[i] - x[i]
        change = new_gradient[i] - gradient[i] if step != 0 else 0.0
        s[i], y[i] = step, change
        sy += step * change
        yy += change * change * scales[i]
    return sy, yy
