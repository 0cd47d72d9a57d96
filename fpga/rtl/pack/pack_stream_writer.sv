// Writes a tile's stream, a piece a cycle: the head with the seeds and, for each slice, its table
// of widths and each quad of groups that is not all 0.
module pack_stream_writer
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input words_t zigzags_i,
    input logic   zigzags_valid_i,

    input  head_t head_i,
    input  logic  head_valid_i,
    output logic  head_ready_o,

    output piece_t out_o,
    output logic   out_valid_o,
    input  logic   out_ready_i
);

  // The pieces after the head, which are written from the lowest bit.
  typedef struct packed {
    logic [Slices-1:0][Quads:0] slices;  // the table, then the quads
    logic spill;  // the head with 16 seeds is two bytes longer than a piece
  } todo_t;

  slice_t [Slices-1:0] slices;
  slice_group_t [Slices-1:0][Quad-1:0] groups;
  logic [Slices-1:0] slices_valid;
  logic [Slices-1:0][255:0] tables;
  logic advance, issue, is_table;
  logic [1:0] current;
  logic [3:0] quad;
  bank_t bank_q;

  for (genvar k = 0; k < Slices; k++) begin : g_slice
    logic [Lanes-1:0][7:0] bytes;
    always_comb for (int i = 0; i < Lanes; i++) bytes[i] = zigzags_i[i][8*k+:8];

    pack_slice_store u_store (
        .clk_i,
        .rst_ni,
        .bytes_i(bytes),
        .valid_i(zigzags_valid_i),
        .slice_o(slices[k]),
        .slice_valid_o(slices_valid[k]),
        .slice_ready_i(head_ready_o),
        .read_i(advance),
        .table_i(is_table && current == 2'(k)),
        .bank_i(bank_q),
        .quad_i(quad),
        .groups_o(groups[k]),
        .table_o(tables[k])
    );
  end

  // Choosing the next piece.
  todo_t todo_d, todo_q;
  logic started_q, is_quad;
  logic [Quads:0] current_todo;
  slice_t slice;

  assign advance = !out_valid_o || out_ready_i;
  assign issue = advance && head_valid_i && &slices_valid;
  assign head_ready_o = issue && todo_d == '0;

  always_comb begin
    todo_d = todo_q & (todo_q - 1'b1);
    if (!started_q) begin
      todo_d.spill = head_i.seed_count == 5'(Lanes);
      for (int k = 0; k < Slices; k++) begin
        todo_d.slices[k] = {slices[k].quads, slices[k].table_bytes != 0};
      end
    end
    current = '0;
    for (int k = Slices - 1; k >= 0; k--) if (todo_q.slices[k] != '0) current = 2'(k);
    // Constant indices, since a variable one into an odd width synthesises to a barrel shifter.
    slice = slices[0];
    current_todo = todo_q.slices[0];
    for (int k = 1; k < Slices; k++) begin
      if (current == 2'(k)) {slice, current_todo} = {slices[k], todo_q.slices[k]};
    end
  end

  assign is_table = started_q && !todo_q.spill && current_todo[0];
  assign is_quad = started_q && !todo_q.spill && !current_todo[0];
  assign quad = 4'(lowest_bit(32'(current_todo[Quads:1])));

  // Pieces that need no memory are ready at once, and travel beside those that do.
  logic [15:0] header;
  logic [8*BeatBytes+15:0] head;
  beat_t head_q;
  logic [255:0] any_table;
  logic [6:0] bytes_q;
  logic last_q, planes_q, raw_q;
  logic [1:0] current_q;
  piece_t direct_q, delayed_q;
  logic [2:0] valid_q;
  logic unused_slice;

  assign header = {
    2'b0,
    head_i.seed_count != 0,
    head_i.shift,
    slices[3].form,
    slices[2].form,
    slices[1].form,
    slices[0].form
  };
  assign head = {head_i.seeds, header};
  assign any_table = tables[0] | tables[1] | tables[2] | tables[3];
  assign unused_slice = ^slice.quads;

  always_ff @(posedge clk_i) begin
    if (issue) todo_q <= todo_d;
    if (advance) begin
      head_q[15:0] <= !started_q ? head[15:0] : todo_q.spill ? head[8*BeatBytes+:16] : '0;
      head_q[8*BeatBytes-1:16] <= started_q ? '0 : head[8*BeatBytes-1:16];
      if (!started_q) bytes_q <= todo_d.spill ? 7'(BeatBytes) : {head_i.seed_count, 2'd2};
      else if (todo_q.spill) bytes_q <= 7'd2;
      else bytes_q <= is_table ? 7'(slice.table_bytes) : '0;
      last_q <= todo_d == '0;
      planes_q <= is_quad && slice.form != FormRaw;
      raw_q <= is_quad && slice.form == FormRaw;
      current_q <= current;

      direct_q <= '{data: head_q | beat_t'(any_table), bytes: bytes_q, last: last_q};
      delayed_q <= direct_q;
    end
    if (!rst_ni) begin
      {started_q, bank_q, valid_q} <= '0;
    end else begin
      if (issue) started_q <= !head_ready_o;
      if (head_ready_o) bank_q <= bank_q + 1'b1;
      if (advance) valid_q <= {valid_q[1:0], issue};
    end
  end

  slice_group_t [Quad-1:0] quad_groups;
  beat_t quad_data;
  logic [6:0] quad_bytes;

  assign quad_groups = current_q[1] ? (current_q[0] ? groups[3] : groups[2])
                                    : (current_q[0] ? groups[1] : groups[0]);

  pack_planes u_planes (
      .clk_i,
      .advance_i(advance),
      .groups_i(quad_groups),
      .planes_i(planes_q),
      .raw_i(raw_q),
      .data_o(quad_data),
      .bytes_o(quad_bytes)
  );

  assign out_o = delayed_q | {quad_data, quad_bytes, 1'b0};
  assign out_valid_o = valid_q[2];

endmodule
