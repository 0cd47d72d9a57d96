// A copy of the ring that gives `Size` u16 from any place, two steps later.
module decoder_window
  import decoder_pkg::*;
#(
    parameter int Size = 8  // at most 32
) (
    input  logic                  clk_i,
    input  ring_write_t           write_i,
    input  logic                  step_i,
    input  place_t                place_i,
    output logic [Size-1:0][15:0] data_o
);

  // Lines alternate between two banks, so any window lies in one line of each.
  localparam int Line = Size > 16 ? 32 : 16;
  localparam int Depth = RingBeats * 16 / Line;
  localparam int OffsetBits = $clog2(2 * Line);
  localparam int AddressBits = $clog2(Depth);

  logic [1:0][16*Line-1:0] lines;
  logic [OffsetBits-1:0] offset_q;
  logic [2*Line+Size-2:0][15:0] turned;

  for (genvar bank = 0; bank < 2; bank++) begin : g_bank
    ram #(
        .Width(16 * Line),
        .Depth(Depth)
    ) u_ram (
        .clk_i,
        .write_i(write_i.valid && (Line == 16 || write_i.address[0] == bank)),
        .write_address_i(write_i.address[$clog2(RingBeats)-1-:AddressBits]),
        .data_i(write_i.data[16*Line*bank%512+:16*Line]),
        .read_i(step_i),
        .read_address_i(AddressBits'((place_i + place_t'(bank == 0 ? Line : 0)) >> OffsetBits)),
        .data_o(lines[bank])
    );
  end

  // The long moves come first, so that each stage is narrower than the one before.
  always_comb begin
    turned = $bits(turned)'({lines, lines});
    for (int k = OffsetBits - 1; k >= 0; k--) if (offset_q[k]) turned = turned >> (16 << k);
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      offset_q <= place_i[OffsetBits-1:0];
      data_o   <= turned[Size-1:0];
    end
  end

endmodule
