// Reads a datatype's layout back from the calls that built it.
#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "config/error.h"
#include "pmpi/datatype/layout.h"
#include "pmpi/native.h"

namespace sluice::pmpi {
namespace {

using Block = Layout::Block;
using Blocks = std::vector<Block>;
using LayoutPtr = std::shared_ptr<const Layout>;

int64_t extent_of(MPI_Datatype type) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  PMPI_Type_get_extent_x(type, &lower, &extent);
  return extent;
}

// The arguments of the call that built a type, the same for its large-count form.
class Recipe {
 public:
  explicit Recipe(MPI_Datatype type) {
    read_envelope(type);
    if (combiner != MPI_COMBINER_NAMED) read_contents(type);
  }

  int combiner = MPI_COMBINER_NAMED;
  std::vector<int64_t> numbers;  // in the order of the call's arguments
  std::vector<MPI_Datatype> types;

  static bool is_predefined(int combiner) {
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
  }

 private:
  void read_envelope(MPI_Datatype type) {
    if (PMPI_Type_get_envelope_c != nullptr) {
      PMPI_Type_get_envelope_c(type, &ints_, &addresses_, &counts_, &types_, &combiner);
      return;
    }
    std::array<int, 3> n{};
    PMPI_Type_get_envelope(type, n.data(), &n[1], &n[2], &combiner);
    ints_ = n[0];
    addresses_ = n[1];
    types_ = n[2];
  }

  void read_contents(MPI_Datatype type) {
    std::vector<int> ints(ints_);
    std::vector<MPI_Aint> addresses(addresses_);
    std::vector<MPI_Count> counts(counts_);
    types.resize(types_);
    if (PMPI_Type_get_contents_c != nullptr) {
      PMPI_Type_get_contents_c(type, ints_, addresses_, counts_, types_, ints.data(),
                               addresses.data(), counts.data(), types.data());
    } else {
      PMPI_Type_get_contents(type, static_cast<int>(ints_), static_cast<int>(addresses_),
                             static_cast<int>(types_), ints.data(), addresses.data(), types.data());
    }
    numbers.assign(ints.begin(), ints.end());
    numbers.insert(numbers.end(), addresses.begin(), addresses.end());
    // In the two array constructors, some plain integers come before the large counts.
    const int before = combiner == MPI_COMBINER_SUBARRAY ? 1
                       : combiner == MPI_COMBINER_DARRAY ? 3
                                                         : 0;
    numbers.insert(numbers.begin() + before, counts.begin(), counts.end());
  }

