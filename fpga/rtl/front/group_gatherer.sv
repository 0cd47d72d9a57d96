// Makes a group of one beat of 16 items, or of two beats of 8. A group that ends after its first
// beat is filled with zeros.
module group_gatherer
  import sluice_pkg::*;
#(
    parameter int Width = 32
) (
    input  logic                          clk_i,
    input  logic                          take_i,
    input  logic                          wide_i,
    input  logic                          second_i,      // of two beats
    input  logic [  Lanes-1:0][Width-1:0] narrow_items_i,
    input  logic [Lanes/2-1:0][Width-1:0] wide_items_i,
    output logic [  Lanes-1:0][Width-1:0] group_o
);

  localparam int Half = Lanes / 2;

  always_ff @(posedge clk_i) begin
    if (take_i) begin
      if (!second_i) group_o[0+:Half] <= wide_i ? wide_items_i : narrow_items_i[0+:Half];
      if (wide_i && !second_i) group_o[Half+:Half] <= '0;
      else group_o[Half+:Half] <= wide_i ? wide_items_i : narrow_items_i[Half+:Half];
    end
  end

endmodule
