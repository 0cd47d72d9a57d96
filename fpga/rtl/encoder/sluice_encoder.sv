// The core of both tops. For each chunk it takes the two beats of a plan_t and then the values, and
// gives a whole frame. The plan must be sound: see packet_guard.
module sluice_encoder
  import sluice_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  beat_t        in_data_i,
    input  logic         in_valid_i,
    output logic         in_ready_o,
    output beat_t        out_data_o,
    output logic  [ 6:0] out_bytes_o,
    output logic         out_last_o,
    output logic  [31:0] out_listed_o,
    output logic         out_valid_o,
    input  logic         out_ready_i
);

  plans_t plans;
  input_t values;
  group_t group;
  code_t pack_code, huffman_code;
  frame_t frame;
  slot_t book_slot, coded_slot;
  logic [$clog2(Slots)+11:0] raw_address, read_address;
  beat_t raw_beat, coded_beat;
  logic values_valid, values_ready, group_valid, pack_ready, huffman_ready;
  logic pack_valid, huffman_valid, code_ready, frame_valid, frame_ready, frame_done;
  logic book_load, book_busy, read, to_pack, from_pack;

  assign to_pack   = plans[group.slot].codec == CodecPack;
  assign from_pack = plans[coded_slot].codec == CodecPack;

  intake u_intake (
      .clk_i,
      .rst_ni,
      .in_data_i,
      .in_valid_i,
      .in_ready_o,
      .plans_o(plans),
      .slot_freed_i(frame_done),
      .book_slot_o(book_slot),
      .book_load_o(book_load),
      .book_busy_i(book_busy),
      .out_o(values),
      .out_address_o(raw_address),
      .out_valid_o(values_valid),
      .out_ready_i(values_ready)
  );

  // Keeps each chunk, in case its frame must be a stored one.
  ram #(
      .Width($bits(beat_t)),
      .Depth(Slots * ChunkBytes / BeatBytes)
  ) u_raw (
      .clk_i,
      .write_i(values_valid),
      .write_address_i(raw_address),
      .data_i(values.data),
      .read_i(read),
      .read_address_i(read_address),
      .data_o(raw_beat)
  );

  front_end u_front_end (
      .clk_i,
      .rst_ni,
      .plans_i(plans),
      .in_i(values),
      .in_valid_i(values_valid),
      .in_ready_o(values_ready),
      .out_o(group),
      .out_valid_o(group_valid),
      .out_ready_i(to_pack ? pack_ready : huffman_ready)
  );

  pack_writer u_pack_writer (
      .clk_i,
      .rst_ni,
      .plans_i(plans),
      .in_i(group),
      .in_valid_i(group_valid && to_pack),
      .in_ready_o(pack_ready),
      .out_o(pack_code),
      .out_valid_o(pack_valid),
      .out_ready_i(code_ready && from_pack)
  );

  huffman_writer u_huffman_writer (
      .clk_i,
      .rst_ni,
      .plans_i(plans),
      .book_slot_i(book_slot),
      .book_load_i(book_load),
      .book_busy_o(book_busy),
      .in_i(group),
      .in_valid_i(group_valid && !to_pack),
      .in_ready_o(huffman_ready),
      .out_o(huffman_code),
      .out_valid_o(huffman_valid),
      .out_ready_i(code_ready && !from_pack)
  );

  frame_builder u_frame_builder (
      .clk_i,
      .rst_ni,
      .slot_o(coded_slot),
      .plan_i(plans[coded_slot]),
      .in_i(from_pack ? pack_code : huffman_code),
      .in_valid_i(from_pack ? pack_valid : huffman_valid),
      .in_ready_o(code_ready),
      .frame_o(frame),
      .frame_valid_o(frame_valid),
      .frame_ready_i(frame_ready),
      .read_i(read),
      .read_address_i(read_address),
      .read_data_o(coded_beat)
  );

  frame_sender u_frame_sender (
      .clk_i,
      .rst_ni,
      .plans_i(plans),
      .frame_i(frame),
      .frame_valid_i(frame_valid),
      .frame_ready_o(frame_ready),
      .done_o(frame_done),
      .read_o(read),
      .read_address_o(read_address),
      .raw_i(raw_beat),
      .coded_i(coded_beat),
      .out_data_o,
      .out_bytes_o,
      .out_last_o,
      .out_listed_o,
      .out_valid_o,
      .out_ready_i
  );

`ifndef SYNTHESIS
  assert property (@(posedge clk_i) disable iff (!rst_ni) !$isunknown({out_valid_o, in_ready_o}));
`endif

endmodule
