// The MPI library's functions. Inside the module, PMPI_X never leads back to a wrapper.
//
// A module built against an older mpi.h also serves later releases of its family, so the later
// calls are declared here. They are reached only where the library has them.
#pragma once

#include <mpi.h>

// NOLINTBEGIN(readability-redundant-declaration,readability-named-parameter)
extern "C" {

int PMPI_Send_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
int PMPI_Ssend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
int PMPI_Bsend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
int PMPI_Rsend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
int PMPI_Isend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Issend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Ibsend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Irsend_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Send_init_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Rsend_init_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Ssend_init_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Bsend_init_c(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Recv_c(void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Status*);
int PMPI_Irecv_c(void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Recv_init_c(void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
int PMPI_Mrecv_c(void*, MPI_Count, MPI_Datatype, MPI_Message*, MPI_Status*);
int PMPI_Imrecv_c(void*, MPI_Count, MPI_Datatype, MPI_Message*, MPI_Request*);
int PMPI_Sendrecv_c(const void*, MPI_Count, MPI_Datatype, int, int, void*, MPI_Count, MPI_Datatype,
                    int, int, MPI_Comm, MPI_Status*);
int PMPI_Sendrecv_replace_c(void*, MPI_Count, MPI_Datatype, int, int, int, int, MPI_Comm,
                            MPI_Status*);
int PMPI_Isendrecv(const void*, int, MPI_Datatype, int, int, void*, int, MPI_Datatype, int, int,
                   MPI_Comm, MPI_Request*);
int PMPI_Isendrecv_replace(void*, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Request*);
int PMPI_Isendrecv_c(const void*, MPI_Count, MPI_Datatype, int, int, void*, MPI_Count, MPI_Datatype,
                     int, int, MPI_Comm, MPI_Request*);
int PMPI_Isendrecv_replace_c(void*, MPI_Count, MPI_Datatype, int, int, int, int, MPI_Comm,
                             MPI_Request*);

int PMPI_Bcast_c(void*, MPI_Count, MPI_Datatype, int, MPI_Comm);
int PMPI_Ibcast_c(void*, MPI_Count, MPI_Datatype, int, MPI_Comm, MPI_Request*);
int PMPI_Gather_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, int,
                  MPI_Comm);
int PMPI_Igather_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, int,
                   MPI_Comm, MPI_Request*);
int PMPI_Gatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*, const MPI_Aint*,
                   MPI_Datatype, int, MPI_Comm);
int PMPI_Igatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*, const MPI_Aint*,
                    MPI_Datatype, int, MPI_Comm, MPI_Request*);
int PMPI_Scatter_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, int,
                   MPI_Comm);
int PMPI_Iscatter_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, int,
                    MPI_Comm, MPI_Request*);
int PMPI_Scatterv_c(const void*, const MPI_Count*, const MPI_Aint*, MPI_Datatype, void*, MPI_Count,
                    MPI_Datatype, int, MPI_Comm);
int PMPI_Iscatterv_c(const void*, const MPI_Count*, const MPI_Aint*, MPI_Datatype, void*, MPI_Count,
                     MPI_Datatype, int, MPI_Comm, MPI_Request*);
int PMPI_Alltoall_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, MPI_Comm);
int PMPI_Ialltoall_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, MPI_Comm,
                     MPI_Request*);
int PMPI_Alltoallv_c(const void*, const MPI_Count*, const MPI_Aint*, MPI_Datatype, void*,
                     const MPI_Count*, const MPI_Aint*, MPI_Datatype, MPI_Comm);
int PMPI_Ialltoallv_c(const void*, const MPI_Count*, const MPI_Aint*, MPI_Datatype, void*,
                      const MPI_Count*, const MPI_Aint*, MPI_Datatype, MPI_Comm, MPI_Request*);
int PMPI_Alltoallw_c(const void*, const MPI_Count*, const MPI_Aint*, const MPI_Datatype*, void*,
                     const MPI_Count*, const MPI_Aint*, const MPI_Datatype*, MPI_Comm);
int PMPI_Ialltoallw_c(const void*, const MPI_Count*, const MPI_Aint*, const MPI_Datatype*, void*,
                      const MPI_Count*, const MPI_Aint*, const MPI_Datatype*, MPI_Comm,
                      MPI_Request*);
int PMPI_Allgather_c(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype,
                     MPI_Comm);
int PMPI_Allgatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*,
                      const MPI_Aint*, MPI_Datatype, MPI_Comm);
int PMPI_Reduce_c(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, int, MPI_Comm);
int PMPI_Allreduce_c(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm);
int PMPI_Reduce_scatter_c(const void*, void*, const MPI_Count*, MPI_Datatype, MPI_Op, MPI_Comm);
int PMPI_Reduce_scatter_block_c(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm);

int PMPI_File_read_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_read_all_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_read_ordered_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_read_shared_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_read_at_c(MPI_File, MPI_Offset, void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_iread_at_c(MPI_File, MPI_Offset, void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_read_at_all_c(MPI_File, MPI_Offset, void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_iread_at_all_c(MPI_File, MPI_Offset, void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_iread_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_iread_all_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_iread_shared_c(MPI_File, void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_read_all_begin_c(MPI_File, void*, MPI_Count, MPI_Datatype);
int PMPI_File_read_ordered_begin_c(MPI_File, void*, MPI_Count, MPI_Datatype);
int PMPI_File_read_at_all_begin_c(MPI_File, MPI_Offset, void*, MPI_Count, MPI_Datatype);
int PMPI_File_write_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_write_all_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_write_ordered_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_write_shared_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_write_at_c(MPI_File, MPI_Offset, const void*, MPI_Count, MPI_Datatype, MPI_Status*);
int PMPI_File_iwrite_at_c(MPI_File, MPI_Offset, const void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_write_at_all_c(MPI_File, MPI_Offset, const void*, MPI_Count, MPI_Datatype,
                             MPI_Status*);
int PMPI_File_iwrite_at_all_c(MPI_File, MPI_Offset, const void*, MPI_Count, MPI_Datatype,
                              MPI_Request*);
int PMPI_File_iwrite_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_iwrite_all_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_iwrite_shared_c(MPI_File, const void*, MPI_Count, MPI_Datatype, MPI_Request*);
int PMPI_File_write_all_begin_c(MPI_File, const void*, MPI_Count, MPI_Datatype);
int PMPI_File_write_ordered_begin_c(MPI_File, const void*, MPI_Count, MPI_Datatype);
int PMPI_File_write_at_all_begin_c(MPI_File, MPI_Offset, const void*, MPI_Count, MPI_Datatype);
int PMPI_File_get_type_extent_c(MPI_File, MPI_Datatype, MPI_Count*);

// Only releases that have large-count types have these.
[[gnu::weak]] int PMPI_Type_get_envelope_c(MPI_Datatype, MPI_Count*, MPI_Count*, MPI_Count*,
                                           MPI_Count*, int*);
[[gnu::weak]] int PMPI_Type_get_contents_c(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count,
                                           int*, MPI_Aint*, MPI_Count*, MPI_Datatype*);

#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
int PMPI_Request_get_status_any(int, const MPI_Request*, int*, int*, MPI_Status*);
int PMPI_Request_get_status_all(int, const MPI_Request*, int*, MPI_Status*);
int PMPI_Request_get_status_some(int, const MPI_Request*, int*, int*, MPI_Status*);
#endif
}
// NOLINTEND(readability-redundant-declaration,readability-named-parameter)
