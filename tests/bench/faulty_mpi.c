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

static int world_ranks(void) {
  int ranks = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

// Damages the last of `values` in the buffer `to`, on the one rank `victim`.
#define FAULTY(name, parameters, arguments, victim, values) \
  int MPI_##name parameters {                               \
    int rank = 0;                                           \
    PMPI_Comm_rank(comm, &rank);                            \
    const int code = PMPI_##name arguments;                 \
    if (rank == (victim)) damage_last(to, values, type);    \
    return code;                                            \
  }

#define LAST (world_ranks() - 1)
#define ALL_PARTS (count * world_ranks())
#define ALL_PLACES (starts[LAST] + counts[LAST])
#define FROM const void *from, int n, MPI_Datatype from_type
#define FROM_V const void *from, const int ns[], const int at[], MPI_Datatype from_type
#define TO void *to, int count, MPI_Datatype type
#define TO_V void *to, const int counts[], const int starts[], MPI_Datatype type

FAULTY(Bcast, (TO, int root, MPI_Comm comm), (to, count, type, root, comm), LAST, count)
FAULTY(Gather, (FROM, TO, int root, MPI_Comm comm),
       (from, n, from_type, to, count, type, root, comm), root, ALL_PARTS)
FAULTY(Gatherv, (FROM, TO_V, int root, MPI_Comm comm),
       (from, n, from_type, to, counts, starts, type, root, comm), root, ALL_PLACES)
FAULTY(Scatter, (FROM, TO, int root, MPI_Comm comm),
       (from, n, from_type, to, count, type, root, comm), LAST, count)
FAULTY(Scatterv, (FROM_V, TO, int root, MPI_Comm comm),
       (from, ns, at, from_type, to, count, type, root, comm), LAST, count)
FAULTY(Allgather, (FROM, TO, MPI_Comm comm), (from, n, from_type, to, count, type, comm), LAST,
       ALL_PARTS)
FAULTY(Allgatherv, (FROM, TO_V, MPI_Comm comm),
       (from, n, from_type, to, counts, starts, type, comm), LAST, ALL_PLACES)
FAULTY(Alltoall, (FROM, TO, MPI_Comm comm), (from, n, from_type, to, count, type, comm), LAST,
       ALL_PARTS)
FAULTY(Alltoallv, (FROM_V, TO_V, MPI_Comm comm),
       (from, ns, at, from_type, to, counts, starts, type, comm), LAST, ALL_PLACES)
FAULTY(Reduce, (const void* from, TO, MPI_Op op, int root, MPI_Comm comm),
       (from, to, count, type, op, root, comm), root, count)
FAULTY(Allreduce, (const void* from, TO, MPI_Op op, MPI_Comm comm),
       (from, to, count, type, op, comm), LAST, count)
FAULTY(Reduce_scatter,
       (const void* from, void* to, const int counts[], MPI_Datatype type, MPI_Op op,
        MPI_Comm comm),
       (from, to, counts, type, op, comm), LAST, counts[LAST])
FAULTY(Reduce_scatter_block, (const void* from, TO, MPI_Op op, MPI_Comm comm),
       (from, to, count, type, op, comm), LAST, count)

int MPI_Alltoallw(const void* from, const int ns[], const int at[], const MPI_Datatype from_types[],
                  void* to, const int counts[], const int starts[], const MPI_Datatype types[],
                  MPI_Comm comm) {
  const int code = PMPI_Alltoallw(from, ns, at, from_types, to, counts, starts, types, comm);
  damage_last((char*)to + starts[LAST], counts[LAST], types[LAST]);
  return code;
}

// Loses the last value.
int MPI_Ibcast(TO, int root, MPI_Comm comm, MPI_Request* request) {
  return PMPI_Ibcast(to, count - 1, type, root, comm, request);
}

int MPI_File_read_at_all(MPI_File file, MPI_Offset offset, void* buffer, int count,
                         MPI_Datatype type, MPI_Status* status) {
  const int code = PMPI_File_read_at_all(file, offset, buffer, count, type, status);
  damage_last(buffer, count, type);
  return code;
}
