// A profiling tool of the usual kind. It prints what the program sent and received.
#include <mpi.h>
#include <stdio.h>

static long sent;
static long received;

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  sent += count;
  return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status* status) {
  MPI_Status own;
  if (status == MPI_STATUS_IGNORE) status = &own;
  const int code = PMPI_Recv(buffer, count, type, from, tag, comm, status);
  PMPI_Get_count(status, type, &count);
  received += count;
  return code;
}

int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }

int MPI_Finalize(void) {
  const int code = PMPI_Finalize();
  fprintf(stderr, "profiler: sent %ld, received %ld\n", sent, received);
  return code;
}
