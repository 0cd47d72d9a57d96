#include "engine/zfp/library.h"

#include "config/error.h"

#ifdef SLUICE_ZFP_LIBRARY

#include <dlfcn.h>
#include <zfp.h>

#include <array>
#include <new>

#include "engine/fp_environment.h"

namespace sluice::zfp {
namespace {

// Its calls to itself must not reach a program's own zfp. A sanitizer would end the program for
// that flag, whether or not Sluice itself was built with one.
int open_flags() {
  const bool sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr;
  return RTLD_NOW | RTLD_LOCAL | (sanitized ? 0 : RTLD_DEEPBIND);
}

[[noreturn]] void throw_unusable(const std::string& why) {
  throw Error(Cause::unsupported, "the zfp codec needs libzfp 1, which " + why);
}

// The path comes first, since the name alone would give a build that the program has loaded.
void* open_library() {
  for (const char* name : {SLUICE_ZFP_LIBRARY, "libzfp.so.1"}) {
    if (void* handle = dlopen(name, open_flags())) return handle;
  }
  throw_unusable(std::string("does not load: ") + dlerror());
}

struct Library {
  void* handle = open_library();

  template <class Function>
  Function* find(const char* name) const {
    void* found = dlsym(handle, name);
    if (found == nullptr) throw_unusable(std::string("lacks ") + name + " here");
    return reinterpret_cast<Function*>(found);
  }

  template <class Function>
  [[nodiscard]] std::array<Function*, 3> by_dimensions(const std::string& name) const {
    return {find<Function>((name + "_1").c_str()), find<Function>((name + "_2").c_str()),
            find<Function>((name + "_3").c_str())};
  }

  template <class Function>
  using Three = std::array<Function*, 3>;
  using EncodeFloats = decltype(zfp_encode_block_float_1);
  using EncodeDoubles = decltype(zfp_encode_block_double_1);
  using DecodeFloats = decltype(zfp_decode_block_float_1);
  using DecodeDoubles = decltype(zfp_decode_block_double_1);

  decltype(&stream_open) open = find<decltype(stream_open)>("stream_open");
  decltype(&stream_close) close = find<decltype(stream_close)>("stream_close");
  decltype(&stream_rewind) rewind = find<decltype(stream_rewind)>("stream_rewind");
  decltype(&stream_flush) flush = find<decltype(stream_flush)>("stream_flush");
  decltype(&stream_rseek) seek = find<decltype(stream_rseek)>("stream_rseek");
  Three<EncodeFloats> encode_floats = by_dimensions<EncodeFloats>("zfp_encode_block_float");
  Three<EncodeDoubles> encode_doubles = by_dimensions<EncodeDoubles>("zfp_encode_block_double");
  Three<DecodeFloats> decode_floats = by_dimensions<DecodeFloats>("zfp_decode_block_float");
  Three<DecodeDoubles> decode_doubles = by_dimensions<DecodeDoubles>("zfp_decode_block_double");
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

// libzfp can be built to round in other ways, and would then decode to other values.
void check_rounding() {
  constexpr std::array<float, 4> kCell{1.1F, -2.3F, 3.7F, 0.9F};
  constexpr std::array<float, 4> kDecoded{1.1015625F, -2.3203125F, 3.6953125F, 0.8984375F};
  std::array<uint64_t, kCellWords> words{};
  std::array<float, 4> decoded{};
  CellCoder coder(1, words);
  coder.set_exponent(-3);
  coder.encode(kCell.data());
  coder.decode(0, decoded.data());
  if (decoded != kDecoded) throw_unusable("was built here with a rounding that is not the default");
}

}  // namespace

struct CellCoder::State {
  const Library& calls = library();
  uint32_t kind = 0;
  zfp_stream stream{};
};

void require_library() {
  [[maybe_unused]] static const bool checked = (in_default_fp_environment(check_rounding), true);
}

CellCoder::CellCoder(uint32_t dimensions, std::span<uint64_t> words)
    : state_(std::make_unique<State>()) {
  state_->kind = dimensions - 1;
  state_->stream.maxprec = ZFP_MAX_PREC;
  state_->stream.stream = state_->calls.open(words.data(), words.size_bytes());
  if (state_->stream.stream == nullptr) throw std::bad_alloc();
}

CellCoder::~CellCoder() { state_->calls.close(state_->stream.stream); }

void CellCoder::set_bits(uint32_t cell_bits) {
  state_->stream.minbits = state_->stream.maxbits = cell_bits;
  state_->stream.minexp = kLeastExponent;
}

void CellCoder::set_exponent(int exponent) {
  state_->stream.minbits = 1;
  state_->stream.maxbits = kMostCellBits;
  state_->stream.minexp = exponent;
}

template <class Real>
size_t CellCoder::encode(const Real* cell) {
  auto& [calls, kind, stream] = *state_;
  calls.rewind(stream.stream);
  size_t bits = 0;
  if constexpr (sizeof(Real) == 4) bits = calls.encode_floats[kind](&stream, cell);
  if constexpr (sizeof(Real) == 8) bits = calls.encode_doubles[kind](&stream, cell);
  calls.flush(stream.stream);
  return bits;
}

template <class Real>
size_t CellCoder::decode(size_t first_bit, Real* cell) {
  auto& [calls, kind, stream] = *state_;
  calls.seek(stream.stream, first_bit);
  if constexpr (sizeof(Real) == 4) return calls.decode_floats[kind](&stream, cell);
  if constexpr (sizeof(Real) == 8) return calls.decode_doubles[kind](&stream, cell);
}

#else

namespace sluice::zfp {

void require_library() {
  throw Error(Cause::unsupported,
              "this build of Sluice lacks the zfp codec: install libzfp 1 with its headers "
              "(libzfp-dev), and build Sluice again");
}

// No coder can be made, so its other functions are never reached.
struct CellCoder::State {};
CellCoder::CellCoder(uint32_t /*dimensions*/, std::span<uint64_t> /*words*/) { require_library(); }
CellCoder::~CellCoder() = default;
void CellCoder::set_bits(uint32_t /*cell_bits*/) {}
void CellCoder::set_exponent(int /*exponent*/) {}
template <class Real>
size_t CellCoder::encode(const Real* /*cell*/) {
  return 0;
}
template <class Real>
size_t CellCoder::decode(size_t /*first_bit*/, Real* /*cell*/) {
  return 0;
}

#endif

template size_t CellCoder::encode(const float*);
template size_t CellCoder::encode(const double*);
template size_t CellCoder::decode(size_t, float*);
template size_t CellCoder::decode(size_t, double*);

}  // namespace sluice::zfp
