// Walks through a frame's header, table and tiles, checks their lengths, and says where the parts
// of each tile lie. A tile takes under 64 cycles, so it is ready when the one before is decoded.
module decoder_parser
  import decoder_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  ring_write_t write_i,
    input  logic [12:0] received_i,
    input  logic        ended_i,
    input  logic        done_i,
    output logic        idle_o,
    output logic        discard_o,
    output format_t     format_o,
    output logic [63:0] tail_o,        // the bytes after the last whole element
    output tile_t       tile_o,
    output logic        tile_valid_o,
    input  logic        tile_ready_i
);

  typedef enum logic [4:0] {
    Idle, Header, Judge, Table,
    Length, Bounds, Await, Stream, SeedsLow, SeedsHigh, Slice, Nibbles, Planes,
    Escapes, Masks, Values, Tail, Offer,
    Discard, Finish
  } state_e;
  typedef enum logic [1:0] {Zero, Dense, Sparse, Raw} form_e;

  state_e state_d, state_q;
  place_t place_d, place_q;
  logic [1:0] age_q;  // of the state; the window and the tallies take two cycles
  logic [1:0] round_q;  // counts the table's four parts, and a tile's four slices
  logic acts;

  logic [15:0][15:0] window;
  header_t header_q;
  format_t format;
  logic stored, good;
  logic [15:0][15:0] table_q[4];
  logic [5:0] index_q;  // of the tile
  logic [18:0] left_q;  // bytes of the chunk, from this tile on
  logic [15:0] length_q;
  logic coded_q;  // the tile has a stream
  logic [3:0][1:0] forms_q;
  logic [63:0][3:0] widths_d, widths_q;
  logic [63:0] present_q;  // groups with a width, and later those with a mask
  logic [9:0] planes;
  logic [6:0] present;
  logic too_wide;

  decoder_window #(.Size(16)) u_window (
      .clk_i, .write_i, .step_i(1'b1), .place_i(place_q), .data_o(window)
  );
  decoder_header u_header (
      .header_i(header_q), .format_o(format), .stored_o(stored), .good_o(good)
  );
  decoder_tally #(.Bits(4)) u_planes (.clk_i, .numbers_i(widths_q), .sum_o(planes));
  decoder_tally #(.Bits(1)) u_present (.clk_i, .numbers_i(present_q), .sum_o(present));

  logic [13:0] tile_bytes, bytes;
  logic [2:0] tail_bytes;
  logic [6:0] tiles;
  logic [12:0] frame_beats;
  logic [18:0] padded_bytes;
  logic last, fits, miscounted, arrived;
  place_t limit;
  form_e form;

  always_comb begin
    limit = tile_o.anchors.limit;
    form = form_e'(forms_q[round_q]);
    tile_bytes = format_o.wide ? 8192 : 4096;
    tail_bytes = {format_o.wide && header_q.raw_bytes[2], header_q.raw_bytes[1:0]};
    tiles = 7'(format_o.wide ? (header_q.raw_bytes + 8184) >> 13 :
                               (header_q.raw_bytes + 4092) >> 12);
    last = left_q <= 19'(tile_bytes);
    bytes = last ? left_q[13:0] : tile_bytes;
    padded_bytes = ({limit, 1'b0} + 19'(tail_bytes) + 19'd15) & ~19'd15;
    fits = length_q <= 16'(MaxTileBytes) && !length_q[0] && (tile_o.last ?
        padded_bytes == header_q.frame_bytes[18:0] : {limit, 1'b0} <= header_q.frame_bytes[18:0]);
    frame_beats = 13'((header_q.frame_bytes + 63) >> 6);
    miscounted = received_i > frame_beats || (ended_i && received_i != frame_beats);
    arrived = tile_o.last ? ended_i : {received_i, 5'b0} >= limit;
  end

  always_comb begin
    too_wide = 1'b0;
    for (int g = 0; g < 64; g++) begin
      too_wide |= widths_q[g] > 8;
      if (state_q == Nibbles) widths_d[g] = 7'(g) < present ? window[g/4][g%4*4+:4] : '0;
      else if (form == Dense) widths_d[g] = window[g%32/2][g%2*8+g/32*4+:4];
      else widths_d[g] = form == Raw ? 8 : 0;
    end
  end

  assign acts = age_q == 2 || state_q inside {Idle, Judge, Length, Bounds, Await, Values, Offer};
  assign idle_o = state_q == Idle;
  assign discard_o = state_q == Discard;
  assign tile_valid_o = state_q == Offer;

  // A stream that overruns its tile reads stale bytes, and is caught in Escapes.
  always_comb begin
    state_d = state_q;
    place_d = place_q;
    unique case (state_q)
      Idle: begin
        place_d = '0;
        if (received_i >= 3 || ended_i) state_d = Header;  // the table is there too
      end
      Header: begin
        place_d = 16;
        state_d = Judge;
      end
      Judge: state_d = good ? Table : Discard;
      Table: begin
        place_d = round_q != 3 ? place_q + 16 : stored ? 16 : 16 + place_t'(tiles);
        if (round_q == 3) state_d = Length;
      end
      Length: state_d = Bounds;
      Bounds: state_d = Await;
      Await: begin
        if (!fits || miscounted) state_d = Discard;
        else if (arrived) state_d = coded_q ? Stream : Values;
      end
      Stream: begin
        // Seeds are read so that they end with the second window.
        place_d = place_q + 1 + (window[0][13] ? place_t'({format_o.lag, 1'b0}) - 32 : 0);
        state_d = window[0][15:14] != 0 ? Discard : window[0][13] ? SeedsLow : Slice;
      end
      SeedsLow, SeedsHigh: begin
        place_d = place_q + 16;
        state_d = state_q == SeedsLow ? SeedsHigh : Slice;
      end
      Slice: begin
        place_d = place_q + (form == Dense ? 16 : form == Sparse ? 4 : 0);
        state_d = form == Sparse ? Nibbles : Planes;
      end
      Nibbles: begin
        place_d = place_q + ((place_t'(present) + 3) >> 2);
        state_d = Planes;
      end
      Planes: begin
        place_d = place_q + place_t'(planes);
        state_d = too_wide ? Discard : round_q == 3 ? Escapes : Slice;
      end
      Escapes: begin
        if (place_q != limit) place_d = place_q + 8;
        state_d = place_q == limit ? Values : format_o.grid ? Masks : Discard;
      end
      Masks: begin
        place_d = place_q + place_t'(present);
        state_d = Values;
      end
      Values: begin
        place_d = limit;
        state_d = place_q > limit ? Discard : tile_o.last ? Tail : Offer;
      end
      Tail: state_d = Offer;
      Offer: if (tile_ready_i) state_d = tile_o.last ? Finish : Length;
      Discard: if (ended_i) state_d = Offer;
      default: ;
    endcase
  end

  always_ff @(posedge clk_i) begin
    age_q <= acts ? '0 : age_q + 1'b1;
    if (acts) begin
      state_q <= state_d;
      place_q <= place_d;
    end
    if (!rst_ni || done_i) begin
      state_q <= Idle;
      age_q   <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (acts) begin
      case (state_q)
        Header: header_q <= window;
        Judge: begin
          format_o <= format;
          left_q <= header_q.raw_bytes[18:0];
          index_q <= '0;
          round_q <= '0;
        end
        Table: begin
          table_q[round_q] <= window;
          round_q <= round_q + 1'b1;
        end
        Length: begin
          if (stored) length_q <= 16'(bytes) & ~16'd3;
          else if (bytes == 14'(tail_bytes)) length_q <= '0;
          else length_q <= table_q[index_q[5:4]][index_q[3:0]];
          coded_q <= !stored && bytes != 14'(tail_bytes);
          index_q <= index_q + 1'b1;
          left_q <= left_q - 19'(tile_bytes);
          tile_o.bytes <= bytes;
          tile_o.last <= last;
          tile_o.refused <= 1'b0;
        end
        Bounds: begin
          tile_o.anchors.start <= place_q;
          tile_o.anchors.limit <= place_q + place_t'(length_q[15:1]);
          tile_o.whole <= {64{!coded_q}};
          tile_o.mixed <= '0;
        end
        Stream: begin
          forms_q <= window[0][7:0];
          tile_o.shift <= window[0][12:8];
          tile_o.anchors.seeds <= '0;
        end
        SeedsLow: tile_o.anchors.seeds[7:0] <= window;
        SeedsHigh: tile_o.anchors.seeds[15:8] <= window;
        Slice: begin
          present_q <= form == Sparse ? window[3:0] : '1;
          widths_q  <= widths_d;
        end
        Nibbles: widths_q <= widths_d;
        Planes: begin
          tile_o.slices <= {widths_q, present_q, place_q, form == Raw, tile_o.slices[3:1]};
          round_q <= round_q + 1'b1;
        end
        Escapes: begin
          if (place_q != limit) {tile_o.mixed, tile_o.whole} <= window[7:0];
          present_q <= window[7:4];
        end
        Masks: tile_o.masks <= place_q;
        Values: begin
          tile_o.anchors.values <= place_q;
          tile_o.alike <= coded_q && limit - place_q == (format_o.wide ? 4 : 2);
          tile_o.counted <= coded_q && limit - place_q != (format_o.wide ? 4 : 2);
        end
        Tail: tail_o <= window[3:0];
        Discard: begin
          tile_o.bytes <= '0;
          tile_o.last <= 1'b1;
          tile_o.refused <= 1'b1;
        end
        default: ;
      endcase
    end
  end

endmodule
