// The code lengths of the dictionary and of each slot's built book. Reads take a cycle.
module book_shelf
  import sluice_pkg::*;
  import list_coder_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input  plans_t                        plans_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  slot_t                         load_slot_i,
    input  logic                          load_i,
    output logic         [     Slots-1:0] loading_o,
    // For the choice. Book b is in row b / 12 of bank b % 12, so candidates never share a bank.
    input  logic                          compare_i,
    input  logic         [Candidates-1:0][3:0] compared_rows_i,
    input  slot_t                         compared_slot_i,
    input  pair_t                         compared_pair_i,
    output lengths_t     [  Candidates:0] compared_o,  // the built book comes last
    // For the chosen book, which must be held. The plain one has only lengths of 0.
    input  logic         [           7:0] book_i,
    input  slot_t                         slot_i,
    input  pair_t                         pair_i,
    output lengths_t                      lengths_o,
    output first_codes_t                  first_codes_o
);

  localparam int Pairs = Symbols / 2;
  localparam int Rows = DictionaryBooks / Candidates;

  // Where a book is, by table, as a divider would be deep.
  logic [3:0] row, bank, bank_q;
  lengths_t [Candidates-1:0] banks_q;

  always_comb begin
    row  = '0;
    bank = book_i[3:0];
    for (int quad = 0; quad < DictionaryBooks / 4; quad++) begin
      if (book_i[7:2] == 6'(quad)) {row, bank[3:2]} = {4'(quad / 3), 2'(quad % 3)};
    end
  end

  for (genvar b = 0; b < Candidates; b++) begin : g_bank
    (* rom_style = "block" *) logic [7:0] rom[Rows*Pairs];
    initial begin
      for (int i = 0; i < Rows * Pairs; i++) begin
        rom[i] = dictionary_pkg::BookLengths[i/Pairs*Candidates+b][i%Pairs*8+:8];
      end
    end
    always_ff @(posedge clk_i) begin
      if (compare_i) compared_o[b] <= rom[{compared_rows_i[b], compared_pair_i}];
      banks_q[b] <= rom[{row, pair_i}];
    end
  end

  (* rom_style = "block" *) logic [$bits(first_codes_t)-1:0] first_codes_rom[256];
  initial begin
    for (int i = 0; i < 256; i++) begin
      first_codes_rom[i] = dictionary_pkg::BookFirstCodes[i%DictionaryBooks];
    end
  end

  // Loading copies a book's lengths, and sums the code space that shorter codes take.
  logic [7:0] built_q[Slots*Pairs];
  logic [$bits(first_codes_t)-1:0] built_first_codes_q[Slots];
  logic walks_q, adds_q;
  slot_t slot_q;
  pair_t pair_q, added_pair_q;
  lengths_t walked_q;
  first_codes_t taken_d, taken_q;
  logic [Slots-1:0][Pairs-1:0][7:0] books;

  always_comb begin
    for (int slot = 0; slot < Slots; slot++) books[slot] = plans_i[slot].book;
    taken_d = taken_q;
    for (int k = 0; k < 2; k++) begin
      for (int length = 2; length <= LongestCode; length++) begin
        // The mask keeps codes that are not shorter out.
        taken_d[length] += LongestCode'(11'h400 >> walked_q[k])
            & (10'h3fe << (LongestCode - length));
      end
    end
  end

  always_ff @(posedge clk_i) begin
    walked_q <= books[slot_q][pair_q];
    added_pair_q <= pair_q;
    adds_q <= walks_q;
    taken_q <= adds_q ? taken_d : '0;
    if (adds_q) begin
      built_q[{slot_q, added_pair_q}] <= walked_q;
      built_first_codes_q[slot_q] <= taken_d;
    end
    if (walks_q) begin
      pair_q  <= pair_q + 1'b1;
      walks_q <= pair_q != '1;
    end else if (adds_q) begin
      loading_o[slot_q] <= 1'b0;
    end else begin
      pair_q  <= '0;
      walks_q <= loading_o != 0;
      for (int slot = 0; slot < Slots; slot++) if (loading_o[slot]) slot_q <= slot_t'(slot);
    end
    if (load_i) loading_o[load_slot_i] <= 1'b1;
    if (!rst_ni) begin
      loading_o <= '0;
      walks_q <= 1'b0;
      adds_q <= 1'b0;
    end
  end

  lengths_t built_lengths_q;
  first_codes_t dictionary_first_codes_q;

  always_ff @(posedge clk_i) begin
    if (compare_i) compared_o[Candidates] <= built_q[{compared_slot_i, compared_pair_i}];
    built_lengths_q <= built_q[{slot_i, pair_i}];
    dictionary_first_codes_q <= first_codes_rom[book_i];
    bank_q <= bank;
  end

  assign lengths_o = book_i == PlainBook ? '0
                   : book_i == CarriedBook ? built_lengths_q : banks_q[bank_q];
  assign first_codes_o = book_i == CarriedBook ? built_first_codes_q[slot_i]
                                               : dictionary_first_codes_q;

endmodule
