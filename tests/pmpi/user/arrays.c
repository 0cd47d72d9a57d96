// A plain MPI program for two ranks, which moves one array in the way that it is told.
// Rank 1 prints the largest error.
//
//   arrays send|bcast|gather|write|view flat|c|fortran|darray|vectors
//   arrays halves send|sum
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

// Too short for a search of its rows.
enum { kPlanes = 6, kRows = 25, kColumns = 100, kCount = kPlanes * kRows * kColumns };

static double sent[kCount];
static double got[2 * kCount];
static int rank;

static int is(const char* word, const char* other) { return strcmp(word, other) == 0; }

// Noise from left to right, and predictable from the row above.
static double column_of(int i) { return (i % kColumns) * (i % kColumns) * 7919 % 1009; }

static MPI_Datatype type_for(const char* name) {
  const int sizes[] = {kPlanes, kRows, kColumns};
  const int reversed[] = {kColumns, kRows, kPlanes};
  const int starts[] = {0, 0, 0};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  if (is(name, "c")) {
    MPI_Type_create_subarray(3, sizes, sizes, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
  } else if (is(name, "fortran")) {
    MPI_Type_create_subarray(3, reversed, reversed, starts, MPI_ORDER_FORTRAN, MPI_DOUBLE, &type);
  } else if (is(name, "darray")) {
    const int whole[] = {2 * kPlanes, kRows, kColumns};
    const int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC};
    const int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG, 10};
    const int grid[] = {2, 1, 1};
    MPI_Type_create_darray(2, 0, 3, whole, ways, blocks, grid, MPI_ORDER_C, MPI_DOUBLE, &type);
  } else if (is(name, "vectors")) {
    MPI_Datatype plane = MPI_DATATYPE_NULL;
    MPI_Type_vector(kRows, kColumns, kColumns, MPI_DOUBLE, &plane);
    MPI_Type_vector(kPlanes, 1, 1, plane, &type);
    MPI_Type_free(&plane);
  } else {
    MPI_Type_contiguous(kCount, MPI_DOUBLE, &type);
  }
  MPI_Type_commit(&type);
  return type;
}

static void through_file(MPI_Datatype type, int as_view) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(WORLD, "array.out", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  if (as_view) MPI_File_set_view(file, 0, MPI_DOUBLE, type, "native", MPI_INFO_NULL);
  const int count = as_view ? kCount : 1;
  MPI_File_write_all(file, sent, rank == 0 ? count : 0, as_view ? MPI_DOUBLE : type, IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(WORLD);
  MPI_File_sync(file);
  if (rank == 1) MPI_File_read_at(file, 0, got, kCount, MPI_DOUBLE, IGNORE);
  MPI_File_close(&file);
}

static double move_array(const char* call, const char* type_name) {
  for (int i = 0; i < kCount; i++) sent[i] = column_of(i) + i / 1000.0;
  MPI_Datatype type = type_for(type_name);
  if (is(call, "send")) {
    if (rank == 0) MPI_Send(sent, 1, type, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(got, kCount, MPI_DOUBLE, 0, 0, WORLD, IGNORE);
  } else if (is(call, "bcast")) {
    MPI_Bcast(rank == 0 ? sent : got, 1, type, 0, WORLD);
  } else if (is(call, "gather")) {
    MPI_Gather(sent, 1, type, got, kCount, MPI_DOUBLE, 1, WORLD);
  } else {
    through_file(type, is(call, "view"));
  }
  MPI_Type_free(&type);
  double largest = 0;
  for (int i = 0; i < kCount; i++) largest = fmax(largest, fabs(got[i] - sent[i]));
  return largest;
}

// Whole numbers from 1024 to 2047, whose f16 bits count up by one; doubled, they gain 1024.
static double move_halves(const char* call) {
#ifdef MPIX_C_FLOAT16
  static uint16_t out[kCount];
  static uint16_t in[kCount];
  for (int i = 0; i < kCount; i++) out[i] = (uint16_t)(0x6400 + i / 20 + column_of(i) / 128);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (is(call, "sum")) {
    if (MPI_Allreduce(out, in, kCount, MPIX_C_FLOAT16, MPI_SUM, WORLD) != MPI_SUCCESS) return -1;
    for (int i = 0; i < kCount; i++) out[i] += 1024;
  } else if (rank == 0) {
    MPI_Send(out, kCount, MPIX_C_FLOAT16, 1, 0, WORLD);
  } else {
    MPI_Recv(in, kCount, MPIX_C_FLOAT16, 0, 0, WORLD, IGNORE);
  }
  double largest = 0;
  for (int i = 0; i < kCount; i++) largest = fmax(largest, abs(in[i] - out[i]));
  return largest;
#else
  (void)call;
  return -1;
#endif
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  if (argc != 3) MPI_Abort(WORLD, 2);
  const double error = is(argv[1], "halves") ? move_halves(argv[2]) : move_array(argv[1], argv[2]);
  if (rank == 1) printf("%.17g\n", error);
  MPI_Finalize();
  return 0;
}
