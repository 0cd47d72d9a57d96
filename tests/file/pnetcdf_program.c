// A program of PnetCDF that writes, reopens, redefines and reads a file of each classic format;
// see test_libraries.py.
//
//   pnetcdf_program CDF1_FILE CDF2_FILE CDF5_FILE
#include <math.h>
#include <pnetcdf.h>

#include "tests/file/support.h"

#define NC(call) CHECK((call) == NC_NOERR)

enum { ROWS = 60, COLUMNS = 240, RECORDS = 3 };
enum { FIXED, SERIES, HALF_WRITTEN, ADDED };  // the variables, in the order of their definition
static const int kDimensions[] = {0, 1, 2};   // time, row, column
static double values[ROWS * COLUMNS], got[ROWS * COLUMNS];

static double value_at(int record, int row, int column) {
  return (float)(3 + record + sin(row / 9.0 + column / 50.0));
}

// Each rank writes a strip of columns. A variable without records skips the first dimension.
static void put(int file, int variable, int record, int rows, int collective) {
  const int width = COLUMNS / ranks;
  for (int i = 0; i < rows * width; ++i) {
    values[i] = value_at(record, i / width, rank * width + i % width);
  }
  const int skip = variable != SERIES;
  const MPI_Offset start[] = {record, 0, rank * width};
  const MPI_Offset count[] = {1, rows, width};
  if (!collective) NC(ncmpi_begin_indep_data(file));
  NC((collective ? ncmpi_put_vara_double_all : ncmpi_put_vara_double)(file, variable, start + skip,
                                                                      count + skip, values));
  if (!collective) NC(ncmpi_end_indep_data(file));
}

static void verify(int file, int variable, int record, int rows) {
  const int skip = variable != SERIES;
  const MPI_Offset start[] = {record, 0, 0};
  const MPI_Offset count[] = {1, ROWS, COLUMNS};
  int request = 0;
  int status = 0;
  memset(got, 0, sizeof got);
  NC(ncmpi_iget_vara_double(file, variable, start + skip, count + skip, got, &request));
  NC(ncmpi_wait_all(file, 1, &request, &status) | status);
  for (int i = 0; i < ROWS * COLUMNS; ++i) {
    const int row = i / COLUMNS;
    CHECK(got[i] == (row < rows ? value_at(record, row, i % COLUMNS) : NC_FILL_DOUBLE));
  }
}

static void create(const char* name, int format) {
  int file = 0;
  int id = 0;
  NC(ncmpi_create(WORLD, name, NC_CLOBBER | format, MPI_INFO_NULL, &file));
  NC(ncmpi_def_dim(file, "time", NC_UNLIMITED, &id));
  NC(ncmpi_def_dim(file, "row", ROWS, &id));
  NC(ncmpi_def_dim(file, "column", COLUMNS, &id));
  NC(ncmpi_def_var(file, "fixed", NC_DOUBLE, 2, kDimensions + 1, &id));
  NC(ncmpi_def_var(file, "series", NC_FLOAT, 3, kDimensions, &id));
  NC(ncmpi_def_var(file, "half_written", NC_DOUBLE, 2, kDimensions + 1, &id));
  NC(ncmpi_def_var_fill(file, HALF_WRITTEN, 0, NULL));
  NC(ncmpi_enddef(file));
  put(file, FIXED, 0, ROWS, 0);
  put(file, HALF_WRITTEN, 0, ROWS / 2, 1);
  for (int record = 0; record < RECORDS - 1; ++record) put(file, SERIES, record, ROWS, record % 2);
  NC(ncmpi_close(file));
}

// The header outgrows its room, so all the data moves.
static void redefine(const char* name) {
  int file = 0;
  int id = 0;
  char history[5000];
  memset(history, 'h', sizeof history);
  NC(ncmpi_open(WORLD, name, NC_WRITE, MPI_INFO_NULL, &file));
  put(file, SERIES, RECORDS - 1, ROWS, 0);
  NC(ncmpi_redef(file));
  NC(ncmpi_put_att_text(file, NC_GLOBAL, "history", sizeof history, history));
  NC(ncmpi_def_var(file, "added", NC_DOUBLE, 2, kDimensions + 1, &id));
  NC(ncmpi_enddef(file));
  put(file, ADDED, 5, ROWS, 1);
  NC(ncmpi_close(file));
}

static void read_back(const char* name) {
  int file = 0;
  MPI_Offset records = 0;
  NC(ncmpi_open(WORLD, name, NC_NOWRITE, MPI_INFO_NULL, &file));
  NC(ncmpi_inq_dimlen(file, 0, &records));
  CHECK(records == RECORDS);
  verify(file, FIXED, 0, ROWS);
  verify(file, HALF_WRITTEN, 0, ROWS / 2);
  verify(file, ADDED, 5, ROWS);
  for (int record = 0; record < RECORDS; ++record) verify(file, SERIES, record, ROWS);
  NC(ncmpi_close(file));
}

int main(int argc, char** argv) {
  start_mpi();
  const int formats[] = {0, NC_64BIT_OFFSET, NC_64BIT_DATA};
  CHECK(argc == 4 && COLUMNS % ranks == 0);
  for (int i = 0; i < 3; ++i) {
    create(argv[i + 1], formats[(i + 1) % 3]);  // to be clobbered
    create(argv[i + 1], formats[i]);
    redefine(argv[i + 1]);
    read_back(argv[i + 1]);
  }
  MPI_Finalize();
  return 0;
}
