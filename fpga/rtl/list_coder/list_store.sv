// Appends strings of bits to a list, and gives the list once its length is known for the head.
// A list starts on a row of the store. Rows are in banks of 64 bits, so that a string which crosses
// into the next row is still written in one cycle.
module list_store
  import sluice_pkg::*;
  import list_coder_pkg::*;
#(
    parameter int StringBits = 320
) (
    input  logic                       clk_i,
    input  logic                       rst_ni,
    input  logic      [StringBits-1:0] string_i,
    input  logic      [           8:0] bits_i,
    input  beat_tag_t                  tag_i,
    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    output piece_t                     out_o,
    output logic                       carries_o,
    output logic                       out_valid_o,
    input  logic                       out_ready_i
);

  localparam int Banks = (StringBits + 63) / 64 + 1;
  localparam int RowBytes = 8 * Banks;
  localparam int Rows = 512;  // the longest list has 5,379 bytes
  localparam int HeadBytes = 3;

  typedef logic [$clog2(Rows)-1:0] row_t;
  typedef logic [$clog2(Banks)-1:0] bank_t;
  typedef struct packed {
    choice_t choice;
    logic [12:0] bytes;  // with the head
  } list_t;

  // First a string is moved to its place within a bank's word.
  logic [15:0] list_bits_d, list_bits_q;
  logic [Banks-1:0][63:0] shifted;
  bank_t filled_q;  // words that it completes
  logic valid_q, last_q, partial_q, has_room_q, lists_ready, writes;
  list_t written_q;

  assign list_bits_d = list_bits_q + 16'(bits_i);
  assign in_ready_o = has_room_q && lists_ready;
  assign writes = valid_q && in_ready_o;

  string_shifter #(
      .InBits(StringBits),
      .OutBits(64 * Banks),
      .ShiftBits(6)
  ) u_shifter (
      .clk_i,
      .enable_i(in_ready_o),
      .string_i,
      .shift_i (list_bits_q[5:0]),
      .string_o(shifted)
  );

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      valid_q <= in_valid_i;
      last_q <= tag_i.last;
      filled_q <= bank_t'(list_bits_d[15:6] - list_bits_q[15:6]);
      partial_q <= list_bits_d[5:0] != 0;
      written_q <= '{choice: tag_i.choice, bytes: 13'((list_bits_d + 16'd7) >> 3)};
      if (in_valid_i) list_bits_q <= tag_i.last ? 16'(8 * HeadBytes) : list_bits_d;
    end
    if (!rst_ni) begin
      valid_q <= 1'b0;
      list_bits_q <= 16'(8 * HeadBytes);
    end
  end

  // Then its words go to their banks. An unfinished one is written too, and again with the next.
  logic [Banks-1:0][63:0] words;
  logic [63:0] unfinished_q;
  row_t write_row_q, read_row_q;
  bank_t bank_d, bank_q;
  logic wraps;

  always_comb begin
    words = shifted;
    words[0] |= unfinished_q;
    wraps  = 4'(bank_q) + 4'(filled_q) >= 4'(Banks);
    bank_d = bank_q + filled_q - (wraps ? bank_t'(Banks) : '0);
  end

  always_ff @(posedge clk_i) begin
    has_room_q <= write_row_q - read_row_q < row_t'(Rows - 8);
    if (writes) begin
      unfinished_q <= last_q ? '0 : words[filled_q];
      bank_q <= last_q ? '0 : bank_d;
      write_row_q <= write_row_q + row_t'(wraps) + row_t'(last_q && (bank_d != 0 || partial_q));
    end
    if (!rst_ni) begin
      unfinished_q <= '0;
      bank_q <= '0;
      write_row_q <= '0;
    end
  end

  list_t list;
  logic has_list, moves, reads, ends;
  logic [12:0] read_bytes_q, left;
  logic [Banks-1:0][63:0] row_q;

  fifo #(
      .T(list_t),
      .Depth(32)
  ) u_lists (
      .clk_i,
      .rst_ni,
      .in_i(written_q),
      .in_valid_i(valid_q && last_q && has_room_q),
      .in_ready_o(lists_ready),
      .out_o(list),
      .out_valid_o(has_list),
      .out_ready_i(moves && ends)
  );

  assign moves = !out_valid_o || out_ready_i;
  assign reads = moves && has_list;
  assign left = list.bytes - read_bytes_q;
  assign ends = left <= 13'(RowBytes);

  // A rotation by the bank, in two steps of a LUT each.
  logic [63:0] turned[Banks];

  for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
    logic [63:0] word, memory_q[Rows];
    row_t written_row;

    assign written_row  = write_row_q + row_t'(bank_t'(bank) < bank_q);
    assign turned[bank] = bank_q[0] ? words[(bank+Banks-1)%Banks] : words[bank];

    always_comb begin
      word = turned[bank];
      for (int first = 2; first < Banks; first += 2) begin
        if (bank_q >> 1 == bank_t'(first / 2)) word = turned[(bank+Banks-first)%Banks];
      end
    end

    // Banks past a list's end may hold an earlier list. The RAM's output reset clears them.
    always_ff @(posedge clk_i) begin
      if (writes) memory_q[written_row] <= word;
      if (moves) row_q[bank] <= left > 13'(8 * bank) ? memory_q[read_row_q] : '0;
    end
  end

  logic [8*HeadBytes-1:0] head_q;
  logic [6:0] bytes_q;
  logic ends_q;

  always_ff @(posedge clk_i) begin
    if (moves) begin
      out_valid_o <= has_list;
      head_q <= read_bytes_q == 0 ? {16'(list.bytes) - 16'(HeadBytes), list.choice.book} : '0;
      bytes_q <= ends ? left[6:0] : 7'(RowBytes);
      ends_q <= ends;
      carries_o <= list.choice.carries;
    end
    if (reads) begin
      read_row_q   <= read_row_q + 1'b1;
      read_bytes_q <= ends ? '0 : read_bytes_q + 13'(RowBytes);
    end
    if (!rst_ni) begin
      out_valid_o  <= 1'b0;
      read_row_q   <= '0;
      read_bytes_q <= '0;
    end
  end

  assign out_o = '{data: beat_t'(row_q) | beat_t'(head_q), bytes: bytes_q, last: ends_q};

endmodule
