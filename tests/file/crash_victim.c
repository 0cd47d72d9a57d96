// A plain MPI program that changes a file step by step until it is killed; see kill_jobs.py.
//
//   crash_victim FOLDER SEED [check]
//
// It first checks what the last run left: the file must be exactly as after the last step that was
// known to be committed, or the one after. Then each rank prints its process id and goes on.
#include <stdint.h>
#include <stdlib.h>

#include "tests/file/support.h"

enum { MOST_VALUES = 1 << 19, STEPS_A_FILE = 24, MOST_SECONDS = 60 };
static const char* const kName = "crash.out";

static uint64_t seed, state;
static double expected[MOST_VALUES], got[MOST_VALUES];
static int expected_count;

static int draw(int limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % limit);
}

// Each rank replays all ranks' writes in `expected`, and makes its own if there is a file.
static void write_shares(MPI_File file, int step) {
  const int share = 1 + draw(MOST_VALUES / ranks >> draw(8));
  const int first = draw(MOST_VALUES - share * ranks + 1);
  const int collective = draw(2);
  const int writers = collective ? ranks : 1 + draw(ranks);
  const int piece = collective || draw(2) ? share : share / 16 + 1;
  const int end = first + share * writers;
  for (int i = first; i < end; ++i) expected[i] = step + (i % 1000) / 8.0;
  if (end > expected_count) expected_count = end;
  if (file == MPI_FILE_NULL || rank >= writers) return;
  for (int done = 0; done < share; done += piece) {
    const int at = first + rank * share + done;
    OK((collective ? MPI_File_write_at_all : MPI_File_write_at)(
        file, at * (MPI_Offset)sizeof(double), expected + at,
        piece < share - done ? piece : share - done, MPI_DOUBLE, IGNORE));
  }
}

static void resize(MPI_File file, int count) {
  memset(expected + count, 0, (MOST_VALUES - count) * sizeof(double));
  expected_count = count;
  if (file != MPI_FILE_NULL) OK(MPI_File_set_size(file, count * (MPI_Offset)sizeof(double)));
}

// A step ends in one commit: a sync, a new size, or a close.
static void take_step(MPI_File* file, int step) {
  state = (seed << 32) + step;
  draw(1);
  if (step % STEPS_A_FILE == 0) {
    resize(*file, 0);
    return;
  }
  write_shares(*file, step);
  const int ending = draw(6);
  if (ending == 0) resize(*file, 1 + draw(MOST_VALUES));
  if (ending == 0 || *file == MPI_FILE_NULL) return;
  OK(ending < 3 ? MPI_File_close(file) : MPI_File_sync(*file));
}

static int holds_expected(int count) {
  return count == expected_count &&
         memcmp((char*)got, (char*)expected, count * sizeof(double)) == 0;
}

// Returns the step that the file is at.
static int check_file(int committed) {
  MPI_File file = open_file(WORLD, kName, CREATE);
  const int count = (int)(size_of(file) / sizeof(double));
  CHECK(count <= MOST_VALUES && is_compressed(kName));
  OK(MPI_File_read_at_all(file, 0, got, count, MPI_DOUBLE, IGNORE));
  OK(MPI_File_close(&file));
  for (int step = committed - committed % STEPS_A_FILE; step <= committed; ++step) {
    take_step(&file, step);
  }
  if (holds_expected(count)) return committed;
  take_step(&file, committed + 1);
  CHECK(holds_expected(count));
  return committed + 1;
}

static void write_on(int step, int progress) {
  MPI_File file = MPI_FILE_NULL;
  for (;;) {
    CHECK(pwrite(progress, &step, sizeof step, 0) == sizeof step);
    if (file == MPI_FILE_NULL) {
      file = open_file(WORLD, kName, step % 2 ? MPI_MODE_RDWR : MPI_MODE_WRONLY);
    }
    take_step(&file, ++step);
  }
}

int main(int argc, char** argv) {
  alarm(MOST_SECONDS);
  start_mpi();
  CHECK(argc >= 3 && chdir(argv[1]) == 0);
  seed = strtoull(argv[2], NULL, 10);
  const int progress = open("progress", O_RDWR | O_CREAT, 0600);
  int step = 0;
  CHECK(pread(progress, &step, sizeof step, 0) >= 0);
  step = check_file(step);
  printf("checked %d %d\n", step, getpid());
  fflush(stdout);

  if (argc == 3) write_on(step, progress);
  MPI_Finalize();
  return 0;
}
