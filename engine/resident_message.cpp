#include "engine/resident_message.h"

#include "engine/cuda.h"
#include "engine/device.h"
#include "engine/pack/word_sample.h"

namespace sluice {

bool ResidentMessage::suits(const Coding& coding, Place place) {
  const bool by_size = coding.type != Type::bytes && coding.mode.lossy() && coding.mode.ratio > 0;
  return by_size && place.on_device() && allows_unproven_gpu_code(coding.device) &&
         coding.codec != Codec::huffman && !is_block_codec(coding.codec) && !coding.verify;
}

ResidentMessage::ResidentMessage(const Coding& coding, Source message, AfterStream after)
    : message_(message.bytes), chunk_{message, coding.type, coding.fill, after} {}

Bytes ResidentMessage::select(uint64_t offset, size_t bytes) {
  chunk_.values.bytes = message_.subspan(offset, bytes);
  mirror_.resize(bytes);
  whole_ = false;
  return mirror_;
}

void ResidentMessage::fetch_all() {
  if (!whole_) cuda_plugin().copy(chunk_.values, {mirror_, {}}, chunk_.after);
  whole_ = true;
}

template <class Work>
auto ResidentMessage::on_gpu(Work work) -> std::optional<decltype(work())> {
  try {
    if (!failed_) return work();
  } catch (const Error& failure) {
    warn_of_handover(failure);
    failed_ = true;
  }
  fetch_all();
  return std::nullopt;
}

std::optional<Range> ResidentMessage::fetch_samples(size_t row) {
  const size_t elements = mirror_.size() / width_of(chunk_.type);
  const size_t runs = pack::sample_runs(mirror_.size());
  if (elements <= 3 * runs * pack::kSampleRun) {
    fetch_all();
    return std::nullopt;
  }
  std::vector<uint32_t> starts;
  for (size_t run = 0; run < runs; ++run) {
    const size_t plain = pack::run_start(run, runs, elements, 0);
    const size_t below = pack::run_start(run, runs, elements, row);
    starts.push_back(plain);
    if (below != plain) starts.push_back(below);
    if (row != 0) starts.push_back(below - row);
  }
  return on_gpu([&] { return cuda_plugin().sample(chunk_, starts, mirror_); });
}

std::optional<size_t> ResidentMessage::find_row(const FillValues& fill, size_t lag,
                                                size_t longest) {
  GpuChunk chunk = chunk_;
  chunk.fill = fill;
  return on_gpu([&] { return cuda_plugin().find_row(chunk, lag, longest); });
}

std::optional<pack::Packed> ResidentMessage::measure(const pack::Plan& plan, size_t room) {
  return on_gpu([&] { return cuda_plugin().encode(plan, chunk_, room, {}); });
}

bool ResidentMessage::write(const pack::Plan& plan, MutableBytes payload) {
  const auto code = [&] { return cuda_plugin().encode(plan, chunk_, payload.size(), payload); };
  if (on_gpu(code)) return true;
  pack::encode(plan, mirror_, payload);
  return false;
}

}  // namespace sluice
