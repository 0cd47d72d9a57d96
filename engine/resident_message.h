// A message that stays in device memory while the host shares out its size under ratio:N. Only
// samples, sizes and the final payloads come to the host. Needs the default FP environment.
#pragma once

#include "engine/gpu.h"
#include "engine/pack/planner.h"
#include "engine/pipeline.h"

namespace sluice {

// Once the GPU has failed, it fetches whole chunks for the CPU.
class ResidentMessage final : public pack::RemoteChunk {
 public:
  static bool suits(const Coding& coding, Place place);

  ResidentMessage(const Coding& coding, Source message, AfterStream after);

  // Makes a chunk the one that all other calls mean, and returns its mirror.
  Bytes select(uint64_t offset, size_t bytes);
  void fetch_all();

  // Writes the payload of a plan that was measured to fit. Returns whether the GPU did.
  bool write(const pack::Plan& plan, MutableBytes payload);

  std::optional<Range> fetch_samples(size_t row) override;
  std::optional<size_t> find_row(const FillValues& fill, size_t lag, size_t longest) override;
  std::optional<pack::Packed> measure(const pack::Plan& plan, size_t room) override;

 private:
  template <class Work>
  auto on_gpu(Work work) -> std::optional<decltype(work())>;

  Bytes message_;
  GpuChunk chunk_;
  std::vector<std::byte> mirror_;
  bool whole_ = false;  // the mirror holds all of the chunk
  bool failed_ = false;
};

}  // namespace sluice
