// The top for an Alveo card: a Vitis RTL kernel, whose ports Vitis knows by their names. A run
// takes a list of jobs from one buffer to another, as docs/fpga-card.md says.
module sluice_kernel
  import sluice_pkg::*;
  import kernel_pkg::*;
(
    input  logic         ap_clk,
    input  logic         ap_rst_n,
    /* verilator lint_off SYMRSVDWORD */
    output logic         interrupt,
    /* verilator lint_on SYMRSVDWORD */
    input  logic [ 11:0] s_axi_control_awaddr,
    input  logic         s_axi_control_awvalid,
    output logic         s_axi_control_awready,
    input  logic [ 31:0] s_axi_control_wdata,
    input  logic [  3:0] s_axi_control_wstrb,
    input  logic         s_axi_control_wvalid,
    output logic         s_axi_control_wready,
    output logic [  1:0] s_axi_control_bresp,
    output logic         s_axi_control_bvalid,
    input  logic         s_axi_control_bready,
    input  logic [ 11:0] s_axi_control_araddr,
    input  logic         s_axi_control_arvalid,
    output logic         s_axi_control_arready,
    output logic [ 31:0] s_axi_control_rdata,
    output logic [  1:0] s_axi_control_rresp,
    output logic         s_axi_control_rvalid,
    input  logic         s_axi_control_rready,
    output logic [ 63:0] m_axi_source_araddr,
    output logic [  7:0] m_axi_source_arlen,
    output logic [  2:0] m_axi_source_arsize,
    output logic [  1:0] m_axi_source_arburst,
    output logic         m_axi_source_arvalid,
    input  logic         m_axi_source_arready,
    input  logic [511:0] m_axi_source_rdata,
    input  logic [  1:0] m_axi_source_rresp,
    input  logic         m_axi_source_rlast,
    input  logic         m_axi_source_rvalid,
    output logic         m_axi_source_rready,
    output logic [ 63:0] m_axi_target_awaddr,
    output logic [  7:0] m_axi_target_awlen,
    output logic [  2:0] m_axi_target_awsize,
    output logic [  1:0] m_axi_target_awburst,
    output logic         m_axi_target_awvalid,
    input  logic         m_axi_target_awready,
    output logic [511:0] m_axi_target_wdata,
    output logic [ 63:0] m_axi_target_wstrb,
    output logic         m_axi_target_wlast,
    output logic         m_axi_target_wvalid,
    input  logic         m_axi_target_wready,
    input  logic [  1:0] m_axi_target_bresp,
    input  logic         m_axi_target_bvalid,
    output logic         m_axi_target_bready
);

  typedef enum logic [2:0] {
    Idle,
    Code,
    Drain,
    Report,
    Finish
  } state_e;

  state_e state_q;
  arguments_t arguments;
  faults_t faults_q;
  status_t status;
  logic [63:0] cycles_q;
  logic [31:0] jobs_q, beats_q;
  logic rst_nq, coder_rst_nq, start, starts, drained, has_room, delivers;
  logic reader_idle, read_fault, read_valid, coder_ready;
  logic coded_valid, coded_trailer, writer_ready, writer_idle, write_fault;
  beat_t read_beat, coded_beat;

  assign starts = state_q == Idle && start;
  assign drained = state_q == Drain && reader_idle && writer_idle;
  assign has_room = beats_q != arguments.target_beats;
  assign delivers = state_q == Code && coded_valid;
  assign status = '{
          magic: StatusMagic,
          tag: arguments.tag,
          faults: 32'(faults_q),
          beats: beats_q,
          cycles: cycles_q
      };

  // Whole beats at rising addresses.
  assign {m_axi_source_arsize, m_axi_source_arburst} = {3'd6, 2'b01};
  assign {m_axi_target_awsize, m_axi_target_awburst} = {3'd6, 2'b01};
  assign m_axi_target_wstrb = '1;
  assign m_axi_target_bready = 1'b1;
  assign {s_axi_control_bresp, s_axi_control_rresp} = '0;

  logic unused;
  assign unused = ^{
    m_axi_source_rlast, arguments.source[5:0], arguments.target[5:0], arguments.decode[31:1]
  };

  kernel_registers u_registers (
      .clk_i(ap_clk),
      .rst_ni(rst_nq),
      .awaddr_i(s_axi_control_awaddr),
      .awvalid_i(s_axi_control_awvalid),
      .awready_o(s_axi_control_awready),
      .wdata_i(s_axi_control_wdata),
      .wstrb_i(s_axi_control_wstrb),
      .wvalid_i(s_axi_control_wvalid),
      .wready_o(s_axi_control_wready),
      .bvalid_o(s_axi_control_bvalid),
      .bready_i(s_axi_control_bready),
      .araddr_i(s_axi_control_araddr),
      .arvalid_i(s_axi_control_arvalid),
      .arready_o(s_axi_control_arready),
      .rdata_o(s_axi_control_rdata),
      .rvalid_o(s_axi_control_rvalid),
      .rready_i(s_axi_control_rready),
      .interrupt_o(interrupt),
      .arguments_o(arguments),
      .start_o(start),
      .idle_i(state_q == Idle),
      .done_i(state_q == Finish && writer_idle)
  );

  burst_reader u_reader (
      .clk_i(ap_clk),
      .rst_ni(rst_nq),
      .start_i(starts),
      .address_i(arguments.source[63:6]),
      .beats_i(arguments.source_beats),
      .idle_o(reader_idle),
      .fault_o(read_fault),
      .out_o(read_beat),
      .out_valid_o(read_valid),
      .out_ready_i(coder_ready || faults_q != 0),
      .araddr_o(m_axi_source_araddr),
      .arlen_o(m_axi_source_arlen),
      .arvalid_o(m_axi_source_arvalid),
      .arready_i(m_axi_source_arready),
      .rdata_i(m_axi_source_rdata),
      .rresp_i(m_axi_source_rresp),
      .rvalid_i(m_axi_source_rvalid),
      .rready_o(m_axi_source_rready)
  );

  job_coder u_coder (
      .clk_i(ap_clk),
      .rst_ni(coder_rst_nq),
      .decode_i(arguments.decode[0]),
      .in_i(read_beat),
      .in_valid_i(read_valid && faults_q == 0),
      .in_ready_o(coder_ready),
      .out_o(coded_beat),
      .out_trailer_o(coded_trailer),
      .out_valid_o(coded_valid),
      .out_ready_i(writer_ready)
  );

  burst_writer u_writer (
      .clk_i(ap_clk),
      .rst_ni(rst_nq),
      .start_i(starts || drained),
      .address_i(arguments.target[63:6] + beat_address_t'(state_q == Idle)),
      .flush_i(state_q != Code),
      .idle_o(writer_idle),
      .fault_o(write_fault),
      .in_i(state_q == Report ? beat_t'(status) : coded_beat),
      .in_valid_i(state_q == Report || (delivers && has_room)),
      .in_ready_o(writer_ready),
      .awaddr_o(m_axi_target_awaddr),
      .awlen_o(m_axi_target_awlen),
      .awvalid_o(m_axi_target_awvalid),
      .awready_i(m_axi_target_awready),
      .wdata_o(m_axi_target_wdata),
      .wlast_o(m_axi_target_wlast),
      .wvalid_o(m_axi_target_wvalid),
      .wready_i(m_axi_target_wready),
      .bresp_i(m_axi_target_bresp),
      .bvalid_i(m_axi_target_bvalid)
  );

  always_ff @(posedge ap_clk) begin
    unique case (state_q)
      Idle: if (start) state_q <= Code;
      Code: if (jobs_q == arguments.jobs || faults_q != 0) state_q <= Drain;
      Drain: if (drained) state_q <= Report;
      Report: state_q <= Finish;
      default: if (writer_idle) state_q <= Idle;
    endcase
    if (!rst_nq) state_q <= Idle;
  end

  // After a fault the coder is reset and the rest of the source is dropped, so the run still ends.
  always_ff @(posedge ap_clk) begin
    rst_nq <= ap_rst_n;
    coder_rst_nq <= ap_rst_n && !(state_q == Drain && faults_q != 0);
    cycles_q <= cycles_q + 1;
    if (delivers && writer_ready && has_room) begin
      beats_q <= beats_q + 1;
      jobs_q  <= jobs_q + 32'(coded_trailer);
    end
    if (read_fault) faults_q.read <= 1'b1;
    if (write_fault) faults_q.write <= 1'b1;
    if (delivers && !has_room) faults_q.overflow <= 1'b1;
    if (state_q == Idle) {cycles_q, beats_q, jobs_q, faults_q} <= '0;
  end

endmodule
