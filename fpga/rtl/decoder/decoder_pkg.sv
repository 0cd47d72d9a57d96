// What the stages of pack_decoder share.
package decoder_pkg;

  // Every part of a tile is a whole number of u16, so places in a frame count those.
  typedef logic [17:0] place_t;
  localparam int RingBeats = 512;
  // More than any tile that decodes, and two of them fit in the ring.
  localparam int MaxTileBytes = 14336;

  typedef struct packed {
    logic [31:0] crc;
    logic [15:0] row;
    logic signed [15:0] exponent;
    logic [63:0] bound;
    logic [31:0] frame_bytes;
    logic [31:0] raw_bytes;
    logic [7:0] lag;
    logic [7:0] mapping;
    logic [7:0] flags;
    logic [7:0] element_type;
    logic [7:0] codec;
    logic [7:0] version;
    logic [15:0] magic;
  } header_t;

  // What the stages need of a header. It holds until the frame's last beat has left them.
  typedef struct packed {
    logic [14:0] row;
    logic [10:0] exponent;
    logic [4:0] lag;
    logic rotated;
    logic grid;
    logic wide;
  } format_t;

  // The ring has a copy for each reader, and all take the same writes.
  typedef struct packed {
    sluice_pkg::beat_t data;
    logic [$clog2(RingBeats)-1:0] address;
    logic valid;
  } ring_write_t;

  // A slice of any form.
  typedef struct packed {
    logic [63:0][3:0] widths;  // of the groups that are present, in order
    logic [63:0] present;
    place_t planes;
    logic raw;
  } slice_layout_t;

  // The seeds and the places that later stages take when a tile's first beat reaches them.
  typedef struct packed {
    sluice_pkg::words_t seeds;  // the last is in the last lane
    place_t start;
    place_t values;
    place_t limit;
  } anchors_t;

  // Where the parts of a tile lie. In a stored frame, every group of a tile escapes whole.
  typedef struct packed {
    slice_layout_t [3:0] slices;
    anchors_t anchors;
    logic [63:0] whole;
    logic [63:0] mixed;
    place_t masks;
    logic [13:0] bytes;  // that it decodes to, with those after the last whole element
    logic [4:0] shift;
    logic alike;  // its escapes share one value
    logic counted;  // its escapes must use up its values
    logic last;
    logic refused;  // it has no bytes, and only ends the frame
  } tile_t;

  // Goes down the pipeline for each beat of output. A group of f64 has two.
  typedef struct packed {
    logic valid;
    logic second;  // of its group
    logic tile_first;
    logic tile_last;
    logic last;
    logic alike;
    logic counted;
    logic refused;
    logic [6:0] bytes;
    logic [15:0] escaped;  // of the whole group
  } token_t;

endpackage
