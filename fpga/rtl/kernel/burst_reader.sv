// Streams a range of memory. It asks only for what its queue has room for, so it never holds up
// the bus.
module burst_reader
  import sluice_pkg::*;
  import kernel_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_ni,
    input  logic                 start_i,
    input  beat_address_t        address_i,
    input  logic          [31:0] beats_i,
    output logic                 idle_o,
    output logic                 fault_o,      // comes before the beat that it is about
    output beat_t                out_o,
    output logic                 out_valid_o,
    input  logic                 out_ready_i,
    output logic          [63:0] araddr_o,
    output logic          [ 7:0] arlen_o,
    output logic                 arvalid_o,
    input  logic                 arready_i,
    input  beat_t                rdata_i,
    input  logic          [ 1:0] rresp_i,
    input  logic                 rvalid_i,
    output logic                 rready_o
);

  localparam int Depth = 512;
  typedef logic [$clog2(Depth):0] count_t;

  beat_address_t next_q;
  logic [31:0] left_q;
  count_t owed_q;  // asked for, and not yet passed on
  burst_t burst_q, to_end;
  logic asks;

  assign to_end = beats_to_page_end(next_q[5:0]);
  assign asks = !arvalid_o && left_q != 0 && owed_q <= count_t'(Depth - PageBeats);
  assign idle_o = left_q == 0 && owed_q == 0;
  assign araddr_o = {next_q, 6'd0};
  assign arlen_o = 8'(burst_q) - 1'b1;

  fifo #(
      .T(beat_t),
      .Depth(Depth)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_i(rdata_i),
      .in_valid_i(rvalid_i),
      .in_ready_o(rready_o),
      .out_o,
      .out_valid_o,
      .out_ready_i
  );

  // The address channel's payload is the state, which moves on when the burst has been accepted.
  always_ff @(posedge clk_i) begin
    if (asks) begin
      burst_q   <= left_q < 32'(to_end) ? burst_t'(left_q) : to_end;
      arvalid_o <= 1'b1;
    end
    if (arvalid_o && arready_i) begin
      next_q <= next_q + beat_address_t'(burst_q);
      left_q <= left_q - 32'(burst_q);
      arvalid_o <= 1'b0;
    end
    owed_q <= owed_q + (arvalid_o && arready_i ? count_t'(burst_q) : '0) -
        count_t'(out_valid_o && out_ready_i);
    fault_o <= rvalid_i && rresp_i != 0;
    if (start_i) begin
      next_q <= address_i;
      left_q <= beats_i;
    end
    if (!rst_ni) {arvalid_o, left_q, owed_q} <= '0;
  end

endmodule
