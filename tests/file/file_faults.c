// A plain MPI program that meets flipped bits, cut files and a full disk, for a run with
// SLUICE_FILES=*.out. Each must give an error that names the cause, and never a wrong value.
//
//   file_faults FOLDER [small]
//
// A limit on the size of files stands in for the full disk, unless FOLDER is said to be on a small
// file system, which the program then fills.
#include <math.h>
#include <signal.h>
#include <sys/resource.h>

#include "tests/file/support.h"

enum { N = 40000, BYTES = N * sizeof(double), HEADER_BYTES = 64, LEAST_KNOWN_BYTES = 12 };
static const char* const kName = "faults.out";
static double values[N], got[N];

// MPICH 4.0 keeps no text for a code, so there the class must do.
static int names(int code, int error_class, const char* cause) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
#ifndef OPEN_MPI
  if (code == error_class) return 1;
#endif
  return class_of(code) == error_class && strstr(text, cause) && strstr(text, kName);
}

static int on_any_rank(int holds) {
  MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_LOR, WORLD);
  return holds;
}

static MPI_Offset place_of(int step) { return ((MPI_Offset)step * ranks + rank) * BYTES; }

static long write_one_step(void) {
  MPI_File file = new_file(kName, CREATE_TO_WRITE);
  OK(MPI_File_write_at_all(file, place_of(0), values, N, MPI_DOUBLE, IGNORE));
  OK(MPI_File_close(&file));
  const long stored = stored_size(kName);
  CHECK(stored < 0.7 * ranks * BYTES);
  return stored;
}

// Returns the first error. What is read without one must be right.
static int read_steps(int steps) {
  MPI_File file = MPI_FILE_NULL;
  MPI_Barrier(WORLD);
  int code = MPI_File_open(WORLD, kName, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  if (code != MPI_SUCCESS) return code;
  CHECK(size_of(file) == (MPI_Offset)steps * ranks * BYTES);
  for (int step = 0; step < steps; ++step) {
    memset(got, 0, sizeof got);
    const int read = MPI_File_read_at_all(file, place_of(step), got, N, MPI_DOUBLE, IGNORE);
    CHECK(read != MPI_SUCCESS || memcmp((char*)got, (char*)values, BYTES) == 0);
    if (code == MPI_SUCCESS) code = read;
  }
  OK(MPI_File_close(&file));
  return code;
}

static void flip(long position) {
  MPI_Barrier(WORLD);
  if (rank != 0) return;
  const int raw = open(kName, O_RDWR);
  unsigned char byte = 0;
  CHECK(pread(raw, &byte, 1, position) == 1);
  byte ^= 1U << position % 8;
  CHECK(pwrite(raw, &byte, 1, position) == 1 && close(raw) == 0);
}

static void flipped_bits(void) {
  const long stored = write_one_step();
  // The header's mirror, magic, size and checksum; two frames; the index.
  const long places[] = {0, 10, 24, HEADER_BYTES - 1, stored / 4, stored * 3 / 4, stored - 1};
  for (size_t i = 0; i < sizeof places / sizeof *places; ++i) {
    flip(places[i]);
    const int code = read_steps(1);
    CHECK(on_any_rank(code != MPI_SUCCESS));
    CHECK(code == MPI_SUCCESS || names(code, MPI_ERR_IO, "checksum"));
    flip(places[i]);
  }
  OK(read_steps(1));
}

static void cut_to(long size) {
  MPI_Barrier(WORLD);
  if (rank == 0) CHECK(truncate(kName, size) == 0);
  MPI_Barrier(WORLD);
}

static void cut_files(void) {
  const long stored = write_one_step();
  MPI_File file = open_file(WORLD, kName, MPI_MODE_RDONLY);
  const long sizes[] = {stored - 1, stored / 2, HEADER_BYTES, HEADER_BYTES - 1, LEAST_KNOWN_BYTES};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) {
    cut_to(sizes[i]);
    CHECK(names(read_steps(1), MPI_ERR_IO, "cut short"));
    MPI_File writer = MPI_FILE_NULL;
    CHECK(names(MPI_File_open(WORLD, kName, CREATE, MPI_INFO_NULL, &writer), MPI_ERR_IO, "cut"));
    CHECK(stored_size(kName) == sizes[i]);
  }
  CHECK(names(MPI_File_read(file, got, N, MPI_DOUBLE, IGNORE), MPI_ERR_IO, "cut short"));
  OK(MPI_File_close(&file));
}

static void limit_files_to(rlim_t bytes) {
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

// Appends and syncs until that fails. All ranks must learn why, and all that was synced must stay.
static void fill_disk(int mode, int collective, int small) {
  const char* cause = small ? "No space left" : "too large";
  MPI_File file = new_file(kName, mode);
  int synced = 0;
  for (;; ++synced) {
    CHECK(synced < 1000);
    if (synced == 2 && !small) limit_files_to(stored_size(kName) + BYTES / 2);
    const int written = (collective ? MPI_File_write_at_all : MPI_File_write_at)(
        file, place_of(synced), values, N, MPI_DOUBLE, IGNORE);
    CHECK(written == MPI_SUCCESS || names(written, MPI_ERR_NO_SPACE, cause));
    const int code = MPI_File_sync(file);
    if (!on_any_rank(written != MPI_SUCCESS || code != MPI_SUCCESS)) continue;
    CHECK(names(code, MPI_ERR_NO_SPACE, cause));
    break;
  }
  CHECK(names(MPI_File_close(&file), MPI_ERR_NO_SPACE, cause));
  limit_files_to(RLIM_INFINITY);
  CHECK(synced > 0 && is_compressed(kName));
  OK(read_steps(synced));
}

int main(int argc, char** argv) {
  start_mpi();
  CHECK(argc >= 2 && chdir(argv[1]) == 0);
  for (int i = 0; i < N; ++i) values[i] = (float)(3 + rank + sin(i / 300.0));
  flipped_bits();
  cut_files();
  signal(SIGXFSZ, SIG_IGN);
  for (int way = 0; way < 4; ++way)
    fill_disk(way < 2 ? CREATE : CREATE_TO_WRITE, way % 2, argc > 2);
  MPI_Finalize();
  return 0;
}
