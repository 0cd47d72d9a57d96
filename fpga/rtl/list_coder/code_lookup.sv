// Turns numbers into words: a code, and raw bits above it. Each lane has its own copy of the
// tables of the lists that wait.
module code_lookup
  import list_coder_pkg::*;
#(
    parameter int CoderLanes = 16,
    parameter int NumberBits = 32
) (
    input  logic                                        clk_i,
    input  logic                                        rst_ni,
    // From code_assigner.
    input  logic                                        write_i,
    input  pair_t                                       write_pair_i,
    input  entry_t    [           1:0]                  entries_i,
    input  choice_t                                     choice_i,
    input  logic                                        choice_valid_i,
    output logic                                        choice_ready_o,
    input  logic      [CoderLanes-1:0][ NumberBits-1:0] numbers_i,
    input  symbol_t   [CoderLanes-1:0]                  symbols_i,
    input  logic      [CoderLanes-1:0]                  present_i,
    input  logic                                        last_i,
    input  logic                                        in_valid_i,
    output logic                                        in_ready_o,
    output logic      [CoderLanes-1:0][LongestWord-1:0] words_o,  // any, where bits_o is 0
    output logic      [CoderLanes-1:0][            5:0] bits_o,
    output beat_tag_t                                   tag_o,
    output logic                                        out_valid_o,
    input  logic                                        out_ready_i
);

  localparam int Tables = 8;

  logic [$clog2(Tables)-1:0] written_table_q, read_table_q;
  choice_t choice;
  logic has_table, moves, takes;

  // With the one that it offers and the one being written, this holds fewer than Tables.
  fifo #(
      .T(choice_t),
      .Depth(Tables / 2)
  ) u_choices (
      .clk_i,
      .rst_ni,
      .in_i(choice_i),
      .in_valid_i(choice_valid_i),
      .in_ready_o(choice_ready_o),
      .out_o(choice),
      .out_valid_o(has_table),
      .out_ready_i(takes && last_i)
  );

  // The stages: entries, parts, words.
  logic [1:0] valid_q;
  beat_tag_t [1:0] tag_q;

  assign moves = !out_valid_o || out_ready_i;
  assign in_ready_o = moves && has_table;
  assign takes = in_valid_i && in_ready_o;

  always_ff @(posedge clk_i) begin
    if (choice_valid_i && choice_ready_o) written_table_q <= written_table_q + 1'b1;
    if (takes && last_i) read_table_q <= read_table_q + 1'b1;
    if (moves) begin
      {out_valid_o, valid_q} <= {valid_q, takes};
      {tag_o, tag_q} <= {tag_q, choice, last_i};
    end
    if (!rst_ni) begin
      written_table_q <= '0;
      read_table_q <= '0;
      valid_q <= '0;
      out_valid_o <= 1'b0;
    end
  end

  for (genvar lane = 0; lane < CoderLanes; lane++) begin : g_lane
    entry_t [1:0] entries;
    entry_t entry;
    symbol_t symbol_q;
    logic present_q;
    logic [NumberBits-1:0] number_q;
    logic [31:0] raw_q;
    logic [LongestCode-1:0] code_q;
    logic [LongestCode:0] scale_q;
    logic [5:0] raw_count, bits_q;

    ram #(
        .Width($bits(entries)),
        .Depth(Tables << $bits(pair_t))
    ) u_tables (
        .clk_i,
        .write_i,
        .write_address_i({written_table_q, write_pair_i}),
        .data_i(entries_i),
        .read_i(moves),
        .read_address_i({read_table_q, symbols_i[lane][5:1]}),
        .data_o(entries)
    );

    assign entry = entries[symbol_q[0]];
    assign raw_count = entry.outlier ? 6'd32 : 6'(raw_bits(symbol_q[5:1]));

    always_ff @(posedge clk_i) begin
      if (moves) begin
        symbol_q <= symbols_i[lane];
        present_q <= present_i[lane];
        number_q <= numbers_i[lane];

        raw_q <= 32'(number_q) & ~(32'hffffffff << raw_count);
        code_q <= entry.code;
        scale_q <= 11'd1 << entry.length;
        bits_q <= present_q ? raw_count + 6'(entry.length) : '0;

        // Products shift in DSPs, which are plentiful. Each half fits one.
        words_o[lane] <= {26'(raw_q[31:16]) * 26'(scale_q), 6'd0, code_q}
            | LongestWord'(26'(26'(raw_q[15:0]) * 26'(scale_q)));
        bits_o[lane] <= bits_q;
      end
    end
  end

endmodule
