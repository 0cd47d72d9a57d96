/* Writes compressed fields from the blocks that MPI ranks hold into one chunked HDF5 file, which
 * needs only Sluice's filter plugin to be read. Link with -lsluice-hdf5.
 *
 * Only sluice_h5_write() is collective. It fails on all ranks if any earlier call on the writer has
 * failed on any, so its status is the only one that must be checked. Strings and shapes are copied;
 * values are not. Shapes begin with the slowest dimension. One thread uses a writer at a time. */
#ifndef SLUICE_HDF5_H
#define SLUICE_HDF5_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C */
#include <mpi.h>

#include "sluice.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sluice_h5_writer sluice_h5_writer;

/* Integers are lossless in every mode. */
typedef enum sluice_h5_type {
  SLUICE_H5_F32 = 1,
  SLUICE_H5_F64 = 2,
  SLUICE_H5_I32 = 3,
  SLUICE_H5_I64 = 4,
  SLUICE_H5_U8 = 5
} sluice_h5_type;

/* Of the last file that was written, for all ranks together. */
typedef enum sluice_h5_statistic {
  SLUICE_H5_RAW_BYTES = 0,
  SLUICE_H5_PREDICTED_BYTES = 1,  /* the forecast for the chunks */
  SLUICE_H5_WRITTEN_BYTES = 2,    /* what they took */
  SLUICE_H5_OVERFLOWED_BYTES = 3, /* those of them that did not fit the room of their rank */
  SLUICE_H5_UNUSED_BYTES = 4,     /* room that stayed empty */
  SLUICE_H5_FILE_BYTES = 5,
  SLUICE_H5_MOVED_BYTES = 6 /* raw bytes sent to the rank that codes their chunk */
} sluice_h5_statistic;

/* Returns NULL if memory is short, which the other calls take as a failure. */
SLUICE_API sluice_h5_writer* sluice_h5_create(void);
SLUICE_API void sluice_h5_destroy(sluice_h5_writer* writer);

/* Why the last call failed, or "". Valid until the next call on the writer. */
SLUICE_API const char* sluice_h5_error(const sluice_h5_writer* writer);

/* Every rank adds the same fields in the same order. A '/' in the name makes groups. The mode takes
 * the words of SLUICE_MODE; `rel` refers to the range of the whole field. */
SLUICE_API sluice_status sluice_h5_add_field(sluice_h5_writer* writer, const char* name,
                                             sluice_h5_type type, size_t dimensions,
                                             const uint64_t* shape, const char* mode);

/* This rank's block of a field, in host memory; a rank without one makes no call. Together the
 * blocks cover the field exactly once. If the block lies in a larger array, as it does with ghost
 * cells, `memory_shape` is that array's shape and `values` points to the block's first value;
 * otherwise `memory_shape` is NULL. Another call replaces the block. */
SLUICE_API sluice_status sluice_h5_set_block(sluice_h5_writer* writer, const char* field,
                                             const uint64_t* start, const uint64_t* count,
                                             const void* values, const uint64_t* memory_shape);

/* These take the words of SLUICE_FILL and SLUICE_CODEC, where "auto" means "huffman". */
SLUICE_API sluice_status sluice_h5_set_fill(sluice_h5_writer* writer, const char* field,
                                            const char* fill);
SLUICE_API sluice_status sluice_h5_set_codec(sluice_h5_writer* writer, const char* field,
                                             const char* codec);

/* Attributes of a field, of a group above one, or of "/". Those of rank 0 count. Another call with
 * the same name replaces the value. One number is stored as a scalar. */
SLUICE_API sluice_status sluice_h5_set_text(sluice_h5_writer* writer, const char* object,
                                            const char* name, const char* text);
SLUICE_API sluice_status sluice_h5_set_numbers(sluice_h5_writer* writer, const char* object,
                                               const char* name, const double* numbers,
                                               size_t count);

/* A rank's room is at most `most_extra` times its forecast: from 1 to 4, and 1.25 by default. */
SLUICE_API sluice_status sluice_h5_set_extra_space(sluice_h5_writer* writer, double most_extra);

/* Writes and syncs the file, with the values as they are now. All ranks get the same status and
 * message. After a failure, what was at `path` is unchanged. It may be called again. Rank 0 calls
 * HDF5, so no other thread may do so meanwhile unless that library is thread-safe. */
SLUICE_API sluice_status sluice_h5_write(sluice_h5_writer* writer, MPI_Comm comm, const char* path);

SLUICE_API uint64_t sluice_h5_get(const sluice_h5_writer* writer, sluice_h5_statistic statistic);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
