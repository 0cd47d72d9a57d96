/* Writes three fields of a box that is split over any number of ranks, with ghost cells.
 *
 *   mpirun -n 4 hdf5_checkpoint checkpoint.h5 */
#include <math.h>
#include <sluice_hdf5.h>
#include <stdio.h>
#include <stdlib.h>

static const uint64_t kShape[3] = {100, 120, 140};

typedef struct {
  uint64_t start[3], count[3];
  uint64_t padded[3]; /* with a ghost cell on each side */
  double* pressure;
  float* temperature;
  int32_t* material;
} Block;

static size_t cell(const Block* block, uint64_t z, uint64_t y, uint64_t x) {
  return ((z + 1) * block->padded[1] + y + 1) * block->padded[2] + x + 1;
}

static Block make_block(int rank, int ranks) {
  int grid[3] = {0, 0, 0};
  MPI_Dims_create(ranks, 3, grid);
  Block block;
  size_t cells = 1;
  for (int d = 2; d >= 0; rank /= grid[d--]) {
    block.start[d] = kShape[d] * (rank % grid[d]) / grid[d];
    block.count[d] = kShape[d] * (rank % grid[d] + 1) / grid[d] - block.start[d];
    block.padded[d] = block.count[d] + 2;
    cells *= block.padded[d];
  }
  block.pressure = calloc(cells, sizeof(double));
  block.temperature = calloc(cells, sizeof(float));
  block.material = calloc(cells, sizeof(int32_t));
  if (!block.pressure || !block.temperature || !block.material) MPI_Abort(MPI_COMM_WORLD, 1);
  return block;
}

static void simulate(Block* block) {
  for (uint64_t z = 0; z < block->count[0]; ++z) {
    for (uint64_t y = 0; y < block->count[1]; ++y) {
      for (uint64_t x = 0; x < block->count[2]; ++x) {
        const double radius =
            hypot(hypot(block->start[0] + z, block->start[1] + y), block->start[2] + x);
        const size_t i = cell(block, z, y, x);
        block->pressure[i] = 1e5 + 300 * sin(radius / 9);
        block->temperature[i] = (float)(280 + 40 * exp(-radius / 60));
        block->material[i] = (int32_t)(radius / 50);
      }
    }
  }
}

static sluice_status write_checkpoint(const Block* block, const char* path, int rank) {
  sluice_h5_writer* writer = sluice_h5_create();
  sluice_h5_add_field(writer, "pressure", SLUICE_H5_F64, 3, kShape, "rel:1e-4");
  sluice_h5_add_field(writer, "temperature", SLUICE_H5_F32, 3, kShape, "abs:0.01");
  sluice_h5_add_field(writer, "mesh/material", SLUICE_H5_I32, 3, kShape, "lossless");
  sluice_h5_set_text(writer, "temperature", "units", "K");

  const size_t first = cell(block, 0, 0, 0);
  const uint64_t *start = block->start, *count = block->count, *padded = block->padded;
  sluice_h5_set_block(writer, "pressure", start, count, block->pressure + first, padded);
  sluice_h5_set_block(writer, "temperature", start, count, block->temperature + first, padded);
  sluice_h5_set_block(writer, "mesh/material", start, count, block->material + first, padded);

  const sluice_status status = sluice_h5_write(writer, MPI_COMM_WORLD, path);
  if (rank == 0 && status != SLUICE_OK) fprintf(stderr, "%s\n", sluice_h5_error(writer));
  if (rank == 0 && status == SLUICE_OK) {
    printf("%s holds %.1f MB in %.2f MB\n", path, sluice_h5_get(writer, SLUICE_H5_RAW_BYTES) / 1e6,
           sluice_h5_get(writer, SLUICE_H5_FILE_BYTES) / 1e6);
  }
  sluice_h5_destroy(writer);
  return status;
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0, provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Block block = make_block(rank, ranks);
  simulate(&block);
  const sluice_status status = write_checkpoint(&block, argc > 1 ? argv[1] : "checkpoint.h5", rank);
  free(block.pressure);
  free(block.temperature);
  free(block.material);
  MPI_Finalize();
  return status != SLUICE_OK;
}
