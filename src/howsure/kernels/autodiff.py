"""Play back recorded arithmetic, and find the variances that follow from its derivatives.

A row of `steps` is (operation, result, left, right), of which the last three are rows of a
table. The table has a column for each of a few replicates, so that every loop vectorises.
"""

import math

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.kernels.compiler import kernel

ADD, SUBTRACT, MULTIPLY, DIVIDE, ROOT, ABOVE, KEEP, LOG, EXP, POWER = range(10)
LANES = 128
_U = np.uint64


@kernel
def _rare(operation: int, left: float, right: float) -> float:
    if operation == POWER:
        return math.pow(left, right)
    return math.log(left) if operation == LOG else math.exp(left)


@kernel
def play(steps: Ints, table: Floats) -> None:
    lanes = _U(table.shape[1])
    for step in range(len(steps)):
        operation = steps[step, 0]
        k, a, b = _U(steps[step, 1]), _U(steps[step, 2]), _U(steps[step, 3])
        if operation == ADD:
            for i in range(lanes):
                table[k, i] = table[a, i] + table[b, i]
        elif operation == SUBTRACT:
            for i in range(lanes):
                table[k, i] = table[a, i] - table[b, i]
        elif operation == MULTIPLY:
            for i in range(lanes):
                table[k, i] = table[a, i] * table[b, i]
        elif operation == DIVIDE:
            for i in range(lanes):
                table[k, i] = table[a, i] / table[b, i]
        elif operation == ROOT:
            for i in range(lanes):
                table[k, i] = math.sqrt(table[a, i])
        elif operation == ABOVE:
            for i in range(lanes):
                table[k, i] = 1.0 if table[a, i] > table[b, i] else 0.0
        elif operation == KEEP:
            for i in range(lanes):
                kept = table[a, i]
                table[k, i] = kept if table[b, i] != 0 else 0.0
        else:
            for i in range(lanes):
                table[k, i] = _rare(operation, table[a, i], table[b, i])


@kernel
def add_variances(
    steps: Ints,
    table: Floats,
    rows: Ints,
    inputs: Floats,
    scatter: Floats,
    places: Ints,
    leaders: Floats,
    counts: Floats,
    out: Floats,
) -> None:
    """Add what one sample's totals bring to the variance of each replicate's value.

    `rows` has the number of steps to the value, and then the rows of the value, of the first
    total, and of each total's slope. After the totals come the units drawn, and their share.
    `places` finds each pair of totals in `scatter`. The `leaders` (unit, total), drawn `counts`
    times, count by what deleting them does, in place of the delta method's straight line.
    """
    value, first, kinds = _U(rows[1]), _U(rows[2]), _U(len(places))
    drawn, share, slopes = first + kinds, first + kinds + _U(1), rows[3:]
    work = np.empty((7, table.shape[1]))  # Running sums, by lane.
    own, crossed, spread = _U(0), _U(1), _U(2)  # The delta method's terms, and the totals' scatter.
    whole, linear, excesses, changes = _U(3), _U(4), _U(5), _U(6)  # For deleting the leaders.
    for start in range(0, len(out), table.shape[1]):
        lanes, base = _U(min(table.shape[1], len(out) - start)), _U(start)
        for row in range(len(inputs)):
            for i in range(lanes):
                table[row, i] = inputs[row, base + i]
        play(steps, table)
        for i in range(lanes):
            work[own, i] = work[crossed, i] = work[excesses, i] = work[changes, i] = 0.0
            work[whole, i], work[spread, i] = table[value, i], 0.0
        for a in range(kinds):
            place = _U(places[a, a])
            for i in range(lanes):
                work[spread, i] += abs(scatter[place, base + i])
            for b in range(a, kinds):
                part, left, right = own if a == b else crossed, _U(slopes[a]), _U(slopes[b])
                place = _U(places[a, b])
                for i in range(lanes):
                    work[part, i] += table[left, i] * table[right, i] * scatter[place, base + i]
        for leader in range(len(leaders)):
            for i in range(lanes):
                n = inputs[drawn, base + i]
                table[drawn, i], table[share, i] = n - 1, inputs[share, base + i] * (n - 1) / n
                work[linear, i] = 0.0
            for a in range(kinds):
                place, slope, held = first + a, _U(slopes[a]), leaders[leader, a]
                for i in range(lanes):
                    total = inputs[place, base + i]
                    table[place, i] = total - held
                    work[linear, i] += table[slope, i] * (total - held * inputs[drawn, base + i])
            play(steps[: rows[0]], table)
            for i in range(lanes):
                line = work[linear, i] / table[drawn, i]
                excess = table[value, i] - work[whole, i] - line
                # Without some unit the statistic may be undefined.
                counted = excess * counts[leader, base + i] if abs(excess) < np.inf else 0.0
                work[excesses, i] += counted
                work[changes, i] += counted * (excess + 2 * line) if counted != 0 else 0.0
        for i in range(lanes):
            n, moved = inputs[drawn, base + i], work[excesses, i]
            # Among copies of one unit every deletion is the same, but for rounding.
            varied = len(leaders) > 0 and work[spread, i] > 0
            change = (work[changes, i] - moved * moved / n) * (n - 1) / n if varied else 0.0
            variance = work[own, i] + 2 * work[crossed, i] + change
            out[base + i] += variance * (variance > 1e-12 * work[own, i])  # Less is rounding.
