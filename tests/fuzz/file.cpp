// The compressed file, with the description that the command keeps in it.
#include <algorithm>

#include "io/index_blocks.h"
#include "io/reader.h"
#include "io/writer.h"
#include "tests/fuzz/memory_file.h"
#include "tools/description.h"

namespace sluice::fuzz {
namespace {

// One read must give what its two halves do.
void read_around(io::Reader& reader, uint64_t offset) {
  Buffer whole(6000, std::byte{1});
  Buffer halves(whole.size(), std::byte{2});
  whole.resize(reader.read(offset, whole));
  const size_t first = reader.read(offset, MutableBytes(halves).first(whole.size() / 2));
  halves.resize(first + reader.read(offset + first,
                                    MutableBytes(halves).subspan(first, whole.size() - first)));
  require(whole == halves, "a file reads the same in any steps");
}

void read_any_file(Bytes input) {
  const MemoryFile file(input);
  const auto storage = io::open_file(file.path(), io::Access::read);
  io::Reader reader(*storage, 1, DeviceKind::cpu);
  read_around(reader, 0);
  std::vector<io::Extent> extents = reader.extents();
  extents.resize(std::min<size_t>(extents.size(), 8));
  for (const io::Extent& extent : extents) {
    require(reader.end_of_block(extent.offset + 1) > extent.offset, "a block ends after it begins");
    read_around(reader, reader.next_data(extent.offset));
    read_around(reader, extent.end() - 1);
    reader.frame_info(extent);
  }
  const auto description = tools::read_description(reader);
  if (description && description->swap) {
    Buffer start(4096);
    description->swap->apply(0, start);
  }
}

// Adds what only MPI-IO writes: a cut, and strided extents that share a frame.
void add_strides(io::Storage& storage) {
  io::Header header = io::read_header(storage);
  io::Extent extent = io::Reader(storage).extents().front();
  io::BlockWriter blocks(header.stored_bytes, header.index);
  blocks.cut(5000);
  extent.length = 8;
  extent.count = 20;
  for (const uint64_t stride : {24, 24, 40, 1000}) {
    extent.stride = stride;
    extent.offset += 8;
    extent.skip += 16;
    blocks.add({&extent, 1});
  }
  blocks.store(storage, header);
  io::commit_header(storage, header);
}

Seeds file_seeds() {
  Seeds seeds;
  const Buffer values = smooth_values(Type::f32, 600, 30);
  for (const Codec codec : built_codecs()) {
    const MemoryFile file({});
    const auto storage = io::open_file(file.path(), io::Access::update);
    io::Writer writer(*storage, "array\nmode=abs:0.1\nfill=7\nshape=20x30\nswap=3 16 2000 4\n");
    for (const uint64_t offset : {0, 9000, 1200}) {
      writer.write(offset, values, {.type = Type::f32, .mode = {.abs = 0.1}, .codec = codec});
      writer.write(offset + 100, Bytes(values).first(10), {});
      writer.commit();
      seeds.push_back(read_file(file.path()));
    }
    add_strides(*storage);
    seeds.push_back(read_file(file.path()));
  }
  return seeds;
}

}  // namespace

const Parser kFile{"file", read_any_file, file_seeds};

}  // namespace sluice::fuzz
