// What the parts of pack_writer share. docs/frame-format.md defines the terms.
package pack_pkg;

  localparam int Groups = 64;  // in a tile
  localparam int Slices = 4;
  localparam int Quad = 4;  // groups of a slice that go into one piece
  localparam int Quads = Groups / Quad;

  // Every memory and queue has room for so many tiles, and pack_writer lets no more in. So only the
  // stages that give pieces ever stall.
  localparam int Tiles = 8;
  typedef logic [$clog2(Tiles)-1:0] bank_t;

  localparam int QueueDepth = 128;  // more than is needed, but a shorter queue is made of LUTs

  typedef enum logic [1:0] {
    FormZero,
    FormDense,
    FormSparse,
    FormRaw
  } form_e;

  typedef struct packed {
    logic [15:0][31:0] seeds;  // 0 from `seed_count` on
    logic [4:0] seed_count;  // the lag, or 0 if all seeds are 0
    logic [4:0] shift;
  } head_t;

  // One group of one slice.
  typedef struct packed {
    logic [3:0] width;
    logic [15:0][7:0] bytes;
  } slice_group_t;

  typedef struct packed {
    form_e form;
    logic [5:0] table_bytes;
    logic [Quads-1:0] quads;  // those that have bytes to write
  } slice_t;

  typedef struct packed {
    logic [Groups-1:0] mixed;
    logic [Groups-1:0] whole;
    logic [6:0] mixed_groups;
    logic [6:0] groups;  // whole or mixed
    logic [10:0] count;
    logic [63:0] value;  // of all, unless they differ
    logic differ;
    logic wide;
    sluice_pkg::slot_t slot;
    logic chunk_last;
  } escapes_t;

  typedef struct packed {
    logic [15:0][63:0] values;
    logic [15:0] escaped;
  } escaped_group_t;

  // 0 if no bit is set.
  function automatic logic [4:0] lowest_bit(logic [31:0] bits);
    logic [31:0] alone = bits & -bits;
    return {
      |(alone & 32'hffff0000),
      |(alone & 32'hff00ff00),
      |(alone & 32'hf0f0f0f0),
      |(alone & 32'hcccccccc),
      |(alone & 32'haaaaaaaa)
    };
  endfunction

endpackage
