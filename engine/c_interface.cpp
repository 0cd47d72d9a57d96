#include <algorithm>
#include <new>

#include "config/error.h"
#include "config/settings.h"
#include "engine/bits.h"
#include "engine/buffers.h"
#include "engine/c_status.h"
#include "engine/fpga/device.h"
#include "engine/prediction/predictor.h"
#include "sluice.h"

struct sluice_context {  // NOLINT(readability-identifier-naming)
  sluice::Coding coding{.checksum = true, .largest_chunk = sluice::kBlockChunkBytes};
  void* stream = nullptr;
  sluice::ErrorText error{};
};

namespace sluice {
namespace {

// The C interface puts the length of the array before its frames, so that a cut between two shows.
using Length = uint64_t;

template <class Work>
sluice_status guarded(sluice_context* context, Work work) {
  if (context == nullptr) return SLUICE_BAD_INPUT;
  return status_after(context->error, [&] { work(context->coding); });
}

Bytes input(const void* in, size_t bytes) {
  return {static_cast<const std::byte*>(required(in, "the input", bytes)), bytes};
}

MutableBytes output(void* out, size_t bytes) {
  return {static_cast<std::byte*>(required(out, "the output", bytes)), bytes};
}

Type type_of(sluice_type type) {
  if (type == SLUICE_BYTES) return Type::bytes;
  if (type == SLUICE_F32) return Type::f32;
  if (type == SLUICE_F64) return Type::f64;
  if (type == SLUICE_F16) return Type::f16;
  if (type == SLUICE_BF16) return Type::bf16;
  throw Error(
      Cause::bad_input,
      "the type is none of SLUICE_BYTES, SLUICE_F16, SLUICE_BF16, SLUICE_F32 and SLUICE_F64");
}

void require_room(size_t need, size_t have) {
  if (need > have) throw Error(Cause::no_space, "the output buffer is too small");
}

size_t compress(Coding coding, Bytes in, MutableBytes out, void* stream) {
  if (in.size() % width_of(coding.type) != 0) {
    throw Error(Cause::bad_input, "the input ends inside a value");
  }
  if (coding.mode.rel > 0) coding.range = range_of_buffer(in, coding, stream);
  coding.message_overhead = sizeof(Length);
  BufferEncoder encoder(std::move(coding), in, stream);
  const Length length = in.size();
  copy_buffer(std::as_bytes(std::span(&length, 1)), out, stream);
  return sizeof(Length) + encoder.encode(out.subspan(sizeof(Length)));
}

Predictor predictor_for(Coding coding, sluice_type type, Bytes in) {
  coding.type = type_of(type);
  if (coding.codec == Codec::automatic) coding.codec = Codec::pack;
  coding.message_overhead = sizeof(Length);
  if (is_device_memory(in.data())) {
    throw Error(Cause::unsupported, "a prediction needs its input in host memory");
  }
  return {std::move(coding), in};
}

sluice_prediction for_c(const Prediction& made) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
  return {made.ratio, made.seconds, made.psnr, made.bound, name_of(made.codec).data()};
}

// Frames in device memory are checked only as they are decoded.
size_t checked_length(Bytes in, void* stream) {
  if (in.size() < sizeof(Length)) throw Error(Cause::damaged, "the data is cut short");
  Length length = 0;
  copy_buffer(in.first(sizeof length), std::as_writable_bytes(std::span(&length, 1)), stream);
  Bytes rest = in.subspan(sizeof length);
  size_t total = 0;
  if (is_device_memory(in.data())) {
    total = std::min<Length>(length, rest.size() / kFrameHeaderBytes * kBlockChunkBytes);
    rest = {};
  }
  while (!rest.empty()) {
    const FrameInfo info = read_frame_header(rest);
    if (info.frame_bytes > rest.size()) throw Error(Cause::damaged, "the data is cut short");
    total += info.raw_bytes;
    rest = rest.subspan(info.frame_bytes);
  }
  if (total != length) {
    throw Error(Cause::damaged, "the frames do not add up to the array: it is cut or damaged");
  }
  return total;
}

size_t decompress(Bytes in, MutableBytes out, const Coding& coding, void* stream) {
  const size_t total = checked_length(in, stream);
  require_room(total, out.size());
  decode_buffer(in.subspan(sizeof(Length)), out.first(total), coding.device, stream,
                coding.threads);
  return total;
}

}  // namespace
}  // namespace sluice

using sluice::Coding;
using sluice::guarded;
using sluice::required;

const char* sluice_version() { return SLUICE_ENGINE_VERSION; }

sluice_context* sluice_create() { return new (std::nothrow) sluice_context; }

void sluice_destroy(sluice_context* context) { delete context; }

const char* sluice_error(const sluice_context* context) {
  return context == nullptr ? "the context is null" : context->error.data();
}

