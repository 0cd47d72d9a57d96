// Prints the ratio and the largest error of a ramp under abs:0.01.
#include <sluice.h>
#include <stdio.h>

enum { COUNT = 16384 };

static float values[COUNT], packed[2 * COUNT], decoded[COUNT];

int main(void) {
  for (int at = 0; at < COUNT; at++) values[at] = 0.003f * (float)at;
  sluice_context* context = sluice_create();
  size_t size = 0, bytes = 0;
  if (sluice_set_mode(context, "abs:0.01") ||
      sluice_compress(context, SLUICE_F32, values, sizeof values, packed, sizeof packed, &size) ||
      sluice_decompress(context, packed, size, decoded, sizeof decoded, &bytes)) {
    fprintf(stderr, "%s\n", sluice_error(context));
    return 1;
  }
  double largest = 0;
  for (int at = 0; at < COUNT; at++) {
    const double error = (double)values[at] - decoded[at];
    if (error > largest) largest = error;
    if (-error > largest) largest = -error;
  }
  printf("%g %.17g\n", (double)bytes / (double)size, largest);
  sluice_destroy(context);
  return 0;
}
