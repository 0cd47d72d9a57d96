// A plain MPI program that uses every kind of MPI-IO call, for a run with SLUICE_FILES=*.out.
//
//   file_calls FOLDER BOUND
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/file/support.h"

enum { N = 70000, BYTES = N * sizeof(double), MOST_RANKS = 4 };

static double bound;
static double values[MOST_RANKS * N], got[MOST_RANKS * N];

static int count_in(MPI_Status* status) {
  int count = 0;
  MPI_Get_count(status, MPI_DOUBLE, &count);
  return count;
}

static int near(const double* a, const double* b, int count) {
  for (int i = 0; i < count; ++i) {
    if (!(fabs(a[i] - b[i]) <= bound)) return 0;
  }
  return 1;
}

// One rank alone finds every rank's share in a file that is smaller than they are.
static void check_shares(const char* name) {
  if (rank != ranks - 1) return;
  CHECK(stored_size(name) < (bound > 0 ? 0.2 : 0.7) * ranks * BYTES);
  MPI_File file = open_file(MPI_COMM_SELF, name, MPI_MODE_RDONLY);
  MPI_Status status;
  memset(got, 0, sizeof got);
  OK(MPI_File_read(file, got, ranks * N + (ranks < MOST_RANKS), MPI_DOUBLE, &status));
  CHECK(count_in(&status) == ranks * N && near(got, values, ranks * N));
  OK(MPI_File_close(&file));
}

static void write_share(const char* name, int mode) {
  MPI_File file = new_file(name, mode);
  OK(MPI_File_write_at_all(file, rank * BYTES, values + rank * N, N, MPI_DOUBLE, IGNORE));
  OK(MPI_File_close(&file));
}

enum { FORMS = MPI_VERSION >= 4 ? 13 : 12 };

