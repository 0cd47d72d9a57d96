// Accepts the headers that engine/header.cpp does, if they are of a frame that the RTL decodes.
module decoder_header
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    // verilator lint_off UNUSEDSIGNAL
    input  header_t header_i,
    // verilator lint_on UNUSEDSIGNAL
    output format_t format_o,
    output logic    stored_o,
    output logic    good_o
);

  localparam logic [7:0] TypeF32 = 1, TypeF64 = 2, LastType = 4;

  logic [31:0] stored_bytes;
  logic known, sized, unscaled, plain, predicts, maps;

  assign format_o = '{
          row: header_i.row[14:0],
          exponent: header_i.exponent[10:0],
          lag: header_i.lag[4:0],
          rotated: header_i.mapping == MapBits32,
          grid: is_grid(header_i.mapping),
          wide: is_wide(header_i.mapping)
      };
  assign stored_o = header_i.codec == 0;
  assign stored_bytes = (32'(header_i.raw_bytes[18:0]) + 47) & ~32'd15;

  always_comb begin
    known = header_i.magic == 16'hf5a7 && header_i.version == 1 && header_i.codec <= CodecPack &&
        header_i.element_type <= LastType &&
        (header_i.flags == 1 || (header_i.flags == 0 && header_i.crc == 0));
    // That the length is the payload's, padded, shows at the last tile.
    sized = header_i.raw_bytes <= ChunkBytes && header_i.frame_bytes <= stored_bytes;
    unscaled = header_i.exponent == 0 && header_i.bound == 0;
    plain = header_i.mapping == 0 && header_i.lag == 0 && header_i.row == 0 && unscaled;
    predicts = header_i.raw_bytes != 0 && header_i.lag <= 16 &&
        (header_i.row == 0 || (header_i.row >= 32 && header_i.row <= 16384));
    unique case (header_i.mapping)
      MapInts, MapBits32: maps = unscaled;
      MapGrid32:
      maps = header_i.element_type == TypeF32 && header_i.exponent >= -126 &&
          header_i.exponent <= 96;
      MapGrid64:
      maps = header_i.element_type == TypeF64 && header_i.exponent >= -1022 &&
          header_i.exponent <= 960;
      default: maps = 1'b0;
    endcase
    good_o = known && sized && header_i.bound[63:52] < 12'h7ff &&
        (stored_o ? plain : predicts && maps);
  end

endmodule
