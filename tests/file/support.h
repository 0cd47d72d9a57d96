// What the plain MPI programs of this folder share.
#pragma once

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == MPI_SUCCESS)

enum {
  CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR,
  CREATE_TO_WRITE = MPI_MODE_CREATE | MPI_MODE_WRONLY
};

static int rank, ranks;

static inline void start_mpi(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
}

static inline void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: %s\n", rank, line, text);
  MPI_Abort(WORLD, 1);
}

static inline int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

static inline long stored_size(const char* name) {
  struct stat status;
  CHECK(stat(name, &status) == 0);
  return status.st_size;
}

static inline int is_compressed(const char* name) {
  char start[16] = {0};
  const int file = open(name, O_RDONLY);
  CHECK(read(file, start, sizeof start) >= 0);
  close(file);
  return memcmp(start + 9, "SLUICE", 6) == 0;
}

static inline MPI_Offset size_of(MPI_File file) {
  MPI_Offset size = -1;
  OK(MPI_File_get_size(file, &size));
  return size;
}

static inline MPI_File open_file(MPI_Comm comm, const char* name, int mode) {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file));
  return file;
}

static inline MPI_File new_file(const char* name, int mode) {
  MPI_Barrier(WORLD);
  if (rank == 0) unlink(name);
  MPI_Barrier(WORLD);
  return open_file(WORLD, name, mode);
}