  MPI_Count ints_ = 0;
  MPI_Count addresses_ = 0;
  MPI_Count counts_ = 0;
  MPI_Count types_ = 0;
};

bool is_among(MPI_Datatype type, std::initializer_list<MPI_Datatype> types) {
  return std::ranges::find(types, type) != types.end();
}

// How many floating-point numbers make up a predefined type.
int reals_in(MPI_Datatype type, int combiner) {
  if (combiner == MPI_COMBINER_F90_REAL ||
      is_among(type,
               {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL4, MPI_REAL8})) {
    return 1;
  }
  if (combiner == MPI_COMBINER_F90_COMPLEX ||
      is_among(type, {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
                      MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8,
                      MPI_COMPLEX16})) {
    return 2;
  }
  return 0;
}

// The 16-bit floats go by name, since a module also serves later releases than its mpi.h.
std::optional<Layout::Content> halves_in(MPI_Datatype type) {
#ifdef MPIX_C_FLOAT16
  if (type == MPIX_C_FLOAT16) return {{Type::f16}};  // MPICH 4.0 gives it no name
#endif
  std::array<char, MPI_MAX_OBJECT_NAME> text{};
  int length = 0;
  PMPI_Type_get_name(type, text.data(), &length);
  const std::string_view name = text.data();
  if (name == "MPIX_BFLOAT16") return {{Type::bf16}};
  if (name == "MPIX_C_FLOAT16" || name == "MPI_SHORT_FLOAT" || name == "MPI_REAL2") {
    return {{Type::f16}};
  }
  if (name == "MPI_C_SHORT_FLOAT_COMPLEX" || name == "MPI_CXX_SHORT_FLOAT_COMPLEX" ||
      name == "MPI_COMPLEX4") {
    return {{Type::f16, 2}};
  }
  return std::nullopt;
}

LayoutPtr predefined_layout(MPI_Datatype type, int combiner) {
  int size = 0;
  PMPI_Type_size(type, &size);
  const auto bytes = static_cast<uint64_t>(size);
  Layout::Content content;
  const int reals = reals_in(type, combiner);
  if (reals > 0 && (size == 4 * reals || size == 8 * reals)) {
    content = {size == 4 * reals ? Type::f32 : Type::f64, reals, true};
  } else if (const auto halves = halves_in(type); halves && size == 2 * halves->fields) {
    content = *halves;
  } else {
    content.uniform = size > 0 && 8 % size == 0;
  }
  Blocks blocks = {{0, bytes, 0, nullptr}};
  if (type == MPI_SHORT_INT) {  // the one predefined type with a gap inside
    blocks = {{0, sizeof(short), 0, nullptr}, {sizeof(int), sizeof(int), 0, nullptr}};
    content.uniform = false;
  }
  return std::make_shared<Layout>(std::move(blocks), extent_of(type), content);
}

Layout::Content common_content(const Blocks& blocks) {
  std::optional<Layout::Content> common;
  const Layout* first = nullptr;
  for (const Block& block : blocks) {
    if (block.count == 0 || block.child->size() == 0) continue;
    const Layout::Content& next = block.child->content();
    if (!common) {
      common = next;
      first = block.child.get();
    } else if (next.type != common->type || next.type == Type::bytes) {
      common = {Type::bytes, 1, common->uniform && block.child.get() == first};
    } else if (next.fields != common->fields) {
      common->fields = 1;
    }
  }
  return common.value_or(Layout::Content{});
}

Grid common_grid(const Blocks& blocks) {
  std::optional<Grid> common;
  for (const Block& block : blocks) {
    if (block.count == 0 || block.child->size() == 0) continue;
    if (!common) common = block.child->grid();
    common->intersect(block.child->grid());
  }
  return common.value_or(Grid{});
}

// The blocks together make one more axis of `grid`, unless they are a single element.
LayoutPtr combine(Blocks blocks, int64_t extent, Grid grid) {
  uint64_t bytes = 0;
  bool several = false;
  for (const Block& block : blocks) {
    const uint64_t added = block.count * block.child->size();
    several = several || (added > 0 && (bytes > 0 || block.count > 1));
    bytes += added;
  }
  if (several) grid.extend(bytes);
  const Layout::Content content = common_content(blocks);
  return std::make_shared<Layout>(std::move(blocks), extent, content, std::move(grid));
}

LayoutPtr combine(Blocks blocks, int64_t extent) {
  Grid grid = common_grid(blocks);
  return combine(std::move(blocks), extent, std::move(grid));
}

Block repeat(const LayoutPtr& element, int64_t count, int64_t displacement = 0) {
  return {displacement, static_cast<uint64_t>(count), element->extent(), element};
}

// One axis of a subarray: `count` neighbouring elements from `first`, out of `length`.
LayoutPtr subarray_axis(const LayoutPtr& element, int64_t length, int64_t count, int64_t first) {
  return combine({repeat(element, count, first * element->extent())}, length * element->extent());
}

// One axis of a distributed array: every `ranks`-th block, from block `place` on.
LayoutPtr darray_axis(const LayoutPtr& element, int64_t length, int64_t block, int64_t ranks,
                      int64_t place) {
  const int64_t step = element->extent();
  const int64_t whole = (length / block + ranks - 1 - place) / ranks;
  const int64_t after = (whole * ranks + place) * block;
  const Block cycle =
      repeat(combine({repeat(element, block)}, ranks * block * step), whole, place * block * step);
  const Block rest = repeat(element, std::clamp<int64_t>(length - after, 0, block), after * step);
  return combine({cycle, rest}, length * step, element->grid());
}

std::vector<int64_t> axes_fastest_first(int64_t rank, int64_t order) {
  std::vector<int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (order == MPI_ORDER_C) std::ranges::reverse(axes);
  return axes;
}

LayoutPtr subarray(std::span<const int64_t> n, LayoutPtr element) {
  const int64_t rank = n[0];
  for (const int64_t axis : axes_fastest_first(rank, n[1 + 3 * rank])) {
    element = subarray_axis(element, n[1 + axis], n[1 + rank + axis], n[1 + 2 * rank + axis]);
  }
  return element;
}

LayoutPtr darray(std::span<const int64_t> n, LayoutPtr element) {
  const int64_t rank = n[2];
  const auto column = [&](int64_t index) { return n.subspan(3 + index * rank, rank); };
  const auto grid = column(3);
  for (const int64_t axis : axes_fastest_first(rank, n[3 + 4 * rank])) {
    const int64_t length = column(0)[axis];
    const int64_t distribution = column(1)[axis];
    const int64_t ranks = distribution == MPI_DISTRIBUTE_NONE ? 1 : grid[axis];
    int64_t block = column(2)[axis];
    if (distribution == MPI_DISTRIBUTE_NONE || block == MPI_DISTRIBUTE_DFLT_DARG) {
      block = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (length + ranks - 1) / ranks;
    }
    // The process grid is in C order, whatever the array's order.
    const int64_t faster =
        std::accumulate(grid.begin() + axis + 1, grid.end(), int64_t{1}, std::multiplies());
    element =
        darray_axis(element, length, std::max<int64_t>(block, 1), ranks, n[1] / faster % ranks);
  }
  return element;
}

// The indexed constructors and the struct: a count, then lengths, then displacements.
Blocks listed_blocks(std::span<const int64_t> n, std::span<const LayoutPtr> elements,
                     bool one_length, int64_t unit) {
  const int64_t count = n[0];
  const auto displacements = n.subspan(one_length ? 2 : 1 + count);
  Blocks blocks;
  blocks.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    blocks.push_back(repeat(elements[elements.size() == 1 ? 0 : i], n[one_length ? 1 : 1 + i],
                            displacements[i] * unit));
  }
  return blocks;
}

