// What the stages of list_coder share. The constants are those of engine/huffman/format.h.
package list_coder_pkg;

  localparam int LongestCode = 10;
  localparam int LongestWord = LongestCode + 32;  // an outlier's code and its number
  localparam int DictionaryBooks = 192;
  localparam int Candidates = 12;
  localparam logic [7:0] CarriedBook = 254, PlainBook = 255;

  typedef logic [5:0] symbol_t;
  typedef logic [3:0] length_t;

  // Books are walked two symbols at a time.
  typedef logic [4:0] pair_t;
  typedef length_t [1:0] lengths_t;

  // A canonical code for each length, from the highest bit down.
  typedef logic [LongestCode:1][LongestCode-1:0] first_codes_t;

  // What is known of a list's sample, besides the histogram.
  typedef struct packed {
    logic [13:0] symbol_sum;
    logic [7:0] size;
    logic strided;  // it is every seventh number
    sluice_pkg::slot_t slot;
  } sample_t;

  typedef struct packed {
    logic [7:0] book;
    logic carries;  // as on the CPU, also if the built book won and then lost to plain numbers
  } choice_t;

  // How a symbol is written.
  typedef struct packed {
    logic [LongestCode-1:0] code;  // from the lowest bit up
    length_t length;
    logic outlier;  // all 32 bits of the number follow
  } entry_t;

  // Goes with each beat, once its list has a book.
  typedef struct packed {
    choice_t choice;
    logic last;
  } beat_tag_t;

  // The bits that follow a symbol's own code. Not for the outlier.
  function automatic logic [4:0] raw_bits(pair_t pair);
    return pair == 0 ? '0 : pair - 1'b1;
  endfunction

  // The most bits that 2^level neighbouring lanes can pass to the output in one cycle.
  function automatic int joined_bits(int number_bits, int level);
    case (level)
      0: return LongestWord;
      1: return number_bits > 16 ? 2 * LongestWord : LongestWord;
      2: return number_bits > 16 ? 128 : 63;
      3: return number_bits > 16 ? 191 : 127;
      default: return 320;
    endcase
  endfunction

endpackage
