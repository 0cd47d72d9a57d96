"""Prints dictionary.inc, the codebooks that every reader of huffman frames knows.

Stored frames name these by number, so the output must never change: a test compares it.
"""

import math
from collections.abc import Callable

SYMBOLS = 64
LONGEST = 10
SCALES = 64
RARE = 2.0**-14  # a symbol below the centre that is rarer than this has no code
WEIGHT_UNIT = 2**20  # weights are whole numbers, so that libm's last bits do not matter

Tail = Callable[[float], float]

# P(|x| > t) where the geometric mean of |x| is 1; and the symbols above the centre with a code.
FAMILIES: list[tuple[Tail, int]] = [
    (lambda t: 1 - 2 / math.pi * math.atan(t), 20),  # Cauchy
    (lambda t: math.exp(-t / 1.781), 13),  # Laplace
    (lambda t: math.erfc(t / 1.887 / math.sqrt(2)), 9),  # Gaussian
]


def first_number(symbol: int) -> int:
    return symbol if symbol < 2 else (2 + symbol % 2) << (symbol // 2 - 1)


def probability(tail: Tail, scale: float, symbol: int) -> float:
    """Numbers 2m and 2m + 1 stand for the residuals -m and m."""
    if symbol == 1:
        return 1 - tail(0.5 / scale)
    if symbol < 4:
        return (tail(0.5 / scale) - tail(1.5 / scale)) / 2
    low, high = ((first_number(s) - 1) / 2 / scale for s in (symbol, symbol + 1))
    return tail(low) - tail(high)


def code_lengths(weights: dict[int, int]) -> list[int]:
    """The best lengths of at most LONGEST bits, by package-merge."""
    leaves = sorted((weight, [symbol]) for symbol, weight in weights.items())
    row = leaves
    for _ in range(LONGEST - 1):
        pairs = zip(row[::2], row[1::2], strict=False)
        row = sorted(leaves + [(a[0] + b[0], a[1] + b[1]) for a, b in pairs])
    chosen = [symbol for _, symbols in row[: 2 * len(leaves) - 2] for symbol in symbols]
    return [chosen.count(symbol) for symbol in range(SYMBOLS)]


def codebook(tail: Tail, reach: int, centre: int) -> list[int]:
    scale = 2 ** ((centre - 4) / 2)
    weights = {0: 1}
    for symbol in range(1, min(SYMBOLS, centre + reach)):
        share = probability(tail, scale, symbol)
        if share >= RARE or symbol == 1 or symbol >= centre:
            weights[symbol] = 1 + round(share * WEIGHT_UNIT)
    return code_lengths(weights)


def main() -> None:
    print("// Made by make_dictionary.py, and fixed for ever. A digit is a symbol's code length.")
    for centre in range(SCALES):
        for tail, reach in FAMILIES:
            print('"' + "".join(f"{length:x}" for length in codebook(tail, reach, centre)) + '",')


if __name__ == "__main__":
    main()
