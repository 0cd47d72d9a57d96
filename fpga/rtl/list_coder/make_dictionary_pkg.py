"""Prints dictionary_pkg.sv, which is engine/huffman/dictionary.inc for the RTL."""

from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3] / "engine/huffman/dictionary.inc"
LONGEST = 10


def first_codes(lengths: list[int]) -> int:
    """As first_codes_t: the first canonical code of each length, padded to LONGEST bits."""
    packed = 0
    for length in range(LONGEST, 0, -1):
        taken = sum(1 << (LONGEST - shorter) for shorter in lengths if 0 < shorter < length)
        packed = packed << LONGEST | taken % (1 << LONGEST)
    return packed


def print_array(name: str, bits: int, digits: list[str]) -> None:
    print(f"  localparam logic [{bits - 1}:0] {name}[{len(digits)}] = '{{")
    print(",\n".join(f"      {bits}'h{entry}" for entry in digits))
    print("  };\n")


def main() -> None:
    books = [line.strip('",') for line in SOURCE.read_text().splitlines() if line.startswith('"')]
    firsts = [first_codes([int(digit, 16) for digit in book]) for book in books]
    print("// Made by make_dictionary_pkg.py. The last digit of a book is the length of symbol 0.")
    print("package dictionary_pkg;\n")
    print_array("BookLengths", 256, [book[::-1] for book in books])
    print_array("BookFirstCodes", 100, [f"{codes:025x}" for codes in firsts])
    print("endpackage")


if __name__ == "__main__":
    main()