sluice_status sluice_set_mode(sluice_context* context, const char* mode) {
  return guarded(context, [&](Coding& coding) {
    coding.mode = sluice::parse_mode(required(mode, "the mode"));
  });
}

sluice_status sluice_set_fill(sluice_context* context, const char* fill) {
  return guarded(context, [&](Coding& coding) {
    coding.fill = sluice::parse_fill(required(fill, "the list of fill values"));
  });
}

sluice_status sluice_set_shape(sluice_context* context, const uint64_t* shape, size_t rank) {
  return guarded(context, [&](Coding& coding) {
    const std::span dimensions(required(shape, "the shape", rank), rank);
    coding.shape.assign(dimensions.begin(), dimensions.end());
  });
}

sluice_status sluice_set_checksum(sluice_context* context, int enabled) {
  return guarded(context, [&](Coding& coding) { coding.checksum = enabled != 0; });
}

sluice_status sluice_set_device(sluice_context* context, const char* device) {
  return guarded(context, [&](Coding& coding) {
    const auto kind = sluice::parse_choice<sluice::DeviceKind>(required(device, "the device"));
    if (sluice::is_fpga(kind)) sluice::FpgaDevice::configure(sluice::load_settings().settings);
    sluice::find_device(kind);
    coding.device = kind;
  });
}

sluice_status sluice_set_codec(sluice_context* context, const char* codec) {
  return guarded(context, [&](Coding& coding) {
    coding.codec = sluice::parse_choice<sluice::Codec>(required(codec, "the codec"));
  });
}

sluice_status sluice_set_threads(sluice_context* context, int threads) {
  return guarded(context, [&](Coding& coding) {
    if (threads < 0 || threads > int{sluice::kMostThreads}) {
      throw sluice::Error(sluice::Cause::bad_input,
                          "the number of threads is " + std::to_string(threads) + "; use 1 to " +
                              std::to_string(sluice::kMostThreads) + ", or 0 for all cores");
    }
    coding.threads = static_cast<unsigned>(threads);
  });
}

sluice_status sluice_set_stream(sluice_context* context, void* stream) {
  return guarded(context, [&](const Coding& /*coding*/) { context->stream = stream; });
}

size_t sluice_compress_bound(size_t bytes) {
  const size_t extra = sizeof(sluice::Length) + 64 * (bytes / sluice::kChunkBytes + 1);
  return bytes > SIZE_MAX - extra ? 0 : bytes + extra;
}

sluice_status sluice_compress(sluice_context* context, sluice_type type, const void* in,
                              size_t in_bytes, void* out, size_t capacity, size_t* out_bytes) {
  return guarded(context, [&](Coding& coding) {
    *required(out_bytes, "out_bytes") = 0;
    coding.type = sluice::type_of(type);
    *out_bytes = sluice::compress(coding, sluice::input(in, in_bytes),
                                  sluice::output(out, capacity), context->stream);
  });
}

sluice_status sluice_predict(sluice_context* context, sluice_type type, const void* in,
                             size_t in_bytes, sluice_prediction* prediction) {
  return guarded(context, [&](const Coding& coding) {
    const auto predictor = sluice::predictor_for(coding, type, sluice::input(in, in_bytes));
    *required(prediction, "the prediction") = sluice::for_c(predictor.predict(coding.mode));
  });
}

sluice_status sluice_find_bound(sluice_context* context, sluice_type type, const void* in,
                                size_t in_bytes, sluice_goal goal, double least,
                                sluice_prediction* prediction) {
  return guarded(context, [&](const Coding& coding) {
    if (goal != SLUICE_GOAL_PSNR && goal != SLUICE_GOAL_RATIO) {
      throw sluice::Error(sluice::Cause::bad_input,
                          "the goal is neither SLUICE_GOAL_PSNR nor SLUICE_GOAL_RATIO");
    }
    const auto kind = goal == SLUICE_GOAL_PSNR ? sluice::Goal::psnr : sluice::Goal::ratio;
    const auto predictor = sluice::predictor_for(coding, type, sluice::input(in, in_bytes));
    *required(prediction, "the prediction") = sluice::for_c(predictor.reach(kind, least));
  });
}

sluice_status sluice_decompressed_size(sluice_context* context, const void* in, size_t in_bytes,
                                       size_t* out_bytes) {
  return guarded(context, [&](const Coding& /*coding*/) {
    *required(out_bytes, "out_bytes") = 0;
    *out_bytes = sluice::checked_length(sluice::input(in, in_bytes), context->stream);
  });
}

sluice_status sluice_decompress(sluice_context* context, const void* in, size_t in_bytes, void* out,
                                size_t capacity, size_t* out_bytes) {
  return guarded(context, [&](const Coding& coding) {
    *required(out_bytes, "out_bytes") = 0;
    *out_bytes = sluice::decompress(sluice::input(in, in_bytes), sluice::output(out, capacity),
                                    coding, context->stream);
  });
}
