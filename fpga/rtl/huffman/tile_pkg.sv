// What the stages of huffman_writer hand each other. docs/huffman-format.md explains the terms.
package tile_pkg;
  import sluice_pkg::*;

  localparam int PlaceLanes = 8;  // of the list coder for places
  localparam int PlaceBits = 11;
  localparam int QueueDepth = 256;  // four tiles of groups; a queue must hold at least one

  typedef logic [Lanes-1:0] mask_t;
  typedef logic [$clog2(Lanes)-1:0] lane_t;
  typedef logic [$clog2(TileBeats)-1:0] index_t;  // of a group in its tile
  typedef logic [10:0] count_t;
  typedef logic [63:0] value_t;
  typedef value_t [Lanes-1:0] values_t;

  typedef enum logic [1:0] {
    FormZero,
    FormDense,
    FormGroups,
    FormSparse
  } form_e;

  // What is known of a tile after one pass.
  typedef struct packed {
    form_e form;
    logic [4:0] shift;
    count_t numbers;  // in the list of residuals
    logic [TileBeats-1:0] groups;  // those that have a nonzero
    value_t common;  // an escape that is likely to have many equals
    slot_t slot;
    logic chunk_last;
  } survey_t;

  // A group on its way to the second pass.
  typedef struct packed {
    words_t  residuals;
    values_t values;
    mask_t   used;  // the lanes before the tile's end
    mask_t   nonzero;
    mask_t   escaped;
    index_t  index;
  } surveyed_t;

  // What is known after two passes. A section without edges is left out.
  typedef struct packed {
    survey_t survey;
    count_t common_edges;
    count_t listed_edges;
    count_t listed;
  } tile_t;

  // A group's part in the places of a list. Groups without any are skipped, but never the last.
  typedef struct packed {
    mask_t mask;
    index_t index;
    list_head_t head;
  } places_t;

  // A tile's lists of places, in the order in which they are written.
  localparam int NonzeroPlaces = 0, CommonPlaces = 1, ListedPlaces = 2, PlaceLists = 3;
  typedef logic [PlaceLists-1:0] place_lists_t;

  // A group's escapes that are written one by one.
  typedef struct packed {
    values_t values;
    mask_t   mask;
  } listed_t;

  typedef struct packed {
    piece_t piece;
    logic   carries;
  } coded_t;

  function automatic place_lists_t place_lists(form_e form, count_t common, count_t listed);
    return {listed != '0, common != '0, form == FormSparse};
  endfunction

  function automatic logic [4:0] ones(mask_t mask);
    logic [3:0][2:0] sums;
    for (int i = 0; i < 4; i++) begin
      sums[i] = 3'(mask[4*i]) + 3'(mask[4*i+1]) + 3'(mask[4*i+2]) + 3'(mask[4*i+3]);
    end
    return (5'(sums[0]) + 5'(sums[1])) + (5'(sums[2]) + 5'(sums[3]));
  endfunction

  // 0 if there is none.
  function automatic lane_t first_lane(mask_t mask);
    first_lane = '0;
    for (int i = Lanes - 1; i >= 0; i--) if (mask[i]) first_lane = lane_t'(i);
  endfunction

endpackage
