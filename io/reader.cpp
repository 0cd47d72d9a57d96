#include "io/reader.h"

#include <algorithm>

#include "io/assembler.h"
#include "io/index_blocks.h"

namespace sluice::io {

struct Reader::State {
  static constexpr uint64_t kMostCachedBytes = uint64_t{256} << 20;

  State(const Storage& storage, unsigned threads, DeviceKind decoder)
      : header(read_header(storage)),
        contents(parse_chain(storage, header, read_chain(storage, header))),
        assembler(storage, threads, kMostCachedBytes),
        device(decoder) {}

  Header header;
  Contents contents;
  Assembler assembler;
  DeviceKind device;
};

bool is_compressed(const Storage& storage) { return has_header(storage); }

Reader::Reader(const Storage& storage, unsigned threads, DeviceKind device)
    : state_(std::make_unique<State>(storage, threads, device)) {}
Reader::~Reader() = default;

uint32_t Reader::version() const { return state_->header.version; }
uint64_t Reader::size() const { return state_->header.size; }
const std::string& Reader::description() const { return state_->contents.description; }

size_t Reader::read(uint64_t offset, MutableBytes out) {
  if (offset >= size() || out.empty()) return 0;
  const Run run{offset, std::min<uint64_t>(out.size(), size() - offset)};
  state_->assembler.read(state_->contents.index, {&run, 1}, out.first(run.bytes), state_->device);
  return run.bytes;
}

uint64_t Reader::next_data(uint64_t offset) const {
  return std::min(size(), state_->contents.index.next_data(offset));
}

uint64_t Reader::end_of_block(uint64_t offset) const {
  std::vector<Extent> found;
  state_->contents.index.find({offset, 1}, found);
  const auto cut = std::ranges::find_if(found, [&](const Extent& extent) {
    return extent.count == 1 && extent.length > kChunkBytes && extent.offset < offset;
  });
  return cut == found.end() ? offset : std::max(offset, cut->end());
}

uint64_t Reader::take_decoded_bytes() { return state_->assembler.take_totals().raw_bytes; }

std::vector<Extent> Reader::extents() const {
  std::vector<Extent> extents = state_->contents.index.all();
  std::ranges::stable_sort(extents, {}, &Extent::offset);
  return extents;
}

FrameInfo Reader::frame_info(const Extent& extent) { return state_->assembler.load(extent.frame); }

}  // namespace sluice::io