// Moves this rank's share with one form of `verb`. The individual pointer is at that share.
#define MOVE_SHARE(verb, form, file, data, status)                                                \
  do {                                                                                            \
    MPI_Request request = MPI_REQUEST_NULL;                                                       \
    const MPI_Offset at = rank * BYTES;                                                           \
    if ((form) == 0) OK(MPI_File_##verb(file, data, N, MPI_DOUBLE, status));                      \
    if ((form) == 1) OK(MPI_File_##verb##_all(file, data, N, MPI_DOUBLE, status));                \
    if ((form) == 2) OK(MPI_File_##verb##_at(file, at, data, N, MPI_DOUBLE, status));             \
    if ((form) == 3) OK(MPI_File_##verb##_at_all(file, at, data, N, MPI_DOUBLE, status));         \
    if ((form) == 4) OK(MPI_File_##verb##_ordered(file, data, N, MPI_DOUBLE, status));            \
    if ((form) == 5) OK(MPI_File_i##verb(file, data, N, MPI_DOUBLE, &request));                   \
    if ((form) == 6) OK(MPI_File_i##verb##_all(file, data, N, MPI_DOUBLE, &request));             \
    if ((form) == 7) OK(MPI_File_i##verb##_at(file, at, data, N, MPI_DOUBLE, &request));          \
    if ((form) == 8) OK(MPI_File_i##verb##_at_all(file, at, data, N, MPI_DOUBLE, &request));      \
    if ((form) == 9) OK(MPI_File_##verb##_all_begin(file, data, N, MPI_DOUBLE));                  \
    if ((form) == 9) OK(MPI_File_##verb##_all_end(file, data, status));                           \
    if ((form) == 10) OK(MPI_File_##verb##_at_all_begin(file, at, data, N, MPI_DOUBLE));          \
    if ((form) == 10) OK(MPI_File_##verb##_at_all_end(file, data, status));                       \
    if ((form) == 11) OK(MPI_File_##verb##_ordered_begin(file, data, N, MPI_DOUBLE));             \
    if ((form) == 11) OK(MPI_File_##verb##_ordered_end(file, data, status));                      \
    if ((form) == 12) OK(LARGE(MPI_File_##verb##_at_all)(file, at, data, N, MPI_DOUBLE, status)); \
    if (request != MPI_REQUEST_NULL) OK(MPI_Wait(&request, status));                              \
  } while (0)

#if MPI_VERSION >= 4
#define LARGE(call) call##_c
#else
#define LARGE(call) call
#endif

static void every_form(void) {
  for (int form = 0; form < FORMS; ++form) {
    MPI_Status written = {0};
    MPI_Status read = {0};
    MPI_File file = new_file("forms.out", form % 3 == 0 ? CREATE : CREATE_TO_WRITE);
    OK(MPI_File_seek(file, rank * BYTES, MPI_SEEK_SET));
    MOVE_SHARE(write, form, file, values + rank * N, &written);
    MPI_Barrier(WORLD);
    CHECK(size_of(file) == ranks * BYTES);
    OK(MPI_File_close(&file));
    check_shares("forms.out");

    memset(got, 0, sizeof got);
    file = open_file(WORLD, "forms.out", MPI_MODE_RDONLY);
    OK(MPI_File_seek(file, rank * BYTES, MPI_SEEK_SET));
    MOVE_SHARE(read, form, file, got, &read);
    CHECK(count_in(&written) == N && count_in(&read) == N && near(got, values + rank * N, N));
    OK(MPI_File_close(&file));
  }
}

// The ranks take turns, value by value, in the file and in memory.
static void cyclic_view(void) {
  MPI_Datatype cyclic;
  MPI_Type_create_resized(MPI_DOUBLE, 0, ranks * (MPI_Aint)sizeof(double), &cyclic);
  MPI_Type_commit(&cyclic);
  MPI_File file = new_file("cyclic.out", CREATE);
  const MPI_Offset first = rank * (MPI_Offset)sizeof(double);
  OK(MPI_File_set_view(file, first, MPI_DOUBLE, cyclic, "native", MPI_INFO_NULL));
  OK(MPI_File_write_all(file, values + rank, N, cyclic, IGNORE));

  MPI_Offset position = 0;
  MPI_Offset offset = 0;
  OK(MPI_File_seek(file, -10, MPI_SEEK_END));
  OK(MPI_File_get_position(file, &position));
  OK(MPI_File_get_byte_offset(file, position, &offset));
  CHECK(position == N - 10 && offset == first + position * ranks * 8);
  MPI_Status status;
  OK(MPI_File_read(file, got, 99, cyclic, &status));
  CHECK(count_in(&status) == 10 && near(got + 9 * ranks, values + (N - 1) * ranks + rank, 1));
  MPI_Type_free(&cyclic);
  OK(MPI_File_close(&file));
  check_shares("cyclic.out");
}

// All ranks append records at once, and then race to read them.
static void shared_pointer(void) {
  enum { EACH = 50 };
  MPI_File file = new_file("shared.out", CREATE_TO_WRITE);
  for (int i = 0; i < EACH; ++i) {
    const int record = rank * EACH + i;
    OK(MPI_File_write_shared(file, &record, 1, MPI_INT, IGNORE));
  }
  OK(MPI_File_close(&file));

  file = open_file(WORLD, "shared.out", MPI_MODE_RDONLY | MPI_MODE_APPEND);
  MPI_Offset position = 0;
  OK(MPI_File_get_position_shared(file, &position));
  CHECK(position == ranks * EACH * 4 && is_compressed("shared.out"));
  OK(MPI_File_seek_shared(file, -position, MPI_SEEK_CUR));
  int seen[MOST_RANKS * EACH] = {0};
  for (int i = 0, record = 0; i < EACH; ++i) {
    OK(MPI_File_read_shared(file, &record, 1, MPI_INT, IGNORE));
    ++seen[record];
  }
  MPI_Allreduce(MPI_IN_PLACE, seen, ranks * EACH, MPI_INT, MPI_SUM, WORLD);
  for (int i = 0; i < ranks * EACH; ++i) CHECK(seen[i] == 1);
  OK(MPI_File_close(&file));
  glob_t left;
  CHECK(glob(".sluice*", 0, NULL, &left) == GLOB_NOMATCH);
}

static void atomic_writes_never_mix(void) {
  MPI_File file = new_file("atomic.out", CREATE);
  OK(MPI_File_set_atomicity(file, 1));
  for (int round = 0; round < 20; ++round) {
    memset(got, 1 + rank + round * ranks, BYTES);
    OK(MPI_File_write_at(file, 0, got, BYTES, MPI_BYTE, IGNORE));
    OK(MPI_File_read_at(file, 0, got, BYTES, MPI_BYTE, IGNORE));
    CHECK(memcmp(got, (char*)got + 1, BYTES - 1) == 0);
  }
  OK(MPI_File_close(&file));
  CHECK(is_compressed("atomic.out"));
}

static void sizes(void) {
  write_share("sizes.out", CREATE);
  MPI_File file = open_file(WORLD, "sizes.out", MPI_MODE_RDWR);
  OK(MPI_File_preallocate(file, 8));
  CHECK(size_of(file) == ranks * BYTES);
  OK(MPI_File_set_size(file, 80));
  OK(MPI_File_preallocate(file, BYTES));
  CHECK(size_of(file) == BYTES);
  OK(MPI_File_read_at(file, 0, got, N, MPI_DOUBLE, IGNORE));
  CHECK(near(got, values, 10) && got[10] == 0 && got[N - 1] == 0);
  OK(MPI_File_close(&file));
}

// Truncating to nothing decides again, in both directions, and keeps the view and the pointer.
static void empty_and_write(const char* from, const char* to) {
  write_share(from, CREATE);
  MPI_Barrier(WORLD);
  if (rank == 0) CHECK(rename(from, to) == 0);
  MPI_Barrier(WORLD);
  MPI_File file = open_file(WORLD, to, MPI_MODE_RDWR);
  OK(MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL));
  OK(MPI_File_seek(file, rank * N, MPI_SEEK_SET));
  OK(MPI_File_set_size(file, 0));
  OK(MPI_File_write_all(file, values + rank * N, N, MPI_DOUBLE, IGNORE));
  OK(MPI_File_close(&file));
  MPI_Barrier(WORLD);
}

static void emptied_files(void) {
  empty_and_write("emptied.plain", "emptied.out");
  check_shares("emptied.out");
  empty_and_write("emptied.out", "emptied.plain");
  CHECK(!is_compressed("emptied.plain") && stored_size("emptied.plain") == ranks * BYTES);
}

static int handled;
static void count_error(MPI_File* file, int* code, ...) {
  (void)file;
  handled += *code != MPI_SUCCESS;
}

static void refusals(void) {
  write_share("refusals.out", CREATE);
  MPI_File file = open_file(WORLD, "refusals.out", MPI_MODE_WRONLY);
  MPI_Errhandler handler;
  MPI_File_create_errhandler(count_error, &handler);
  MPI_File_set_errhandler(file, handler);
  MPI_Errhandler_free(&handler);
  CHECK(class_of(MPI_File_read(file, got, 1, MPI_DOUBLE, IGNORE)) == MPI_ERR_ACCESS);
  CHECK(class_of(MPI_File_write(file, got, -1, MPI_DOUBLE, IGNORE)) == MPI_ERR_COUNT);
  CHECK(class_of(MPI_File_write_at(file, -1, got, 1, MPI_DOUBLE, IGNORE)) == MPI_ERR_ARG);
  CHECK(class_of(MPI_File_seek(file, -1, MPI_SEEK_SET)) == MPI_ERR_ARG);
  CHECK(class_of(MPI_File_set_size(file, rank)) == MPI_ERR_ARG);
  CHECK(class_of(MPI_File_write_all_end(file, got, IGNORE)) == MPI_ERR_IO);
  CHECK(class_of(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL)) ==
        MPI_ERR_UNSUPPORTED_DATAREP);
  CHECK(handled == 7);
  const int code = MPI_File_write_all(file, got, rank == 0 ? -1 : 0, MPI_DOUBLE, IGNORE);
  CHECK(class_of(code) == (rank == 0 ? MPI_ERR_COUNT : MPI_SUCCESS));

  MPI_File second;
  CHECK(class_of(MPI_File_open(WORLD, "refusals.out", MPI_MODE_RDWR, MPI_INFO_NULL, &second)) ==
        MPI_ERR_FILE_IN_USE);
  OK(MPI_File_close(&file));
  check_shares("refusals.out");
}

// As PnetCDF's independent mode does. Any other kind of file refuses a second writer.
static void each_rank_opens_again(void) {
  MPI_File all = new_file("twice.out", CREATE);
  MPI_File own = open_file(MPI_COMM_SELF, "./twice.out", MPI_MODE_RDWR);
  OK(MPI_File_set_view(own, 8 + rank * BYTES, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL));
  OK(MPI_File_write_all(own, values + rank * N, N, MPI_DOUBLE, IGNORE));
  CHECK(class_of(MPI_File_set_size(own, 0)) == MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_Barrier(WORLD);
  OK(MPI_File_read_at(all, 8, got, ranks * N, MPI_DOUBLE, IGNORE));
  CHECK(memcmp((char*)got, (char*)values, ranks * BYTES) == 0);

  OK(MPI_File_write_at_all(all, 0, "CDF", rank == 0 ? 3 : 0, MPI_CHAR, IGNORE));
  OK(MPI_File_sync(own));
  OK(MPI_File_set_size(all, 0));
  OK(MPI_File_write_at_all(all, 0, "ABC", rank == 0 ? 3 : 0, MPI_CHAR, IGNORE));
  CHECK(class_of(MPI_File_sync(own)) == MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_File late;
  CHECK(class_of(MPI_File_open(MPI_COMM_SELF, "twice.out", MPI_MODE_RDWR, MPI_INFO_NULL, &late)) ==
        MPI_ERR_FILE_IN_USE);
  OK(MPI_File_close(&all));
  CHECK(class_of(MPI_File_write(own, values, 1, MPI_DOUBLE, IGNORE)) == MPI_ERR_IO);
  OK(MPI_File_close(&own));
  CHECK(is_compressed("twice.out"));
}

static void a_reader_follows_a_separate_writer(void) {
  MPI_File writer = new_file("followed.out", CREATE_TO_WRITE);
  MPI_File reader = open_file(MPI_COMM_SELF, "followed.out", MPI_MODE_RDONLY);
  OK(MPI_File_write_at(writer, rank * BYTES, values + rank * N, N, MPI_DOUBLE, IGNORE));
  OK(MPI_File_sync(writer));
  OK(MPI_File_read_at(reader, 0, got, ranks * N, MPI_DOUBLE, IGNORE));
  CHECK(size_of(reader) == ranks * BYTES && near(got, values, ranks * N));
  OK(MPI_File_close(&reader));
  OK(MPI_File_close(&writer));
}

// The tests set the rule "comm=exact mode=lossless".
static void rules_see_the_communicator(void) {
  if (rank != 0) return;
  MPI_Comm named = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &named);
  MPI_Comm_set_name(named, "exact");
  unlink("named.out");
  MPI_File file = open_file(named, "named.out", CREATE);
  MPI_Comm_free(&named);
  OK(MPI_File_write_at(file, 0, values, N, MPI_DOUBLE, IGNORE));
  OK(MPI_File_read_at(file, 0, got, N, MPI_DOUBLE, IGNORE));
  OK(MPI_File_close(&file));
  for (int i = 0; i < N; ++i) CHECK(got[i] == values[i]);
  CHECK(is_compressed("named.out") && stored_size("named.out") < 0.7 * BYTES);
}

// Registered before any file is opened, so MPI_Finalize calls it after Sluice's own callback.
static int check_unclosed(MPI_Comm comm, int key, void* value, void* extra) {
  (void)comm, (void)key, (void)value, (void)extra;
  // ROMIO has shut down by now, so this reads the committed size from the header.
  long long size = 0;
  CHECK(pread(open("unclosed.out", O_RDONLY), &size, sizeof size, 24) == sizeof size);
  CHECK(is_compressed("unclosed.out") && size == ranks * BYTES);
  return MPI_SUCCESS;
}

int main(int argc, char** argv) {
  start_mpi();
  CHECK(argc == 3 && chdir(argv[1]) == 0 && ranks > 1 && ranks <= MOST_RANKS);
  bound = strtod(argv[2], NULL);
  for (int i = 0; i < ranks * N; ++i) values[i] = (float)(3 + sin(i / 300.0));

  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, check_unclosed, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);

  every_form();
  cyclic_view();
  shared_pointer();
  atomic_writes_never_mix();
  sizes();
  emptied_files();
  refusals();
  each_rank_opens_again();
  a_reader_follows_a_separate_writer();
  rules_see_the_communicator();

  MPI_File unclosed = new_file("unclosed.out", CREATE_TO_WRITE);
  OK(MPI_File_write_at(unclosed, rank * BYTES, values + rank * N, N, MPI_DOUBLE, IGNORE));
  MPI_Finalize();
  return 0;
}
