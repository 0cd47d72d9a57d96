// Surveys the escapes of each tile, and keeps the masks of its mixed groups, four to a word, and
// the groups that have escapes.
module pack_escape_store
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input escaped_group_t       in_i,
    input logic           [5:0] group_i,
    input logic                 wide_i,
    input slot_t                slot_i,
    input logic                 tile_last_i,
    input logic                 chunk_last_i,
    input logic                 valid_i,

    output escapes_t escapes_o,
    output logic     escapes_valid_o,
    input  logic     escapes_ready_i,

    // Reads from the tile of escapes_o.
    input  logic                  read_i,
    input  logic           [ 5:0] index_i,
    output logic           [63:0] masks_o,
    output escaped_group_t        group_o
);

  typedef struct packed {
    logic [5:0] group;
    logic wide;
    slot_t slot;
    logic tile_last;
    logic chunk_last;
  } place_t;

  // The values are compared with the OR of those in the tile's first group that has escapes. If all
  // are the same, that is their value.
  escaped_group_t early_q, in_q;
  place_t early_place_q, place_q;
  logic [63:0] any, value_q;
  logic early_valid_q, valid_q, done_q, found, found_q;

  assign found = found_q && early_place_q.group != 0;

  always_comb begin
    any = '0;
    for (int i = 0; i < Lanes; i++) any |= early_q.values[i];
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) early_q.values[i] <= in_i.escaped[i] ? in_i.values[i] : '0;
    early_q.escaped <= in_i.escaped;
    early_place_q <= {group_i, wide_i, slot_i, tile_last_i, chunk_last_i};
    early_valid_q <= rst_ni && valid_i;
    if (early_valid_q && !found) begin
      value_q <= any;
      found_q <= early_q.escaped != '0;
    end
    in_q <= early_q;
    place_q <= early_place_q;
    valid_q <= rst_ni && early_valid_q;
  end

  bank_t write_bank_q, read_bank_q;
  escapes_t escapes_d, escapes_q;
  logic [3:0][15:0] masks_d, masks_q;
  logic [6:0] mixed_groups, groups;
  logic first, some, mixed, unused_room;

  assign first = place_q.group == 0;
  assign some = in_q.escaped != '0;
  assign mixed = some && in_q.escaped != '1;
  assign mixed_groups = first ? '0 : escapes_q.mixed_groups;
  assign groups = first ? '0 : escapes_q.groups;

  always_comb begin
    escapes_d = escapes_q;
    if (first) {escapes_d.mixed, escapes_d.whole, escapes_d.count, escapes_d.differ} = '0;
    escapes_d.mixed |= Groups'(mixed) << place_q.group;
    escapes_d.whole |= Groups'(&in_q.escaped) << place_q.group;
    escapes_d.mixed_groups = mixed_groups + 7'(mixed);
    escapes_d.groups = groups + 7'(some);
    escapes_d.count += 11'($countones(in_q.escaped));
    escapes_d.value = value_q;
    for (int i = 0; i < Lanes; i++) begin
      escapes_d.differ |= in_q.escaped[i] && in_q.values[i] != value_q;
    end
    escapes_d.wide = place_q.wide;
    escapes_d.slot = place_q.slot;
    escapes_d.chunk_last = place_q.chunk_last;

    masks_d = mixed_groups[1:0] == 0 ? '0 : masks_q;
    for (int i = 0; i < 4; i++) if (mixed_groups[1:0] == 2'(i)) masks_d[i] = in_q.escaped;
  end

  always_ff @(posedge clk_i) begin
    if (valid_q) escapes_q <= escapes_d;
    if (valid_q && mixed) masks_q <= masks_d;
    done_q <= rst_ni && valid_q && place_q.tile_last;
    if (!rst_ni) begin
      {write_bank_q, read_bank_q} <= '0;
    end else begin
      if (valid_q && place_q.tile_last) write_bank_q <= write_bank_q + 1'b1;
      if (escapes_valid_o && escapes_ready_i) read_bank_q <= read_bank_q + 1'b1;
    end
  end

  fifo #(
      .T(escapes_t),
      .Depth(QueueDepth)
  ) u_surveys (
      .clk_i,
      .rst_ni,
      .in_i(escapes_q),
      .in_valid_i(done_q),
      .in_ready_o(unused_room),
      .out_o(escapes_o),
      .out_valid_o(escapes_valid_o),
      .out_ready_i(escapes_ready_i)
  );

  ram #(
      .Width($bits(masks_d)),
      .Depth(Tiles * Groups / 4)
  ) u_masks (
      .clk_i,
      .write_i(valid_q && mixed),
      .write_address_i({write_bank_q, mixed_groups[5:2]}),
      .data_i(masks_d),
      .read_i,
      .read_address_i({read_bank_q, index_i[3:0]}),
      .data_o(masks_o)
  );

  ram #(
      .Width($bits(escaped_group_t)),
      .Depth(Tiles * Groups)
  ) u_groups (
      .clk_i,
      .write_i(valid_q && some),
      .write_address_i({write_bank_q, groups[5:0]}),
      .data_i(in_q),
      .read_i,
      .read_address_i({read_bank_q, index_i}),
      .data_o(group_o)
  );

endmodule
