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

  escaped_group_t in_q;
  logic [63:0] first_value_q;
  logic [5:0] group_q;
  logic wide_q, tile_last_q, chunk_last_q, valid_q, done_q;
  slot_t slot_q;
  bank_t write_bank_q, read_bank_q;

  escapes_t escapes_d, escapes_q;
  logic [3:0][15:0] masks_d, masks_q;
  logic [6:0] mixed_groups, groups;
  logic first, some, mixed, unused_room;

  assign first = group_q == 0;
  assign some = in_q.escaped != '0;
  assign mixed = some && in_q.escaped != '1;
  assign mixed_groups = first ? '0 : escapes_q.mixed_groups;
  assign groups = first ? '0 : escapes_q.groups;

  always_comb begin
    escapes_d = escapes_q;
    if (first) {escapes_d.mixed, escapes_d.whole, escapes_d.count, escapes_d.differ} = '0;
    for (int i = 0; i < Groups; i++) begin
      if (group_q == 6'(i)) {escapes_d.mixed[i], escapes_d.whole[i]} = {mixed, &in_q.escaped};
    end
    escapes_d.mixed_groups = mixed_groups + 7'(mixed);
    escapes_d.groups = groups + 7'(some);
    escapes_d.count += 11'($countones(in_q.escaped));
    if (groups == 0) escapes_d.first_value = first_value_q;
    for (int i = 0; i < Lanes; i++) begin
      escapes_d.differ |= in_q.escaped[i] && in_q.values[i] != escapes_d.first_value;
    end
    {escapes_d.wide, escapes_d.slot, escapes_d.chunk_last} = {wide_q, slot_q, chunk_last_q};

    masks_d = mixed_groups[1:0] == 0 ? '0 : masks_q;
    for (int i = 0; i < 4; i++) if (mixed_groups[1:0] == 2'(i)) masks_d[i] = in_q.escaped;
  end

  always_ff @(posedge clk_i) begin
    in_q <= in_i;
    first_value_q <= in_i.values[4'(lowest_bit(32'(in_i.escaped)))];
    {group_q, wide_q, slot_q} <= {group_i, wide_i, slot_i};
    {tile_last_q, chunk_last_q} <= {tile_last_i, chunk_last_i};
    if (valid_q) escapes_q <= escapes_d;
    if (valid_q && mixed) masks_q <= masks_d;
    valid_q <= rst_ni && valid_i;
    done_q  <= rst_ni && valid_q && tile_last_q;
    if (!rst_ni) begin
      {write_bank_q, read_bank_q} <= '0;
    end else begin
      if (valid_q && tile_last_q) write_bank_q <= write_bank_q + 1'b1;
      if (escapes_valid_o && escapes_ready_i) read_bank_q <= read_bank_q + 1'b1;
    end
  end

  fifo #(
      .T(escapes_t),
      .Depth(Tiles)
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
