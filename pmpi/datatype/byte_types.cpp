#include "pmpi/datatype/byte_types.h"

#include <array>
#include <climits>
#include <map>
#include <unordered_map>
#include <vector>

#include "pmpi/datatype/layout.h"

namespace sluice::pmpi {
namespace {

// Builds one type, and frees the parts afterwards.
class TwinBuilder {
 public:
  TwinBuilder() = default;
  TwinBuilder(const TwinBuilder&) = delete;
  TwinBuilder& operator=(const TwinBuilder&) = delete;
  ~TwinBuilder() {
    for (MPI_Datatype& part : parts_) PMPI_Type_free(&part);
  }

  MPI_Datatype build(const Layout& layout) {
    MPI_Datatype twin = MPI_DATATYPE_NULL;
    PMPI_Type_create_resized(element(layout), 0, layout.extent(), &twin);
    PMPI_Type_commit(&twin);
    return twin;
  }

 private:
  MPI_Datatype element(const Layout& layout) {
    if (const auto known = elements_.find(&layout); known != elements_.end()) return known->second;
    std::vector<int> lengths;
    std::vector<MPI_Aint> places;
    std::vector<MPI_Datatype> types;
    for (const Layout::Block& block : layout.blocks()) {
      const bool short_run = !block.child && block.count <= INT_MAX;
      lengths.push_back(short_run ? static_cast<int>(block.count) : 1);
      places.push_back(block.displacement);
      types.push_back(short_run     ? MPI_BYTE
                      : block.child ? repeat(element(*block.child), block.count, block.stride)
                                    : repeat(MPI_BYTE, block.count, 1));
    }
    PMPI_Type_create_struct(static_cast<int>(types.size()), lengths.data(), places.data(),
                            types.data(), &parts_.emplace_back());
    return elements_[&layout] = parts_.back();
  }

  MPI_Datatype repeat(MPI_Datatype type, uint64_t count, int64_t stride) {
    constexpr int64_t kGroup = 1 << 30;
    if (count <= kGroup) {
      if (type == MPI_BYTE && stride == 1) {
        PMPI_Type_contiguous(static_cast<int>(count), type, &parts_.emplace_back());
      } else {
        PMPI_Type_create_hvector(static_cast<int>(count), 1, stride, type, &parts_.emplace_back());
      }
      return parts_.back();
    }
    const auto groups = static_cast<int64_t>(count / kGroup);
    const std::array<int, 2> lengths = {1, 1};
    const std::array<MPI_Aint, 2> places = {0, groups * kGroup * stride};
    const std::array<MPI_Datatype, 2> types = {
        repeat(repeat(type, kGroup, stride), groups, kGroup * stride),
        repeat(type, count % kGroup, stride)};
    PMPI_Type_create_struct(2, lengths.data(), places.data(), types.data(), &parts_.emplace_back());
    return parts_.back();
  }

  std::vector<MPI_Datatype> parts_;
  std::map<const Layout*, MPI_Datatype> elements_;
};

auto& twins = *new std::unordered_map<MPI_Datatype, MPI_Datatype>;

}  // namespace

MPI_Datatype landing_type(MPI_Datatype type) {
  if (type == MPI_DOUBLE || type == MPI_FLOAT || type == MPI_BYTE || type == MPI_INT) return type;
  const auto layout = layout_of(type);
  if (layout->content().uniform || layout->size() == 0) return type;
  const auto [place, added] = twins.try_emplace(type);
  if (added) place->second = TwinBuilder().build(*layout);
  return place->second;
}

void forget_type(MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) return;
  if (auto entry = twins.extract(type)) PMPI_Type_free(&entry.mapped());
  forget_layout(type);
}

void free_twins() {
  for (auto& entry : twins) PMPI_Type_free(&entry.second);
  twins.clear();
}

MPI_Datatype make_run_type(uint64_t bytes) {
  return TwinBuilder().build(Layout({{0, bytes, 0, nullptr}}, static_cast<int64_t>(bytes), {}));
}

}  // namespace sluice::pmpi
