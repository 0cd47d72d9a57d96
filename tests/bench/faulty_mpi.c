// A preload that damages floats in transit, to show that each benchmark's check notices.
#include <mpi.h>

static void damage_last(void* buffer, int count, MPI_Datatype type) {
  if (type == MPI_FLOAT && count > 0) ((float*)buffer)[count - 1] += 3;
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
  const int code = PMPI_Recv(buffer, count, type, source, tag, comm, status);
  damage_last(buffer, count, type);
  return code;
}

// Loses the last value.
int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(buffer, count - 1, type, peer, tag, comm, request);
}

int MPI_Gather(const void* from, int from_count, MPI_Datatype from_type, void* to, int count,
               MPI_Datatype type, int root, MPI_Comm comm) {
  int ranks = 0;
  PMPI_Comm_size(comm, &ranks);
  const int code = PMPI_Gather(from, from_count, from_type, to, count, type, root, comm);
  damage_last(to, count * ranks, type);
  return code;
}

int MPI_Scatterv(const void* from, const int counts[], const int starts[], MPI_Datatype from_type,
                 void* to, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  const int code = PMPI_Scatterv(from, counts, starts, from_type, to, count, type, root, comm);
  if (rank != root) damage_last(to, count, type);
  return code;
}

int MPI_File_read_at_all(MPI_File file, MPI_Offset offset, void* buffer, int count,
                         MPI_Datatype type, MPI_Status* status) {
  const int code = PMPI_File_read_at_all(file, offset, buffer, count, type, status);
  damage_last(buffer, count, type);
  return code;
}
