// Walks a payload and checks its structure, so that its lists can then be decoded in any order.
#pragma once

#include <vector>

#include "engine/frame.h"
#include "engine/huffman/codebook.h"
#include "engine/huffman/lorenzo.h"

namespace sluice::huffman {

struct ListPlace {
  uint8_t book = 0;
  size_t first_byte = 0;
  size_t bytes = 0;
  size_t count = 0;
};

struct StreamLayout {
  Form form = Form::zero;
  unsigned shift = 0;
  uint64_t groups = 0;
  size_t places = 0;  // these two index Layout::lists
  size_t numbers = 0;
};

struct SectionLayout {
  size_t tile;
  size_t edges;  // indexes Layout::lists
  Bytes values;
};

struct Layout {
  Predictor predictor;
  double step = 0;  // 0 if it is the header's
  std::vector<ListPlace> lists;
  std::vector<StreamLayout> streams;  // tile by tile
  std::vector<SectionLayout> sections;
  Lengths carried{};  // complete, or all 0 and named by no list
  Bytes tail;
};

// Throws an Error if the payload is malformed.
Layout read_layout(pack::Mapping mapping, size_t chunk_bytes, Bytes payload);

// Throws an Error that blames `part` unless `sound`.
void require(bool sound, const char* part);

}  // namespace sluice::huffman
