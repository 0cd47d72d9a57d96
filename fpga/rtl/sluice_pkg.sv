// What the stages of the coder share. docs/fpga.md says how they fit together.
package sluice_pkg;

  localparam int Lanes = 16;  // words in a beat, and so in a group
  localparam int BeatBytes = 64;
  localparam int TileBeats = 64;
  localparam int ChunkBytes = 262144;
  localparam int HeaderBytes = 32;
  localparam int Slots = 4;  // chunks that can be under way at once
  localparam int Symbols = 64;

  typedef logic [$clog2(Slots)-1:0] slot_t;
  typedef logic [8*BeatBytes-1:0] beat_t;
  typedef logic [Lanes-1:0][31:0] words_t;

  // As in a frame's header.
  localparam logic [7:0] CodecPack = 1, CodecHuffman = 2;
  localparam logic [7:0] MapInts = 0, MapBits32 = 1, MapGrid32 = 3, MapGrid64 = 4;

  // With the chunk, this decides every byte of a frame. It is two beats, and the last field here
  // comes first in memory; engine/fpga/plan.h is the same in C++.
  typedef struct packed {
    logic [Symbols-1:0][3:0] book;  // the lengths of the built codebook, or all 0
    logic [3:0][63:0] fills;  // bit patterns of the element's width, as is too_large
    logic [127:0] reserved;
    logic [63:0] too_large;  // from this magnitude on, values escape; at most 2^30 steps
    logic [63:0] bound;  // for the header
    logic [3:0][15:0] distances;  // of huffman; those in use come first, the others are 0
    logic [31:0] spare;
    logic [31:0] target_bytes;  // of the frame, if the rate loop is to choose the step; else 0
    logic [15:0] row;  // of pack
    logic [7:0] lag;  // of pack
    logic [7:0] coarse_tiles;  // so many, from the first, round to twice the step
    logic [15:0] exponent;  // signed
    logic [7:0] exact;  // 1: values off the grid escape
    logic [7:0] headroom;  // doublings of the step at which the rate loop starts
    logic [7:0] restart;  // 1: the rate loop forgets earlier chunks
    logic [7:0] mapping;
    logic [7:0] element_type;
    logic [7:0] codec;
    logic [31:0] raw_bytes;  // whole elements, from one up to a chunk
  } plan_t;

  // A plan stays in its slot from before a chunk's first beat until its frame has left. Everything
  // that flows names its slot, so that chunks follow each other without a gap.
  typedef plan_t [Slots-1:0] plans_t;

  // Bytes past the chunk's end are 0.
  typedef struct packed {
    beat_t data;
    slot_t slot;
    logic  last;  // of the chunk
  } input_t;

  // Where a group stands in its chunk.
  typedef struct packed {
    logic [Lanes-1:0] present;  // before the chunk's end
    logic [10:0] count;  // of the whole tile
    slot_t slot;
    logic tile_last;
    logic chunk_last;
  } group_place_t;

  // A group inside the front end.
  typedef struct packed {
    words_t words;
    logic [Lanes-1:0] escaped;
    group_place_t place;
  } word_group_t;

  // 16 elements, ready for either codec. A tile has only as many groups as its elements need.
  typedef struct packed {
    // 0 past the chunk's end. For pack, the first `lag` lanes of a tile hold its seeds.
    words_t residuals;
    logic [Lanes-1:0][63:0] values;  // the elements' bits, zero-extended
    logic [Lanes-1:0] escaped;  // 0 past the chunk's end
    logic [10:0] count;  // of the whole tile: 1 to 1024
    slot_t slot;
    logic tile_last;
    logic chunk_last;
  } group_t;

  // The next bytes of a payload, from the lowest; those after them are 0.
  typedef struct packed {
    beat_t data;
    logic [6:0] bytes;  // 0 to 64
    logic last;  // of a tile, or of a list
  } piece_t;

  // A tile's pieces. The other fields count only on the last.
  typedef struct packed {
    piece_t piece;
    slot_t slot;  // counts on all
    logic chunk_last;
    logic carries;  // a list of the tile uses the built codebook
    logic [10:0] listed;  // escaped values that were written one by one
  } code_t;

  // A frame that is ready to leave.
  typedef struct packed {
    logic [18:0] bytes;
    logic [16:0] listed;
    logic stored;
    logic carries;
    slot_t slot;
  } frame_t;

  // Goes with each beat of a huffman list.
  typedef struct packed {
    logic [10:0] count;  // of the whole list: 1 to 1024
    slot_t slot;
    logic last;
  } list_head_t;

  function automatic logic is_wide(logic [7:0] mapping);
    return mapping == MapGrid64;
  endfunction

  function automatic logic is_grid(logic [7:0] mapping);
    return mapping == MapGrid32 || mapping == MapGrid64;
  endfunction

endpackage
