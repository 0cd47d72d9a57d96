// A list coder that goes on while its finished lists wait for the rest of their tiles.
module queued_coder
  import sluice_pkg::*;
  import tile_pkg::*;
#(
    parameter int CoderLanes = Lanes,
    parameter int NumberBits = 32
) (
    input  logic                                        clk_i,
    input  logic                                        rst_ni,
    input  plans_t                                      plans_i,
    input  slot_t                                       book_slot_i,
    input  logic                                        book_load_i,
    output logic                                        book_busy_o,
    input  logic       [CoderLanes-1:0][NumberBits-1:0] numbers_i,
    input  logic       [CoderLanes-1:0]                 present_i,
    input  list_head_t                                  head_i,
    input  logic                                        in_valid_i,
    output logic                                        in_ready_o,
    output coded_t                                      out_o,
    output logic                                        out_valid_o,
    input  logic                                        out_ready_i
);

  coded_t coded;
  logic coded_valid, coded_ready;

  list_coder #(
      .CoderLanes(CoderLanes),
      .NumberBits(NumberBits)
  ) u_coder (
      .out_o(coded.piece),
      .carries_o(coded.carries),
      .out_valid_o(coded_valid),
      .out_ready_i(coded_ready),
      .*
  );

  fifo #(
      .T(coded_t),
      .Depth(QueueDepth)
  ) u_pieces (
      .in_i(coded),
      .in_valid_i(coded_valid),
      .in_ready_o(coded_ready),
      .*
  );

endmodule
