// One port writes and one reads. A read gives the old content a cycle later, and then holds it.
module ram #(
    parameter int Width = 32,
    parameter int Depth = 64
) (
    input  logic                     clk_i,
    input  logic                     write_i,
    input  logic [$clog2(Depth)-1:0] write_address_i,
    input  logic [        Width-1:0] data_i,
    input  logic                     read_i,
    input  logic [$clog2(Depth)-1:0] read_address_i,
    output logic [        Width-1:0] data_o
);

  logic [Width-1:0] memory_q[Depth];

  always_ff @(posedge clk_i) begin
    if (write_i) memory_q[write_address_i] <= data_i;
    if (read_i) data_o <= memory_q[read_address_i];
  end

endmodule
