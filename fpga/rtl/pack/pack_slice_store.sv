// Takes one slice of each tile, a group a cycle. It works out the form and the table of widths, and
// keeps the groups so that four can be read at once.
module pack_slice_store
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input logic [Lanes-1:0][7:0] bytes_i,
    input logic                  valid_i,

    output slice_t slice_o,
    output logic   slice_valid_o,
    input  logic   slice_ready_i,

    // Reads four groups, and the table of slice_o if it is asked for; else table_o is 0.
    input  logic                    read_i,
    input  logic                    table_i,
    input  bank_t                   bank_i,
    input  logic         [     3:0] quad_i,
    output slice_group_t [Quad-1:0] groups_o,
    output logic         [   255:0] table_o
);

  localparam int RawPlanes = 496;
  localparam int SparseGroups = 32;

  typedef struct packed {
    form_e form;
    logic [Groups-1:0][3:0] widths;
    logic [SparseGroups-1:0][3:0] used_widths;
    logic [Groups-1:0] used;
    logic [5:0] table_bytes;
    logic [Quads-1:0] quads;
  } survey_t;

  logic [7:0] any;
  logic [3:0] width;
  slice_group_t group_q;
  logic valid_q, done_q, first;
  logic [5:0] index_q;
  bank_t bank_q;

  logic [Groups-1:0][3:0] widths_q;
  logic [SparseGroups-1:0][3:0] used_widths_q;
  logic [Groups-1:0] used_q;
  logic [6:0] used_count_q;
  logic [9:0] planes_q;

  always_comb begin
    any = '0;
    for (int i = 0; i < Lanes; i++) any |= bytes_i[i];
    width = '0;
    for (int i = 0; i < 8; i++) if (any[i]) width = 4'(i + 1);
  end

  assign first = index_q == 0;

  always_ff @(posedge clk_i) begin
    group_q <= '{width: width, bytes: bytes_i};
    valid_q <= rst_ni && valid_i;
    done_q  <= rst_ni && valid_q && &index_q;
    if (!rst_ni) {bank_q, index_q} <= '0;
    else if (valid_q) {bank_q, index_q} <= {bank_q, index_q} + 1'b1;
    // A tile's groups come without a gap, so the survey needs no enable.
    widths_q <= {group_q.width, widths_q[Groups-1:1]};
    used_q <= {group_q.width != 0, used_q[Groups-1:1]};
    used_count_q <= (first ? '0 : used_count_q) + 7'(group_q.width != 0);
    planes_q <= (first ? '0 : planes_q) + 10'(group_q.width);
    if (first || used_count_q == 0) used_widths_q[0] <= group_q.width;
    for (int i = 1; i < SparseGroups; i++) begin
      if (first) used_widths_q[i] <= '0;
      else if (used_count_q == 7'(i)) used_widths_q[i] <= group_q.width;
    end
  end

  survey_t survey, oldest;
  logic unused_room;

  always_comb begin
    survey.widths = widths_q;
    survey.used_widths = used_widths_q;
    survey.used = used_q;
    for (int i = 0; i < Quads; i++) survey.quads[i] = |used_q[Quad*i+:Quad];
    survey.table_bytes = '0;
    if (used_count_q == 0) begin
      survey.form = FormZero;
    end else if (planes_q >= 10'(RawPlanes)) begin
      survey.form = FormRaw;  // so full that every quad is used
    end else if (used_count_q <= 7'(SparseGroups)) begin
      survey.form = FormSparse;
      survey.table_bytes = 6'd8 + {5'((used_count_q + 7'd3) >> 2), 1'b0};
    end else begin
      survey.form = FormDense;
      survey.table_bytes = 6'd32;
    end
  end

  fifo #(
      .T(survey_t),
      .Depth(QueueDepth)
  ) u_surveys (
      .clk_i,
      .rst_ni,
      .in_i(survey),
      .in_valid_i(done_q),
      .in_ready_o(unused_room),
      .out_o(oldest),
      .out_valid_o(slice_valid_o),
      .out_ready_i(slice_ready_i)
  );

  logic [Groups/2-1:0][7:0] dense;
  for (genvar i = 0; i < Groups / 2; i++) begin : g_dense
    assign dense[i] = {oldest.widths[i+Groups/2], oldest.widths[i]};
  end

  // Registers that clear are free, and their OR is cheaper than a multiplexer.
  logic [255:0] dense_q;
  logic [191:0] sparse_q;

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      dense_q  <= table_i && oldest.form == FormDense ? dense : '0;
      sparse_q <= table_i && oldest.form == FormSparse ? {oldest.used_widths, oldest.used} : '0;
    end
  end

  assign table_o = dense_q | 256'(sparse_q);
  assign slice_o = '{form: oldest.form, table_bytes: oldest.table_bytes, quads: oldest.quads};

  for (genvar i = 0; i < Quad; i++) begin : g_memory
    ram #(
        .Width($bits(slice_group_t)),
        .Depth(Tiles * Quads)
    ) u_groups (
        .clk_i,
        .write_i(valid_q && index_q[1:0] == 2'(i)),
        .write_address_i({bank_q, index_q[5:2]}),
        .data_i(group_q),
        .read_i,
        .read_address_i({bank_i, quad_i}),
        .data_o(groups_o[i])
    );
  end

endmodule
