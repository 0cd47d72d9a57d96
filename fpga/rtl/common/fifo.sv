// A queue in a RAM. An item can leave two cycles after it came. Depth is a power of two.
module fifo #(
    parameter type T = logic,
    parameter int Depth = 64
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  T     in_i,
    input  logic in_valid_i,
    output logic in_ready_o,
    output T     out_o,
    output logic out_valid_o,
    input  logic out_ready_i
);

  localparam int Bits = $clog2(Depth);

  logic [Bits:0] written_q, read_q;
  logic write, read;

  assign in_ready_o = written_q != {~read_q[Bits], read_q[Bits-1:0]};
  assign write = in_valid_i && in_ready_o;
  assign read = written_q != read_q && (!out_valid_o || out_ready_i);

  ram #(
      .Width($bits(T)),
      .Depth(Depth)
  ) u_ram (
      .clk_i,
      .write_i(write),
      .write_address_i(written_q[Bits-1:0]),
      .data_i(in_i),
      .read_i(read),
      .read_address_i(read_q[Bits-1:0]),
      .data_o(out_o)
  );

  always_ff @(posedge clk_i) begin
    if (write) written_q <= written_q + 1'b1;
    if (read) read_q <= read_q + 1'b1;
    if (read || out_ready_i) out_valid_o <= read;
    if (!rst_ni) begin
      written_q <= '0;
      read_q <= '0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
