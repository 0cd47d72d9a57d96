#include "pmpi/datatype/user_buffer.h"

#include <algorithm>

#include "engine/buffers.h"
#include "transports/buffer.h"

namespace sluice::pmpi {

UserBuffer::UserBuffer(const void* base, MPI_Count count, MPI_Datatype type)
    : base_(const_cast<void*>(base)),
      layout_(layout_of(type)),
      size_(count * layout_->size()),
      one_run_(size_ == 0 || layout_->dense() || (count == 1 && layout_->is_run())) {}

UserBuffer UserBuffer::slice(uint64_t offset, uint64_t bytes) const {
  UserBuffer part = *this;
  part.first_ += offset;
  part.size_ = bytes;
  return part;
}

UserBuffer UserBuffer::moved_to(const void* packed) const {
  UserBuffer copy = *this;
  const auto bytes = static_cast<int64_t>(size_);
  copy.base_ = const_cast<void*>(packed);
  copy.layout_ = std::make_shared<Layout>(std::vector<Layout::Block>{{0, size_, 0, nullptr}}, bytes,
                                          layout_->content(), layout_->grid());
  copy.first_ = 0;
  copy.one_run_ = true;
  return copy;
}

bool UserBuffer::on_device() const {
  if (size_ == 0) return false;
  int64_t first = 0;
  layout_->for_each_run(first_, 1, [&](int64_t at, uint64_t /*bytes*/) { first = at; });
  return is_device_memory(displaced(base_, first));
}

std::byte* UserBuffer::address(uint64_t offset) const {
  return displaced(base_, layout_->start() + static_cast<int64_t>(first_ + offset));
}

Bytes UserBuffer::view(uint64_t offset, MutableBytes scratch) const {
  if (contiguous() && !scratch.empty()) return {address(offset), scratch.size()};
  read(offset, scratch);
  return scratch;
}

void UserBuffer::read(uint64_t offset, MutableBytes out) const {
  if (!on_device()) return layout_->pack(base_, first_ + offset, out.size(), out.data());
  layout_->for_each_run(first_ + offset, out.size(), [&](int64_t at, uint64_t bytes) {
    copy_buffer({displaced(base_, at), bytes}, out);
    out = out.subspan(bytes);
  });
}

void UserBuffer::write(uint64_t offset, Bytes in) const {
  if (!on_device()) return layout_->unpack(base_, first_ + offset, in.size(), in.data());
  layout_->for_each_run(first_ + offset, in.size(), [&](int64_t at, uint64_t bytes) {
    copy_buffer(in.first(bytes), {displaced(base_, at), bytes});
    in = in.subspan(bytes);
  });
}

FrameInfo UserBuffer::decode(FrameReader& reader, uint64_t offset, Bytes frame) const {
  const uint64_t raw_bytes = read_frame_header(frame).raw_bytes;
  const uint64_t room = size_ - std::min(offset, size_);
  if (one_run_ && room > 0 && raw_bytes <= room) {
    return reader.decode(frame, {address(offset), raw_bytes});
  }
  const Buffer scratch(kChunkBytes);
  const FrameInfo info = reader.decode_now(frame, scratch.first(kChunkBytes));
  write(offset, scratch.first(std::min(raw_bytes, room)));
  return info;
}

FrameWriter UserBuffer::frames(const Coding& coding) const {
  const auto source = [this](uint64_t at, MutableBytes scratch) { return view(at, scratch); };
  return {coding, size_, source, coding.mode.off ? nullptr : memory()};
}

void UserBuffer::for_each_chunk(const std::function<void(uint64_t, Bytes)>& visit) const {
  if (size_ == 0) return;
  if (contiguous()) return visit(0, {address(0), size_});
  const Buffer scratch(kChunkBytes);
  for (uint64_t offset = 0; offset < size_; offset += kChunkBytes) {
    visit(offset, view(offset, scratch.first(std::min<uint64_t>(kChunkBytes, size_ - offset))));
  }
}

void UserBuffer::copy_from(const UserBuffer& source) const {
  if (memory() != nullptr && source.memory() != nullptr) {
    return copy_buffer({source.memory(), source.size_}, {memory(), source.size_});
  }
  source.for_each_chunk([this](uint64_t offset, Bytes chunk) { write(offset, chunk); });
}

Range UserBuffer::range(const FillValues& fill, DeviceKind device) const {
  if (one_run_ && on_device()) {
    return range_of_buffer({memory(), size_},
                           {.type = layout_->content().type, .fill = fill, .device = device});
  }
  Range range;
  for_each_chunk([&](uint64_t /*offset*/, Bytes chunk) {
    extend_range(range, chunk, layout_->content().type, fill);
  });
  return range;
}

std::vector<uint64_t> UserBuffer::shape_on(const Grid& grid) const {
  const Layout::Content& content = layout_->content();
  if (content.type == Type::bytes) return {};
  return grid.shape(size_, width_of(content.type) * content.fields);
}

Coding UserBuffer::coding(const Mode& mode, const Settings& settings) const {
  const Layout::Content& content = layout_->content();
  Coding coding{.type = content.type,
                .mode = content.type == Type::bytes ? Mode{} : mode,
                .fill = settings.fill,
                .codec = settings.codec,
                .device = settings.device,
                .fields = content.fields,
                .verify = settings.verify};
  coding.shape = shape_on(layout_->grid());
  if (coding.mode.rel > 0) coding.range = range(settings.fill, settings.device);
  return coding;
}

}  // namespace sluice::pmpi
