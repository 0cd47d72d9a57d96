// What the host and the kernel tell each other: docs/fpga-card.md, and fpga/host/layout.h in C++.
// The last field of a structure comes first in memory.
package kernel_pkg;

  localparam int PageBeats = 64;  // a burst must not leave its 4 KiB page
  localparam logic [31:0] StatusMagic = 32'h314b_4c53;  // "SLK1"

  typedef logic [57:0] beat_address_t;
  typedef logic [6:0] burst_t;  // its beats

  typedef struct packed {
    logic [31:0] tag;
    logic [31:0] decode;
    logic [31:0] jobs;
    logic [31:0] target_beats;  // the room after the status
    logic [31:0] source_beats;
    logic [63:0] target;
    logic [63:0] source;
  } arguments_t;

  // Follows a job's output.
  typedef struct packed {
    logic [31:0] refused;
    logic [31:0] listed;
    logic [31:0] bytes;
    logic [31:0] beats;
  } trailer_t;

  typedef struct packed {
    logic overflow;
    logic write;
    logic read;
  } faults_t;

  // The target's first beat, which is written last.
  typedef struct packed {
    logic [63:0] cycles;
    logic [31:0] beats;
    logic [31:0] faults;
    logic [31:0] tag;
    logic [31:0] magic;
  } status_t;

  function automatic burst_t beats_to_page_end(logic [5:0] beat_in_page);
    return burst_t'(PageBeats) - burst_t'(beat_in_page);
  endfunction

endpackage
