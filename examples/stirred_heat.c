// Heat in a stirred fluid: advection and diffusion in a periodic box, in an ordinary MPI program.
//
//   mpirun -n 2 stirred_heat OUTPUT [STEPS]
//
// Each rank owns a slab of planes, and swaps its outer planes with its neighbours at every step.
// Every few steps rank 0 gathers the temperature and rewrites OUTPUT with it, as raw floats of
// shape 64x160x160, for a viewer to follow.
#include <errno.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NX = 160, NY = 160, NZ = 64, PLANE = NX * NY, DEFAULT_STEPS = 300, SNAPSHOT_EVERY = 3 };

// In cells and steps. The scheme is stable while 6 (SPEED + DIFFUSIVITY) is at most 1.
static const float SPEED = 0.16f;
static const float DIFFUSIVITY = 0.002f;
static const float TURN = 6.2831853f;

typedef float Plane[NY][NX];

typedef struct {
  int rank, ranks;
  int first, planes;  // of the whole box
  Plane *now, *next;  // planes 0 and planes + 1 are copies of the neighbours'
} Slab;

typedef struct {
  float sin[NX > NY ? NX : NY], cos[NX > NY ? NX : NY];
} Wave;

// The Arnold-Beltrami-Childress flow, which folds the fluid chaotically, has one wave an axis.
typedef struct {
  Wave x, y, z;
} Flow;

static void fail(const char* what) {
  fprintf(stderr, "stirred_heat: %s: %s\n", what, strerror(errno));
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static void* allocate(size_t count, size_t size) {
  void* memory = calloc(count, size);
  if (!memory) fail("calloc");
  return memory;
}

static Wave make_wave(int cells, int periods) {
  Wave wave = {0};
  for (int i = 0; i < cells; i++) {
    wave.sin[i] = SPEED * sinf(TURN * periods * i / cells);
    wave.cos[i] = SPEED * cosf(TURN * periods * i / cells);
  }
  return wave;
}

static int first_plane(int rank, int ranks) { return NZ * rank / ranks; }

// Warm and cold patches of several sizes, between about 250 and 350 K.
static float initial_temperature(int i, int j, int k) {
  const float x = TURN * i / NX, y = TURN * j / NY, z = TURN * k / NZ;
  return 300 + 30 * tanhf(4 * sinf(x + 2 * y) * cosf(z - x)) + 14 * sinf(5 * x - 3 * y + 2 * z) +
         6 * sinf(11 * x + 13 * y - 3 * z);
}

static Slab make_slab(int rank, int ranks) {
  Slab slab = {.rank = rank, .ranks = ranks, .first = first_plane(rank, ranks)};
  slab.planes = first_plane(rank + 1, ranks) - slab.first;
  slab.now = allocate(slab.planes + 2, sizeof(Plane));
  slab.next = allocate(slab.planes + 2, sizeof(Plane));
  for (int k = 0; k < slab.planes; k++) {
    for (int j = 0; j < NY; j++) {
      for (int i = 0; i < NX; i++)
        slab.now[k + 1][j][i] = initial_temperature(i, j, slab.first + k);
    }
  }
  return slab;
}

static void swap_halos(Slab* slab) {
  const int up = (slab->rank + 1) % slab->ranks,
            down = (slab->rank + slab->ranks - 1) % slab->ranks;
  MPI_Sendrecv(slab->now[slab->planes], PLANE, MPI_FLOAT, up, 0, slab->now[0], PLANE, MPI_FLOAT,
               down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(slab->now[1], PLANE, MPI_FLOAT, down, 1, slab->now[slab->planes + 1], PLANE,
               MPI_FLOAT, up, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The heat that a cell gains along one axis: by diffusion, and from its upwind neighbour.
static inline float gain(float before, float here, float after, float velocity) {
  return (DIFFUSIVITY + 0.5f * fabsf(velocity)) * ((before - here) + (after - here)) -
         0.5f * velocity * (after - before);
}

static void advance_row(const Slab* slab, const Flow* flow, int k, int j, float* restrict out) {
  float row[NX + 2];  // with its periodic neighbours
  memcpy(row + 1, slab->now[k][j], sizeof slab->now[k][j]);
  row[0] = row[NX];
  row[NX + 1] = row[1];
  const float *south = slab->now[k][(j + NY - 1) % NY], *north = slab->now[k][(j + 1) % NY];
  const float *below = slab->now[k - 1][j], *above = slab->now[k + 1][j];
  const int z = slab->first + k - 1;
  for (int i = 0; i < NX; i++) {
    const float here = row[i + 1];
    out[i] = here + gain(row[i], here, row[i + 2], flow->z.sin[z] + flow->y.cos[j]) +
             gain(south[i], here, north[i], flow->x.sin[i] + flow->z.cos[z]) +
             gain(below[i], here, above[i], flow->y.sin[j] + flow->x.cos[i]);
  }
}

static void advance(Slab* slab, const Flow* flow) {
  swap_halos(slab);
  for (int k = 1; k <= slab->planes; k++) {
    for (int j = 0; j < NY; j++) advance_row(slab, flow, k, j, slab->next[k][j]);
  }
  Plane* old = slab->now;
  slab->now = slab->next;
  slab->next = old;
}

static void gather_box(const Slab* slab, Plane* box) {
  int counts[NZ], starts[NZ];
  for (int rank = 0; rank < slab->ranks; rank++) {
    starts[rank] = first_plane(rank, slab->ranks) * PLANE;
    counts[rank] = first_plane(rank + 1, slab->ranks) * PLANE - starts[rank];
  }
  MPI_Gatherv(slab->now[1], slab->planes * PLANE, MPI_FLOAT, box, counts, starts, MPI_FLOAT, 0,
              MPI_COMM_WORLD);
}

static void simulate(int rank, int ranks, const char* path, long steps) {
  const Flow flow = {make_wave(NX, 2), make_wave(NY, 2), make_wave(NZ, 1)};
  Slab slab = make_slab(rank, ranks);
  Plane* box = rank == 0 ? allocate(NZ, sizeof(Plane)) : NULL;
  FILE* output = rank == 0 ? fopen(path, "wb") : NULL;
  if (rank == 0 && !output) fail(path);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long step = 1; step <= steps; step++) {
    advance(&slab, &flow);
    if (step % SNAPSHOT_EVERY != 0 && step != steps) continue;
    gather_box(&slab, box);
    if (!output) continue;
    if (fseek(output, 0, SEEK_SET) || fwrite(box, sizeof(Plane), NZ, output) != NZ) fail(path);
  }
  if (output && fclose(output)) fail(path);
  if (rank == 0) printf("%ld steps on %d ranks in %.3f s\n", steps, ranks, MPI_Wtime() - start);
  free(box);
  free(slab.now);
  free(slab.next);
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char* rest = "";
  const long steps = argc == 3 ? strtol(argv[2], &rest, 10) : DEFAULT_STEPS;
  const int usable =
      (argc == 2 || argc == 3) && *argv[1] != '-' && steps > 0 && !*rest && ranks <= NZ;
  if (usable) {
    simulate(rank, ranks, argv[1], steps);
  } else if (rank == 0) {
    fprintf(stderr, "usage: stirred_heat OUTPUT [STEPS], on at most %d ranks\n", NZ);
  }
  MPI_Finalize();
  return usable ? 0 : 2;
}
