// Writes one frame into the ring, as far as there is room.
module decoder_intake
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  beat_t       in_data_i,
    input  logic        in_last_i,
    input  logic        in_valid_i,
    output logic        in_ready_o,
    input  logic [12:0] needed_i,    // the first beat that may still be read
    input  logic        discard_i,   // takes the rest of the frame, and keeps none of it
    input  logic        done_i,      // the next frame may come
    output ring_write_t write_o,
    output logic [12:0] received_o,  // beats
    output logic        ended_o
);

  logic takes;

  assign in_ready_o = !ended_o && (discard_i || received_o - needed_i < 13'(RingBeats));
  assign takes = in_valid_i && in_ready_o;

  // The write lands a cycle after the count says so, which is before a reader can act on it.
  always_ff @(posedge clk_i) begin
    write_o <= '{
        data: in_data_i,
        address: received_o[$clog2(RingBeats)-1:0],
        valid: takes && !discard_i
    };
    if (takes) begin
      received_o <= received_o + 1'b1;
      ended_o <= in_last_i;
    end
    if (!rst_ni || done_i) begin
      received_o <= '0;
      ended_o <= 1'b0;
    end
  end

endmodule
