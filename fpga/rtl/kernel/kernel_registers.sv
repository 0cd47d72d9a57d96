// The AXI-Lite registers of a Vitis kernel with the ap_ctrl_hs protocol.
module kernel_registers
  import kernel_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic [11:0] awaddr_i,
    input  logic        awvalid_i,
    output logic        awready_o,
    input  logic [31:0] wdata_i,
    input  logic [ 3:0] wstrb_i,
    input  logic        wvalid_i,
    output logic        wready_o,
    output logic        bvalid_o,
    input  logic        bready_i,
    input  logic [11:0] araddr_i,
    input  logic        arvalid_i,
    output logic        arready_o,
    output logic [31:0] rdata_o,
    output logic        rvalid_o,
    input  logic        rready_i,
    output logic        interrupt_o,
    output arguments_t  arguments_o,
    output logic        start_o,      // stays until done_i
    input  logic        idle_i,
    input  logic        done_i
);

  localparam logic [11:0] Control = 'h00, GlobalEnable = 'h04, Enable = 'h08, Pending = 'h0c;
  localparam int FirstArgument = 'h10, Words = $bits(arguments_t) / 32;

  logic [Words-1:0][31:0] arguments_q;
  logic [11:0] address_q, read_address;
  logic [1:0] enable_q, pending_q;  // ready, done
  logic global_enable_q, done_q, write, write_low, read;
  logic [31:0] read_data;

  assign arguments_o = arguments_q;
  assign awready_o = !wready_o && !bvalid_o;
  assign arready_o = !rvalid_o;
  assign write = wvalid_i && wready_o;
  assign write_low = write && wstrb_i[0];
  assign read = arvalid_i && arready_o;
  assign read_address = araddr_i & ~12'd3;
  assign interrupt_o = global_enable_q && pending_q != 0;

  always_comb begin
    unique case (read_address)
      Control: read_data = 32'({done_q, idle_i, done_q, start_o});
      GlobalEnable: read_data = 32'(global_enable_q);
      Enable: read_data = 32'(enable_q);
      Pending: read_data = 32'(pending_q);
      default: read_data = '0;
    endcase
    for (int i = 0; i < Words; i++) begin
      if (read_address == 12'(FirstArgument + 4 * i)) read_data = arguments_q[i];
    end
  end

  always_ff @(posedge clk_i) begin
    if (awvalid_i && awready_o) begin
      address_q <= awaddr_i & ~12'd3;
      wready_o  <= 1'b1;
    end
    if (bready_i) bvalid_o <= 1'b0;
    if (write) begin
      wready_o <= 1'b0;
      bvalid_o <= 1'b1;
    end
    if (rready_i) rvalid_o <= 1'b0;
    if (read) begin
      rdata_o  <= read_data;
      rvalid_o <= 1'b1;
    end
    if (!rst_ni) {wready_o, bvalid_o, rvalid_o} <= '0;
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Words; i++) begin
      if (write && address_q == 12'(FirstArgument + 4 * i)) begin
        for (int b = 0; b < 4; b++) if (wstrb_i[b]) arguments_q[i][8*b+:8] <= wdata_i[8*b+:8];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (write_low && address_q == Control && wdata_i[0]) start_o <= 1'b1;
    if (write_low && address_q == GlobalEnable) global_enable_q <= wdata_i[0];
    if (write_low && address_q == Enable) enable_q <= wdata_i[1:0];
    if (write_low && address_q == Pending) pending_q <= pending_q ^ wdata_i[1:0];
    if (read && read_address == Control) done_q <= 1'b0;
    if (done_i) begin
      start_o <= 1'b0;
      done_q <= 1'b1;
      pending_q <= pending_q | enable_q;
    end
    if (!rst_ni) {start_o, done_q, global_enable_q, enable_q, pending_q} <= '0;
  end

endmodule
