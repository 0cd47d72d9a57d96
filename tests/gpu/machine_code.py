"""Fail if the plugin's machine code holds a trap, or a warp reduction under a guard.

Usage: machine_code.py libsluice-cuda.so

Where a constexpr function of the engine needs the host, nvcc puts a trap without a warning.

Where a short branch holds a reduction and its condition is the same in all lanes, ptxas 13.0 can
guard the instruction (REDUX) with the wrong predicate. The frames are then wrong, depending on how
registers were allotted, which no emulation shows. To mend it, reduce before the branch.
"""

import re
import struct
import sys
from pathlib import Path

EM_CUDA = 190
REDUX = 0x3C4  # in the low 12 bits of an instruction; the next four name its guard
TRAP = 0x95C
ALWAYS = 7


def kernels(plugin):
    """The name and code of each function in the ELF files that nvcc has embedded."""
    for found in re.finditer(b"\x7fELF\x02", plugin):
        elf = memoryview(plugin)[found.start() :]
        machine, table, count, names = struct.unpack_from("<18xH20xQ12xHH", elf)
        if machine != EM_CUDA:
            continue
        sections = [struct.unpack_from("<I20xQQ", elf, table + 64 * i) for i in range(count)]
        for name_at, start, size in sections:
            at = found.start() + sections[names][1] + name_at
            name = plugin[at : plugin.index(0, at)].decode()
            if name.startswith(".text."):
                yield name.removeprefix(".text."), elf[start : start + size]


def main():
    instructions = {
        (name, word & 0xFFF, word >> 12)
        for name, code in kernels(Path(sys.argv[1]).read_bytes())
        for (word,) in struct.iter_unpack("<H14x", code)
    }
    reductions = [(name, guard) for name, opcode, guard in instructions if opcode == REDUX]
    if not reductions:
        sys.exit("found no reductions at all: the code is compressed, or for an unknown GPU")
    if guarded := sorted({name for name, guard in reductions if guard != ALWAYS}):
        sys.exit("reductions under a guard in:\n" + "\n".join(guarded))
    if trapping := sorted({name for name, opcode, _ in instructions if opcode == TRAP}):
        sys.exit("traps in:\n" + "\n".join(trapping))


if __name__ == "__main__":
    main()
