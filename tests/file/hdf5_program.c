// A program of parallel HDF5 that writes, reopens, changes and reads a file; see test_libraries.py.
//
//   hdf5_program FILE
#include <hdf5.h>
#include <math.h>

#include "tests/file/support.h"

#define H5(call) CHECK((call) >= 0)

enum { ROWS = 120, COLUMNS = 240, KINDS = 4 };  // a kind is chunked or not, and collective or not
static const char* const kNames[KINDS] = {"flat", "flat_all", "chunked", "chunked_all"};
static double values[2 * ROWS][COLUMNS], got[2 * ROWS][COLUMNS];

static int is_chunked(int kind) { return kind >= 2; }

// The ranks take turns, in blocks of `width` columns, on these rows.
static void move(hid_t set, int kind, int writes, hsize_t row, hsize_t rows, hsize_t width) {
  const hsize_t start[] = {row, rank * width};
  const hsize_t stride[] = {1, ranks * width};
  const hsize_t count[] = {rows, COLUMNS / (ranks * width)};
  const hsize_t block[] = {1, width};
  const hid_t in_file = H5Dget_space(set);
  const hid_t in_memory = H5Screate_simple(2, (hsize_t[]){2 * ROWS, COLUMNS}, NULL);
  H5(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, stride, count, block));
  H5(H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, start, stride, count, block));
  const hid_t how = H5Pcreate(H5P_DATASET_XFER);
  H5(H5Pset_dxpl_mpio(how, kind % 2 ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT));
  H5(writes ? H5Dwrite(set, H5T_NATIVE_DOUBLE, in_memory, in_file, how, values)
            : H5Dread(set, H5T_NATIVE_DOUBLE, in_memory, in_file, how, got));
  H5(H5Pclose(how) | H5Sclose(in_memory) | H5Sclose(in_file));
}

static void add_attribute(hid_t owner, const char* name, double value) {
  const hid_t scalar = H5Screate(H5S_SCALAR);
  const hid_t attribute = H5Acreate2(owner, name, H5T_IEEE_F64LE, scalar, H5P_DEFAULT, H5P_DEFAULT);
  H5(H5Awrite(attribute, H5T_NATIVE_DOUBLE, &value));
  H5(H5Aclose(attribute) | H5Sclose(scalar));
}

static void create(hid_t file, int kind) {
  const hsize_t most[] = {is_chunked(kind) ? H5S_UNLIMITED : ROWS, COLUMNS};
  const hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, most);
  const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
  H5(H5Pset_obj_track_times(layout, 0));
  if (is_chunked(kind)) H5(H5Pset_chunk(layout, 2, (hsize_t[]){50, 100}));
  const hid_t set = H5Dcreate2(file, kNames[kind], kind == 1 ? H5T_IEEE_F64BE : H5T_IEEE_F64LE,
                               space, H5P_DEFAULT, layout, H5P_DEFAULT);
  move(set, kind, 1, 0, ROWS, COLUMNS / ranks);
  add_attribute(set, "spacing", 0.1);
  H5(H5Dclose(set) | H5Pclose(layout) | H5Sclose(space));
}

static void change(hid_t file, int kind) {
  const hid_t set = H5Dopen2(file, kNames[kind], H5P_DEFAULT);
  move(set, kind, 1, 45, 10, 5);
  if (is_chunked(kind)) {
    H5(H5Dset_extent(set, (hsize_t[]){2 * ROWS, COLUMNS}));
    move(set, kind, 1, ROWS, ROWS, 40);
  }
  add_attribute(set, "time", 2.5);
  H5(H5Dclose(set));
}

static void verify(hid_t file, int kind, int rows) {
  const hid_t set = H5Dopen2(file, kNames[kind], H5P_DEFAULT);
  memset(got, 0, sizeof got);
  move(set, kind, 0, 0, rows, 20);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < COLUMNS; ++column) {
      CHECK(got[row][column] == (column / 20 % ranks == rank ? values[row][column] : 0));
    }
  }
  double spacing = 0;
  const hid_t attribute = H5Aopen(set, "spacing", H5P_DEFAULT);
  H5(H5Aread(attribute, H5T_NATIVE_DOUBLE, &spacing));
  CHECK(spacing == 0.1);
  H5(H5Aclose(attribute) | H5Dclose(set));
}

static void set_rows(int first, int end, double level) {
  for (int row = first; row < end; ++row) {
    for (int i = 0; i < COLUMNS; ++i) values[row][i] = (float)(level + sin(row / 9.0 + i / 50.0));
  }
}

int main(int argc, char** argv) {
  start_mpi();
  CHECK(argc == 2 && ranks <= 3);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5(H5Pset_fapl_mpio(access, WORLD, MPI_INFO_NULL));
  set_rows(0, 2 * ROWS, 3);

  H5(H5Fclose(H5Fcreate(argv[1], H5F_ACC_EXCL, H5P_DEFAULT, access)));
  hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);
  for (int kind = 0; kind < KINDS; ++kind) create(file, kind);
  H5(H5Fflush(file, H5F_SCOPE_GLOBAL));
  for (int kind = 0; kind < KINDS; ++kind) verify(file, kind, ROWS);
  H5(H5Fclose(file));

  set_rows(45, 55, 7);
  H5(H5Pset_all_coll_metadata_ops(access, 1) | H5Pset_coll_metadata_write(access, 1));
  file = H5Fopen(argv[1], H5F_ACC_RDWR, access);
  for (int kind = 0; kind < KINDS; ++kind) change(file, kind);
  H5(H5Fclose(file));

  file = H5Fopen(argv[1], H5F_ACC_RDONLY, access);
  for (int kind = 0; kind < KINDS; ++kind) verify(file, kind, is_chunked(kind) ? 2 * ROWS : ROWS);
  H5(H5Fclose(file) | H5Pclose(access));
  MPI_Finalize();
  return 0;
}
