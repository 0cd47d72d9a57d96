// A plain MPI program for two ranks. Rank 1 prints the largest error of each kind of traffic.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { kCount = 1 << 18 };

static double sent[kCount];
static double got[2 * kCount];
static int rank;

static double largest_error(void) {
  double largest = 0;
  for (int i = 0; i < kCount; i++) {
    const double error = fabs(got[i] - sent[i]);
    if (!(error <= largest)) largest = error;
    got[i] = NAN;
  }
  return largest;
}

static double pass(int tag, MPI_Comm comm) {
  if (rank == 0) MPI_Send(sent, kCount, MPI_DOUBLE, 1, tag, comm);
  if (rank == 1) MPI_Recv(got, kCount, MPI_DOUBLE, 0, tag, comm, MPI_STATUS_IGNORE);
  return largest_error();
}

static double errors[4];

// Libraries communicate from such callbacks, inside MPI_Finalize.
static int at_finalize(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value, (void)state;
  errors[3] = pass(3, MPI_COMM_WORLD);
  return MPI_SUCCESS;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < kCount; i++) {
    sent[i] = (float)(300 + 20 * sin(i * 1e-3) + sin((double)i * i));
  }
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);

  errors[0] = pass(1, MPI_COMM_WORLD);
  MPI_Comm halo = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &halo);
  MPI_Comm_set_name(halo, "halo");
  errors[1] = pass(2, halo);
  MPI_Comm_free(&halo);
  MPI_Gather(sent, kCount, MPI_DOUBLE, got, kCount, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  errors[2] = largest_error();
  if (rank == 0) MPI_Send(sent, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(got, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();

  if (rank != 1) return 0;
  printf("{\"world\": %.17g, \"halo\": %.17g, \"gather\": %.17g, \"last\": %.17g}\n", errors[0],
         errors[1], errors[2], errors[3]);
  return 0;
}
