// The top for a SmartNIC's transmit path, on AXI-Stream. Each packet that comes is a plan and a
// chunk, and each that leaves is a frame with its size header.
module sluice_stream
  import sluice_pkg::*;
(
    input  logic         aclk,
    input  logic         aresetn,
    input  logic [511:0] s_axis_tdata,
    input  logic         s_axis_tlast,
    input  logic         s_axis_tvalid,
    output logic         s_axis_tready,
    output logic [511:0] m_axis_tdata,
    output logic [ 63:0] m_axis_tkeep,
    output logic         m_axis_tlast,
    output logic         m_axis_tuser,    // the packet had the wrong length: discard this frame
    output logic         m_axis_tvalid,
    input  logic         m_axis_tready,
    output logic [ 31:0] listed_o,        // escaped values that this frame holds one by one
    output logic         plan_refused_o   // for a cycle; no frame comes of that packet
);

  typedef struct packed {
    beat_t data;
    logic  first;
  } guarded_t;

  guarded_t guarded, held;
  beat_t plan, steered;
  logic [6:0] bytes;
  logic last, spoilt, guarded_valid, guarded_ready, held_valid, held_ready;
  logic steered_valid, steered_ready, sends, in_frame_q;
  /* verilator lint_off UNUSEDSIGNAL */
  logic verdict_ready, verdict_valid;  // the stages hold fewer packets than the queue
  /* verilator lint_on UNUSEDSIGNAL */

  assign sends = m_axis_tvalid && m_axis_tready;
  assign m_axis_tkeep = ~({BeatBytes{1'b1}} << bytes);

  packet_guard u_guard (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .in_data_i(s_axis_tdata),
      .in_last_i(s_axis_tlast),
      .in_valid_i(s_axis_tvalid),
      .in_ready_o(s_axis_tready),
      .dropped_o(plan_refused_o),
      .out_data_o(guarded.data),
      .out_first_o(guarded.first),
      .out_last_o(last),
      .out_spoilt_o(spoilt),
      .out_valid_o(guarded_valid),
      .out_ready_i(guarded_ready)
  );

  fifo #(
      .T(logic),
      .Depth(2 * Slots)
  ) u_verdicts (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .in_i(spoilt),
      .in_valid_i(guarded_valid && guarded_ready && last),
      .in_ready_o(verdict_ready),
      .out_o(m_axis_tuser),
      .out_valid_o(verdict_valid),
      .out_ready_i(sends && m_axis_tlast)
  );

  slice #(
      .T(guarded_t)
  ) u_guarded (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .in_i(guarded),
      .in_valid_i(guarded_valid),
      .in_ready_o(guarded_ready),
      .out_o(held),
      .out_valid_o(held_valid),
      .out_ready_i(held_ready)
  );

  rate_loop u_rate_loop (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .plan_i(held.data),
      .plan_o(plan),
      .plan_taken_i(held_valid && held_ready && held.first),
      .frame_bytes_i(m_axis_tdata[96+:19]),
      .frame_begun_i(sends && !in_frame_q)
  );

  assign held_ready = !steered_valid || steered_ready;

  always_ff @(posedge aclk) begin
    if (held_ready) begin
      steered <= held.first ? plan : held.data;
      steered_valid <= held_valid;
    end
    if (sends) in_frame_q <= !m_axis_tlast;
    if (!aresetn) begin
      steered_valid <= 1'b0;
      in_frame_q <= 1'b0;
    end
  end

  sluice_encoder u_encoder (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .in_data_i(steered),
      .in_valid_i(steered_valid),
      .in_ready_o(steered_ready),
      .out_data_o(m_axis_tdata),
      .out_bytes_o(bytes),
      .out_last_o(m_axis_tlast),
      .out_listed_o(listed_o),
      .out_valid_o(m_axis_tvalid),
      .out_ready_i(m_axis_tready)
  );

endmodule
