// What a GPU needs to code a message as an Encoder does.
#pragma once

#include "engine/huffman/free_grid.h"

namespace sluice {

struct GpuHuffman {
  huffman::FreeGrids grids{};
  bool shape_given = false;
  std::array<uint16_t, 31>
      distances{};  // as in Axes, and then zeros; each is twice the last or more
};

struct HuffmanAxes {
  uint16_t lag, row, third;
};

// What the studies carry from one chunk of a message to the next.
struct HuffmanLesson {
  HuffmanAxes axes;
  uint64_t excess_bits;
  std::array<uint32_t, huffman::kSymbols> book;  // in the GPU's own form; zeros if none is built
};

}  // namespace sluice
