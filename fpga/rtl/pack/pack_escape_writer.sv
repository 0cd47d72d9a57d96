// Writes a tile's escapes, or one empty piece if it has none. A piece is the two maps of groups,
// four masks, one value, or 64 bytes of a group that escapes whole.
module pack_escape_writer
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  escapes_t escapes_i,
    input  logic     escapes_valid_i,
    output logic     escapes_ready_o,

    output logic                  read_o,
    output logic           [ 5:0] index_o,
    input  logic           [63:0] masks_i,
    input  escaped_group_t        group_i,

    output code_t out_o,
    output logic  out_valid_o,
    input  logic  out_ready_i
);

  typedef enum logic [1:0] {
    Maps,
    Masks,
    OneValue,
    Values
  } part_e;

  // A step through the section, which meets what was read for it.
  typedef struct packed {
    part_e part;
    logic [127:0] data;  // of Maps and OneValue
    logic [4:0] bytes;  // of Values: for each
    logic [10:0] listed;
    slot_t slot;
    logic chunk_last;
    logic last;
  } step_t;

  part_e part_d, part_q, values_part;
  logic [5:0] index_d, index_q;
  logic [6:0] masks_left;
  step_t step_d, step_q;
  logic step_valid_q, step_done, advance;

  assign values_part = escapes_i.differ ? Values : OneValue;
  assign masks_left = escapes_i.mixed_groups - {1'b0, index_q[3:0], 2'b0};

  always_comb begin
    step_d = '{
        part: part_q,
        data: '0,
        bytes: escapes_i.wide ? 5'd8 : 5'd4,
        listed: escapes_i.differ ? escapes_i.count : '0,
        slot: escapes_i.slot,
        chunk_last: escapes_i.chunk_last,
        last: 1'b0
    };
    part_d = part_q;
    unique case (part_q)
      Maps: begin
        step_d.data = {escapes_i.mixed, escapes_i.whole};
        step_d.last = escapes_i.groups == 0;
        step_d.bytes = step_d.last ? 5'd0 : 5'd16;
        part_d = escapes_i.mixed_groups == 0 ? values_part : Masks;
      end
      Masks: begin
        step_d.bytes = masks_left < 4 ? {2'b0, masks_left[1:0], 1'b0} : 5'd8;
        if (masks_left <= 4) part_d = values_part;
      end
      OneValue: begin
        step_d.data = 128'(escapes_i.value);
        step_d.last = 1'b1;
      end
      Values: step_d.last = 7'(index_q) + 7'd1 == escapes_i.groups;
    endcase
    if (step_d.last) part_d = Maps;
    index_d = part_d == part_q && part_q != Maps ? index_q + 1'b1 : '0;
  end

  assign advance = !out_valid_o || out_ready_i;
  assign read_o = !step_valid_q || (advance && step_done);
  assign index_o = index_q;
  assign escapes_ready_o = read_o && step_d.last;

  // A step of Values takes as many cycles as its group has pieces.
  logic [Lanes-1:0] written_q, left, taken;
  logic whole, wide;
  words_t narrow_values;
  beat_t whole_data;
  logic [127:0] short_data;

  assign left = group_i.escaped & ~written_q;
  assign whole = step_q.part == Values && &group_i.escaped;
  assign wide = step_q.bytes == 8;
  assign step_done = step_q.part != Values || taken == left;

  always_comb begin
    if (!whole) taken = left & -left;
    else taken = wide && !written_q[0] ? 16'h00ff : left;

    for (int i = 0; i < Lanes; i++) narrow_values[i] = group_i.values[i][31:0];
    if (!wide) whole_data = narrow_values;
    else whole_data = written_q[0] ? group_i.values[15:8] : group_i.values[7:0];

    unique case (step_q.part)
      Masks:   short_data = 128'(masks_i);
      Values:  short_data = 128'(group_i.values[4'(lowest_bit(32'(left)))]);
      default: short_data = step_q.data;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (read_o) step_q <= step_d;
    if (read_o) written_q <= '0;
    else if (advance) written_q <= written_q | taken;
    if (advance) begin
      out_o.piece.data <= whole ? whole_data : beat_t'(short_data);
      out_o.piece.bytes <= whole ? 7'(BeatBytes) : 7'(step_q.bytes);
      out_o.piece.last <= step_q.last && step_done;
      out_o.slot <= step_q.slot;
      out_o.chunk_last <= step_q.chunk_last;
      out_o.carries <= 1'b0;
      out_o.listed <= step_q.listed;
    end
    if (!rst_ni) begin
      part_q <= Maps;
      {index_q, step_valid_q, out_valid_o} <= '0;
    end else begin
      if (read_o && escapes_valid_i) begin
        part_q  <= part_d;
        index_q <= index_d;
      end
      if (read_o) step_valid_q <= escapes_valid_i;
      if (advance) out_valid_o <= step_valid_q;
    end
  end

endmodule
