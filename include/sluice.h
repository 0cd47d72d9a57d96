/* Sluice's compression engine, for C and anything that can call C. Link with -lsluice-engine.
 *
 * The caller owns every buffer; none needs any alignment, and input and output must not overlap.
 * Either may be CUDA device memory. Calls return when their work is done.
 * A context is used by one thread at a time; different contexts are independent. */
#ifndef SLUICE_H
#define SLUICE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_API __attribute__((visibility("default")))

typedef struct sluice_context sluice_context;

typedef enum sluice_status {
  SLUICE_OK = 0,
  SLUICE_BAD_INPUT = 1,
  SLUICE_DAMAGED = 2,
  SLUICE_UNSUPPORTED = 3,
  SLUICE_NO_SPACE = 4,
  SLUICE_NO_MEMORY = 5,
  SLUICE_FAILED = 6
} sluice_status;

typedef enum sluice_type {
  SLUICE_BYTES = 0,
  SLUICE_F32 = 1,
  SLUICE_F64 = 2,
  SLUICE_F16 = 3, /* IEEE 754 binary16 */
  SLUICE_BF16 = 4 /* the upper half of a float */
} sluice_type;

SLUICE_API const char* sluice_version(void);

/* A context starts lossless, with checksums and no shape. Returns NULL if memory is short. */
SLUICE_API sluice_context* sluice_create(void);
SLUICE_API void sluice_destroy(sluice_context* context);

/* Why the last call on the context failed, or "". Valid until the next call on it. */
SLUICE_API const char* sluice_error(const sluice_context* context);

/* These take the words of SLUICE_MODE and SLUICE_FILL. After an error the setting is unchanged. */
SLUICE_API sluice_status sluice_set_mode(sluice_context* context, const char* mode);
SLUICE_API sluice_status sluice_set_fill(sluice_context* context, const char* fill);

/* A hint for prediction, slowest dimension first. Rank 0 takes it back. */
SLUICE_API sluice_status sluice_set_shape(sluice_context* context, const uint64_t* shape,
                                          size_t rank);
SLUICE_API sluice_status sluice_set_checksum(sluice_context* context, int enabled);

/* Takes the words of SLUICE_DEVICE. Under "auto", the default, a GPU codes if it holds the input or
 * the output, and else the CPU. "fpga" reads SLUICE_XCLBIN and SLUICE_FPGA_TIMEOUT from the
 * environment. Fails if a device that is named is absent. */
SLUICE_API sluice_status sluice_set_device(sluice_context* context, const char* device);

/* Takes the words of SLUICE_CODEC. Here "auto", the default, means "pack". */
SLUICE_API sluice_status sluice_set_codec(sluice_context* context, const char* codec);

/* How many threads a call may use on the CPU, its caller included: 1, the default, to 1024, or 0
 * for one on each core that the caller may run on. They end with the call, and change no byte. */
SLUICE_API sluice_status sluice_set_threads(sluice_context* context, int threads);

/* A cudaStream_t, on the GPU that holds the buffers. Calls touch device memory only after the work
 * that is already in it. NULL, the default, is CUDA's default stream. */
SLUICE_API sluice_status sluice_set_stream(sluice_context* context, void* stream);

/* Room that is always enough for compressing so many bytes; 0 if that overflows. */
SLUICE_API size_t sluice_compress_bound(size_t bytes);

SLUICE_API sluice_status sluice_compress(sluice_context* context, sluice_type type, const void* in,
                                         size_t in_bytes, void* out, size_t capacity,
                                         size_t* out_bytes);

typedef struct sluice_prediction {
  double ratio;
  double seconds;    /* of coding, on one core of this machine */
  double psnr;       /* in dB, over the range; infinite if no value moves */
  double bound;      /* the absolute one; 0 if there is none */
  const char* codec; /* its name, valid for ever */
} sluice_prediction;

typedef enum sluice_goal { SLUICE_GOAL_PSNR = 0, SLUICE_GOAL_RATIO = 1 } sluice_goal;

/* What sluice_compress() would give, from a sample of the input, which must be in host memory. */
SLUICE_API sluice_status sluice_predict(sluice_context* context, sluice_type type, const void* in,
                                        size_t in_bytes, sluice_prediction* prediction);

/* The same for the bound that is predicted just to reach a PSNR or a ratio, whatever the context's
 * mode; a bound of 0 means lossless. Gives SLUICE_BAD_INPUT if no bound reaches it. */
SLUICE_API sluice_status sluice_find_bound(sluice_context* context, sluice_type type,
                                           const void* in, size_t in_bytes, sluice_goal goal,
                                           double least, sluice_prediction* prediction);

/* Reads only the frames' headers; in device memory, only the length before them. */
SLUICE_API sluice_status sluice_decompressed_size(sluice_context* context, const void* in,
                                                  size_t in_bytes, size_t* out_bytes);

/* `in_bytes` is what sluice_compress() gave. Of the settings, device, threads and stream count. */
SLUICE_API sluice_status sluice_decompress(sluice_context* context, const void* in, size_t in_bytes,
                                           void* out, size_t capacity, size_t* out_bytes);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