Blocks blocks_of(int combiner, std::span<const int64_t> n, std::span<const LayoutPtr> elements) {
  if (elements.empty()) return {};
  const LayoutPtr& element = elements[0];
  const int64_t extent = element->extent();
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return {repeat(element, 1)};
    case MPI_COMBINER_CONTIGUOUS:
      return {repeat(element, n[0])};
    case MPI_COMBINER_VECTOR:
      return {repeat(combine({repeat(element, n[1])}, n[2] * extent), n[0])};
    case MPI_COMBINER_HVECTOR:
      return {repeat(combine({repeat(element, n[1])}, n[2]), n[0])};
    case MPI_COMBINER_INDEXED:
      return listed_blocks(n, elements, false, extent);
    case MPI_COMBINER_INDEXED_BLOCK:
      return listed_blocks(n, elements, true, extent);
    case MPI_COMBINER_HINDEXED_BLOCK:
      return listed_blocks(n, elements, true, 1);
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
      return listed_blocks(n, elements, false, 1);
    case MPI_COMBINER_SUBARRAY:
      return {repeat(subarray(n, element), 1)};
    case MPI_COMBINER_DARRAY:
      return {repeat(darray(n, element), 1)};
    default:
      throw Error(Cause::unsupported,
                  "a datatype was built with a constructor that Sluice does not know");
  }
}

// Whether a constructor names the axes of an array, given the grid that it made of `element`.
bool declares_axes(int combiner, const Layout& element, const Grid& made) {
  const size_t inner = element.grid().periods.size();
  if (combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_HVECTOR) return inner >= 2;
  return (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY) &&
         made.periods.size() >= inner + 2;
}

LayoutPtr derived_layout(const Recipe& recipe, std::span<const LayoutPtr> elements,
                         int64_t extent) {
  Blocks blocks = blocks_of(recipe.combiner, recipe.numbers, elements);
  Grid grid = common_grid(blocks);
  if (!elements.empty() && declares_axes(recipe.combiner, *elements[0], grid)) grid.declared = true;
  return combine(std::move(blocks), extent, std::move(grid));
}

