// Shifts a string of bits left, in a cycle. Products shift by up to 15 in DSPs, which are
// plentiful; that leaves LUTs only the multiples of 16, and halves their number.
module string_shifter #(
    parameter int InBits = 42,
    parameter int OutBits = 84,
    parameter int ShiftBits = 6
) (
    input  logic                 clk_i,
    input  logic                 enable_i,
    input  logic [   InBits-1:0] string_i,
    input  logic [ShiftBits-1:0] shift_i,
    output logic [  OutBits-1:0] string_o
);

  localparam int SliceBits = 26;  // the widest unsigned factor of a DSP48E2
  localparam int Slices = (InBits + SliceBits - 1) / SliceBits;
  localparam int ProductBits = SliceBits + 15;

  logic [Slices-1:0][SliceBits-1:0] slices;
  /* verilator lint_off UNUSEDSIGNAL */
  logic [Slices:0][SliceBits-1:0] near;  // may be wider than the output
  /* verilator lint_on UNUSEDSIGNAL */
  logic [ProductBits-1:0] products_q[Slices];
  logic [ShiftBits-1:4] far_q;
  logic [15:0] scale;

  assign slices = (Slices * SliceBits)'(string_i);
  assign scale  = 16'd1 << shift_i[3:0];

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      for (int i = 0; i < Slices; i++) begin
        products_q[i] <= ProductBits'(slices[i]) * ProductBits'(scale);
      end
      far_q <= shift_i[ShiftBits-1:4];
    end
  end

  always_comb begin
    logic [SliceBits-1:0] spill;
    spill = '0;
    for (int i = 0; i < Slices; i++) begin
      near[i] = products_q[i][SliceBits-1:0] | spill;
      spill   = SliceBits'(products_q[i] >> SliceBits);
    end
    near[Slices] = spill;
  end

  assign string_o = OutBits'(near) << {far_q, 4'd0};

endmodule
