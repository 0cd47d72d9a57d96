// Lays out each chunk's payload around its tiles, slot by slot, and says when its size is known.
module frame_builder
  import sluice_pkg::*;
(
    input  logic                        clk_i,
    input  logic                        rst_ni,
    output slot_t                       slot_o,
    /* verilator lint_off UNUSEDSIGNAL */
    input  plan_t                       plan_i,          // of that slot
    input  code_t                       in_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic                        in_valid_i,
    output logic                        in_ready_o,
    output frame_t                      frame_o,
    output logic                        frame_valid_o,
    input  logic                        frame_ready_i,
    input  logic                        read_i,
    input  logic   [$clog2(Slots)+11:0] read_address_i,
    output beat_t                       read_data_o
);

  typedef enum logic [2:0] {
    Idle,
    Parameters,
    Tiles,
    TableEntry,
    Book,
    Flush,
    Settle,
    Done
  } state_e;

  state_e state_q;
  logic [20:0] position_q, tile_start_q, room_end_q;
  logic [6:0] first_pair_q, entry_q;  // count the frame's pairs of bytes
  logic [16:0] listed_q;
  logic carries_q, last_tile_q;

  logic is_pack, appends, stored, queue_ready;
  logic [2:0] order;
  logic [6:0] tiles, bytes;
  logic [18:0] padded_chunk;
  beat_t data;
  frame_t frame;

  assign is_pack = plan_i.codec == CodecPack;
  assign in_ready_o = state_q == Tiles;
  assign padded_chunk = (plan_i.raw_bytes[18:0] + 19'd15) & ~19'd15;
  assign tiles = is_wide(plan_i.mapping) ? 7'((plan_i.raw_bytes[18:0] + 19'd8191) >> 13)
                                         : 7'((plan_i.raw_bytes[18:0] + 19'd4095) >> 12);

  always_comb begin
    order = '0;
    for (int k = 0; k < 4; k++) order += 3'(plan_i.distances[k] != 0);
    data = '0;
    bytes = '0;
    appends = 1'b1;
    unique case (state_q)
      Parameters: begin
        data[71:0] = {plan_i.distances, 5'b0, order};
        bytes = {3'b0, order, 1'b1};
      end
      Tiles: begin
        data = in_i.piece.data;
        bytes = in_i.piece.bytes;
        appends = in_valid_i;
      end
      Book: begin
        data[255:0] = plan_i.book;
        bytes = 7'd32;
      end
      Flush:   bytes = 7'(BeatBytes);
      default: appends = 1'b0;
    endcase
  end

  // A coded frame must be shorter than a stored one.
  assign stored = position_q > room_end_q;
  assign frame.stored = stored;
  assign frame.bytes = stored ? padded_chunk + 19'(HeaderBytes)
                              : (position_q[18:0] + 19'd15) & ~19'd15;
  assign frame.carries = carries_q;
  assign frame.listed = listed_q;
  assign frame.slot = slot_o;

  always_ff @(posedge clk_i) begin
    if (appends && state_q != Flush) position_q <= position_q + 21'(bytes);
    unique case (state_q)
      Idle: begin
        first_pair_q <= 7'(HeaderBytes / 2) + (is_pack ? tiles : '0);
        position_q <= 21'(HeaderBytes) + (is_pack ? 21'({tiles, 1'b0}) : '0);
        tile_start_q <= 21'(HeaderBytes) + 21'({tiles, 1'b0});
        room_end_q <= 21'(padded_chunk) + 21'(HeaderBytes - 16);
        entry_q <= 7'(HeaderBytes / 2);
        listed_q <= '0;
        carries_q <= 1'b0;
        if (in_valid_i) state_q <= is_pack ? Tiles : Parameters;
      end
      Parameters: state_q <= Tiles;
      Tiles:
      if (in_valid_i && in_i.piece.last) begin
        listed_q <= listed_q + 17'(in_i.listed);
        carries_q <= carries_q || in_i.carries;
        last_tile_q <= in_i.chunk_last;
        if (is_pack) state_q <= TableEntry;
        else if (in_i.chunk_last) state_q <= carries_q || in_i.carries ? Book : Flush;
      end
      TableEntry: begin
        entry_q <= entry_q + 1'b1;
        tile_start_q <= position_q;
        state_q <= last_tile_q ? Flush : Tiles;
      end
      Book: state_q <= Flush;
      Flush: state_q <= Settle;
      Settle: state_q <= Done;
      default:
      if (queue_ready) begin
        slot_o  <= slot_o + 1'b1;
        state_q <= Idle;
      end
    endcase
    if (!rst_ni) begin
      state_q <= Idle;
      slot_o  <= '0;
    end
  end

  frame_buffer u_buffer (
      .clk_i,
      .rst_ni,
      .slot_i(slot_o),
      .first_pair_i(first_pair_q),
      .append_i(appends),
      .position_i(position_q),
      .data_i(data),
      .bytes_i(bytes),
      .patch_i(state_q == TableEntry),
      .patch_pair_i(entry_q),
      .patch_value_i(16'(position_q - tile_start_q)),
      .read_i,
      .read_address_i,
      .read_data_o
  );

  // With Settle, its delay lets the last writes reach the buffer.
  fifo #(
      .T(frame_t),
      .Depth(Slots)
  ) u_frames (
      .clk_i,
      .rst_ni,
      .in_i(frame),
      .in_valid_i(state_q == Done),
      .in_ready_o(queue_ready),
      .out_o(frame_o),
      .out_valid_o(frame_valid_o),
      .out_ready_i(frame_ready_i)
  );

endmodule