bool is_predefined(MPI_Datatype type) {
  int combiner = 0;
  if (PMPI_Type_get_envelope_c != nullptr) {
    MPI_Count unused = 0;
    PMPI_Type_get_envelope_c(type, &unused, &unused, &unused, &unused, &combiner);
  } else {
    int unused = 0;
    PMPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
  }
  return Recipe::is_predefined(combiner);
}

int drop_layout(MPI_Datatype /*type*/, int /*key*/, void* layout, void* /*state*/) {
  delete static_cast<LayoutPtr*>(layout);
  return MPI_SUCCESS;
}

// Derived types keep their layout in an attribute, since their handles are reused once freed.
// Their parts get none: the program may have freed those, and then forget() would never come.
class LayoutCache {
 public:
  LayoutPtr find(MPI_Datatype type) {
    const std::lock_guard hold(mutex_);
    if (LayoutPtr layout = known(type)) return layout;
    LayoutPtr layout = build(type);
    if (!is_predefined(type)) PMPI_Type_set_attr(type, key_, new LayoutPtr(layout));
    return layout;
  }

  void forget(MPI_Datatype type) {
    const std::lock_guard hold(mutex_);
    if (attribute(type) != nullptr) PMPI_Type_delete_attr(type, key_);
  }

 private:
  const LayoutPtr* attribute(MPI_Datatype type) {
    if (key_ == MPI_KEYVAL_INVALID) {
      PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, drop_layout, &key_, nullptr);
    }
    LayoutPtr* kept = nullptr;
    int found = 0;
    PMPI_Type_get_attr(type, key_, static_cast<void*>(&kept), &found);
    return found != 0 ? kept : nullptr;
  }

  LayoutPtr known(MPI_Datatype type) {
    for (const auto& [handle, layout] : predefined_) {
      if (handle == type) return layout;
    }
    const LayoutPtr* kept = attribute(type);
    return kept != nullptr ? *kept : nullptr;
  }

  LayoutPtr build(MPI_Datatype type) {
    Recipe recipe(type);
    if (Recipe::is_predefined(recipe.combiner)) {
      return predefined_.emplace_back(type, predefined_layout(type, recipe.combiner)).second;
    }
    std::unordered_map<MPI_Datatype, LayoutPtr> parts;
    std::vector<LayoutPtr> elements;
    for (MPI_Datatype part : recipe.types) {
      LayoutPtr& layout = parts[part];
      if (!layout) layout = known(part);
      if (!layout) layout = build(part);
      elements.push_back(layout);
    }
    for (MPI_Datatype& part : recipe.types) {
      if (!is_predefined(part)) PMPI_Type_free(&part);
    }
    return derived_layout(recipe, elements, extent_of(type));
  }

  std::recursive_mutex mutex_;  // freeing a part can call back into the program
  std::vector<std::pair<MPI_Datatype, LayoutPtr>> predefined_;
  int key_ = MPI_KEYVAL_INVALID;
};

LayoutCache& cache() {
  static auto& instance = *new LayoutCache;  // MPI may be called from exit handlers
  return instance;
}

}  // namespace

std::shared_ptr<const Layout> layout_of(MPI_Datatype type) {
  // These stay in the cache for good, so they need neither its lock nor a count of their users.
  static const auto common = [] {
    std::array<std::pair<MPI_Datatype, const Layout*>, 4> all{
        {{MPI_DOUBLE, {}}, {MPI_FLOAT, {}}, {MPI_BYTE, {}}, {MPI_INT, {}}}};
    for (auto& [handle, layout] : all) layout = cache().find(handle).get();
    return all;
  }();
  for (const auto& [handle, layout] : common) {
    if (handle == type) return {LayoutPtr(), layout};
  }
  return cache().find(type);
}

void forget_layout(MPI_Datatype type) { cache().forget(type); }

}  // namespace sluice::pmpi
