#include "pmpi/staging/mirror.h"

#include <algorithm>

#include "pmpi/p2p/requests.h"
#include "pmpi/turn.h"

namespace sluice::pmpi {
namespace {

struct AddressRange {
  intptr_t lowest = INTPTR_MAX;
  intptr_t end = INTPTR_MIN;

  void add(const Part& part) {
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    MPI_Count true_extent = 0;
    PMPI_Type_get_extent_x(part.type, &lower, &extent);
    PMPI_Type_get_true_extent_x(part.type, &lower, &true_extent);
    const intptr_t first = reinterpret_cast<intptr_t>(part.buffer) + lower;
    const intptr_t last = first + (part.count - 1) * extent;
    lowest = std::min({lowest, first, last});
    end = std::max<intptr_t>(end, std::max(first, last) + true_extent);
  }
};

}  // namespace

Mirror::Mirror(const void* base, const std::vector<Part>& parts) : base_(const_cast<void*>(base)) {
  if (base == MPI_IN_PLACE) return;
  const auto on_device = [](const Part& part) {
    return part.bytes() > 0 && part.data().on_device();
  };
  if (std::ranges::none_of(parts, on_device)) return;
  AddressRange range;
  for (const Part& part : parts) {
    if (part.bytes() > 0) range.add(part);
  }
  range.lowest -= range.lowest % static_cast<intptr_t>(alignof(std::max_align_t));
  memory_ = StagingBuffer(range.end - range.lowest);
  const intptr_t shift = reinterpret_cast<intptr_t>(memory_.bytes().data()) - range.lowest;
  base_ = displaced(base, shift);
  for (const Part& part : parts) {
    if (part.bytes() == 0) continue;
    pairs_.push_back({part.data(), {displaced(part.buffer, shift), part.count, part.type}});
  }
}

void Mirror::fill() const {
  for (const Pair& pair : pairs_) pair.host.copy_from(pair.device);
}

void Mirror::write_back() const {
  for (const Pair& pair : pairs_) pair.device.copy_from(pair.host);
}

Mirrors::Mirrors(const void* out_base, void* in_base, const Touched& touched)
    : out(out_base, touched.out), in(in_base, touched.in) {
  out.fill();
  if (touched.keeps_in || out_base == MPI_IN_PLACE) in.fill();
}

int begin_mirrored(const std::shared_ptr<Mirrors>& mirrors,
                   const std::function<int(MPI_Request*)>& begin, MPI_Request* request) {
  const Turn turn;
  const auto operation = std::make_shared<NativeOperation>();
  if (const int code = begin(operation->awaited()); code != MPI_SUCCESS) return code;
  operation->on_success = [mirrors] { mirrors->in.write_back(); };
  *request = requests::issue({operation, {}});
  return MPI_SUCCESS;
}

}  // namespace sluice::pmpi
