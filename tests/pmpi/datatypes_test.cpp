// Generated datatypes, with MPI_Pack and MPI_Unpack as the judges.
#include <array>
#include <cstring>

#include "tests/pmpi/support/dice.h"
#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

struct Extent {
  explicit Extent(MPI_Datatype type) { MPI_Type_get_extent(type, &lower, &length); }
  MPI_Aint lower = 0;
  MPI_Aint length = 0;
};

int size_of(MPI_Datatype type) {
  int size = 0;
  MPI_Type_size(type, &size);
  return size;
}

template <class To, class From>
std::vector<To> as(const std::vector<From>& numbers) {
  return {numbers.begin(), numbers.end()};
}

// Builds types whose elements never overlap, so that they can be received into.
class TypeMaker {
 public:
  static constexpr int kConstructors = 12;

  TypeMaker(std::vector<MPI_Datatype> basics, uint64_t seed)
      : basics_(std::move(basics)), dice_(seed) {}
  TypeMaker(const TypeMaker&) = delete;
  TypeMaker& operator=(const TypeMaker&) = delete;
  ~TypeMaker() {
    for (MPI_Datatype& type : made_) MPI_Type_free(&type);
  }

  MPI_Datatype make(int constructor, int depth) {
    MPI_Datatype type = construct(constructor, part(depth), depth);
    MPI_Type_commit(&type);
    return made_.emplace_back(type);
  }

 private:
// Calls the constructor, or at times its large-count form.
#if MPI_VERSION >= 4
#define CONSTRUCT(name, plain, large) (dice_.one_in(2) ? MPI_##name plain : MPI_##name##_c large)
#else
#define CONSTRUCT(name, plain, large) MPI_##name plain
#endif
  using Count = MPI_Count;

  MPI_Datatype part(int depth) {
    if (depth == 0 || dice_.one_in(4)) return basics_[dice_.below(basics_.size())];
    return make(dice_.below(kConstructors), depth - 1);
  }

  MPI_Datatype construct(int constructor, MPI_Datatype old, int depth) {
    const Extent extent(old);
    const int n = 1 + dice_.below(5);
    const int run = 1 + dice_.below(4);
    const int stride = dice_.among({run, run + 2, -run - 1});
    const MPI_Aint bytes = stride * extent.length + (stride < 0 ? -8 : 8) * dice_.below(2);
    const MPI_Aint lower = extent.lower - 8 * dice_.below(2);
    const MPI_Aint wider = extent.length + 8 * (1 + dice_.below(2));
    MPI_Datatype t = MPI_DATATYPE_NULL;
    switch (constructor) {
      case 0:
        MPI_Type_dup(old, &t);
        return t;
      case 1:
        CONSTRUCT(Type_contiguous, (n, old, &t), (n, old, &t));
        return t;
      case 2:
        CONSTRUCT(Type_vector, (n, run, stride, old, &t), (n, run, stride, old, &t));
        return t;
      case 3:
        CONSTRUCT(Type_create_hvector, (n, run, bytes, old, &t), (n, run, bytes, old, &t));
        return t;
      case 4:
        CONSTRUCT(Type_create_resized, (old, lower, wider, &t), (old, lower, wider, &t));
        return t;
      case 5:
        return structure(old, n, depth);
      case 6:
        return subarray(old);
      case 7:
        return darray(old);
      default:
        return indexed(constructor - 8, old, n, run);
    }
  }

  // The blocks are out of order, and some are empty or lie before the buffer's address.
  MPI_Datatype indexed(int form, MPI_Datatype old, int n, int run) {
    std::vector<int> lengths(n);
    std::vector<int> places(n);
    const int turn = dice_.below(n);
    const int step = run + dice_.below(2);
    for (int i = 0; i < n; ++i) {
      lengths[i] = i == 0 ? run : dice_.below(run + 1);
      places[i] = ((i + turn) % n - 1) * step;
    }
    std::vector<MPI_Aint> bytes = as<MPI_Aint>(places);
    for (MPI_Aint& place : bytes) place *= Extent(old).length;
    MPI_Datatype t = MPI_DATATYPE_NULL;
    if (form == 0) {
      CONSTRUCT(Type_indexed, (n, lengths.data(), places.data(), old, &t),
                (n, as<Count>(lengths).data(), as<Count>(places).data(), old, &t));
    } else if (form == 1) {
      CONSTRUCT(Type_create_hindexed, (n, lengths.data(), bytes.data(), old, &t),
                (n, as<Count>(lengths).data(), as<Count>(bytes).data(), old, &t));
    } else if (form == 2) {
      CONSTRUCT(Type_create_indexed_block, (n, run, places.data(), old, &t),
                (n, run, as<Count>(places).data(), old, &t));
    } else {
      CONSTRUCT(Type_create_hindexed_block, (n, run, bytes.data(), old, &t),
                (n, run, as<Count>(bytes).data(), old, &t));
    }
    return t;
  }

  // Resized, since MPI takes a struct's bounds from its resized members alone if it has any.
  MPI_Datatype structure(MPI_Datatype first, int n, int depth) {
    std::vector<MPI_Datatype> types;
    std::vector<int> lengths;
    std::vector<MPI_Aint> places;
    MPI_Aint end = 0;
    for (int i = 0; i < n; ++i) {
      const Extent extent(types.emplace_back(i == 0 ? first : part(depth)));
      lengths.push_back(i == 0 ? 1 : dice_.below(4));
      places.push_back(end - extent.lower);
      end += lengths.back() * extent.length + 8 * dice_.below(2);
    }
    MPI_Datatype t = MPI_DATATYPE_NULL;
    CONSTRUCT(Type_create_struct, (n, lengths.data(), places.data(), types.data(), &t),
              (n, as<Count>(lengths).data(), as<Count>(places).data(), types.data(), &t));
    MPI_Type_create_resized(made_.emplace_back(t), 0, end, &t);
    return t;
  }

  // The array constructors set bounds that assume elements to begin at their address.
  MPI_Datatype from_zero(MPI_Datatype old) {
    const Extent extent(old);
    if (extent.lower == 0) return old;
    const MPI_Aint shift = -extent.lower;
    MPI_Type_create_hindexed_block(1, 1, &shift, old, &made_.emplace_back());
    return made_.back();
  }

  MPI_Datatype subarray(MPI_Datatype element) {
    MPI_Datatype old = from_zero(element);
    const int axes = 1 + dice_.below(3);
    const int order = dice_.among({MPI_ORDER_C, MPI_ORDER_FORTRAN});
    std::vector<int> all(axes);
    std::vector<int> some(axes);
    std::vector<int> from(axes);
    for (int axis = 0; axis < axes; ++axis) {
      some[axis] = 1 + dice_.below(4);
      from[axis] = dice_.below(2);
      all[axis] = from[axis] + some[axis] + dice_.below(2);
    }
    MPI_Datatype t = MPI_DATATYPE_NULL;
    CONSTRUCT(Type_create_subarray, (axes, all.data(), some.data(), from.data(), order, old, &t),
              (axes, as<Count>(all).data(), as<Count>(some).data(), as<Count>(from).data(), order,
               old, &t));
    return t;
  }

  MPI_Datatype darray(MPI_Datatype element) {
    MPI_Datatype old = from_zero(element);
    const int axes = 1 + dice_.below(3);
    const int order = dice_.among({MPI_ORDER_C, MPI_ORDER_FORTRAN});
    std::vector<int> all(axes);
    std::vector<int> ways(axes);
    std::vector<int> blocks(axes, MPI_DISTRIBUTE_DFLT_DARG);
    std::vector<int> grid(axes);
    int size = 1;
    for (int axis = 0; axis < axes; ++axis) {
      ways[axis] =
          dice_.among<int>({MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE});
      size *= grid[axis] = ways[axis] == MPI_DISTRIBUTE_NONE ? 1 : 1 + dice_.below(3);
      all[axis] = dice_.among({5, 7, 8, 9});  // so that no rank is left without elements
      if (ways[axis] == MPI_DISTRIBUTE_CYCLIC && dice_.one_in(2)) blocks[axis] = 2;
      if (ways[axis] == MPI_DISTRIBUTE_BLOCK && grid[axis] == 2 && dice_.one_in(2)) {
        blocks[axis] = all[axis] - 1;
      }
    }
    const int me = dice_.below(size);
    MPI_Datatype t = MPI_DATATYPE_NULL;
    CONSTRUCT(Type_create_darray,
              (size, me, axes, all.data(), ways.data(), blocks.data(), grid.data(), order, old, &t),
              (size, me, axes, as<Count>(all).data(), ways.data(), blocks.data(), grid.data(),
               order, old, &t));
    return t;
  }
#undef CONSTRUCT

  std::vector<MPI_Datatype> basics_;
  Dice dice_;
  std::vector<MPI_Datatype> made_;
};

// `count` elements of a type in untouched memory.
class Spread {
 public:
  Spread(MPI_Datatype type, int count) : type_(type), count_(count) {
    MPI_Aint lower = 0;
    MPI_Aint length = 0;
    MPI_Type_get_true_extent(type, &lower, &length);
    memory.assign(length + (count - 1) * Extent(type).length, kUntouched);
    lower_ = lower;
  }

  void* base() {
    return reinterpret_cast<void*>(reinterpret_cast<intptr_t>(memory.data()) - lower_);
  }

  void unpack(const Data& packed) {
    int position = 0;
    const int bytes = static_cast<int>(packed.size());
    MPI_Unpack(packed.data(), bytes, &position, base(), bytes / size_of(type_), type_,
               MPI_COMM_SELF);
  }

  Data pack(int count) {
    Data packed(static_cast<size_t>(count) * size_of(type_));
    int position = 0;
    MPI_Pack(base(), count, type_, packed.data(), static_cast<int>(packed.size()), &position,
             MPI_COMM_SELF);
    return packed;
  }

  [[nodiscard]] int count() const { return count_; }

  Data memory;

 private:
  MPI_Datatype type_;
  int count_;
  intptr_t lower_ = 0;
};

// `judged_as` is f64 or f32 where the bound may apply, and noise where every bit must stay.
struct Content {
  Kind values;
  Kind judged_as;
  MPI_Datatype flat;
};

// One side has the type and the other a flat array, so that two errors cannot cancel out.
void pass_both_ways(MPI_Datatype type, const Content& content, int bytes_wanted) {
  const int count = 1 + bytes_wanted / size_of(type);
  const int bytes = count * size_of(type);
  const int flat_count = bytes / size_of(content.flat);
  Data values = field(content.values, bytes, bytes / width_of(content.values) + 1);
  values.resize(bytes);
  MPI_Status status;
  if (rank() == 0) {
    Spread source(type, count);
    source.unpack(values);
    MPI_Send(source.base(), count, type, 1, 0, MPI_COMM_WORLD);
    Spread room(type, count + 2);
    MPI_Recv(room.base(), room.count(), type, 1, 0, MPI_COMM_WORLD, &status);
    EXPECT_EQ(count_in(status, type), count);
    const Data got = room.pack(count);
    EXPECT_EQ(difference(content.judged_as, values, got), "") << "received into the type";
    Spread alone(type, count + 2);
    alone.unpack(got);
    EXPECT_TRUE(alone.memory == room.memory) << "a gap was written";
  } else if (rank() == 1) {
    Data got(bytes);
    MPI_Recv(got.data(), flat_count, content.flat, 0, 0, MPI_COMM_WORLD, &status);
    EXPECT_EQ(count_in(status, content.flat), flat_count);
    EXPECT_EQ(difference(content.judged_as, values, got), "") << "sent from the type";
    if (content.judged_as != Kind::noise && bound() > 0) {
      EXPECT_FALSE(got == values) << "the type was not seen as floating point";
    }
    MPI_Send(values.data(), flat_count, content.flat, 0, 0, MPI_COMM_WORLD);
    expect_compressed("send", 2 * bytes);
  }
}

void try_generated(const std::vector<MPI_Datatype>& basics, const Content& content) {
  const int first = option("seed", 1) * 1000;
  for (int seed = first; seed < first + option("types", 36); ++seed) {
    SCOPED_TRACE(testing::Message() << "type " << seed);
    TypeMaker maker(basics, seed);
    const int turn = seed / TypeMaker::kConstructors;
    MPI_Datatype type = maker.make(seed % TypeMaker::kConstructors, turn % 3);
    if (Extent(type).length > 8 * kMiB || Extent(type).length / size_of(type) > 100) continue;
    pass_both_ways(type, content, seed % 5 == 0 ? 600 * kKiB : 20 * kKiB);
  }
}

TEST(Datatypes, OfDoubles) { try_generated({MPI_DOUBLE}, {Kind::f64, Kind::f64, MPI_DOUBLE}); }

TEST(Datatypes, OfFloats) { try_generated({MPI_FLOAT}, {Kind::f32, Kind::f32, MPI_FLOAT}); }

TEST(Datatypes, OfComplexNumbers) {
  try_generated({MPI_C_DOUBLE_COMPLEX}, {Kind::f64, Kind::f64, MPI_C_DOUBLE_COMPLEX});
}

// The bytes are those of floats, which a lossy mode would change.
TEST(Datatypes, OfIntegersStayExact) {
  try_generated({MPI_INT32_T}, {Kind::f32, Kind::noise, MPI_INT32_T});
  pass_both_ways(MPI_INT64_T, {Kind::f64, Kind::noise, MPI_INT64_T}, 300 * kKiB);
}

TEST(Datatypes, OfOddElementsStayExact) {
  try_generated({MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_SHORT_INT,
                 MPI_LONG_INT, MPI_2INT},
                {Kind::f32, Kind::noise, MPI_PACKED});
}

TEST(Datatypes, MixedStructsStayExact) {
  const std::array<std::array<MPI_Datatype, 3>, 3> mixes = {{{MPI_DOUBLE, MPI_INT64_T, MPI_DOUBLE},
                                                             {MPI_DOUBLE, MPI_FLOAT, MPI_FLOAT},
                                                             {MPI_CHAR, MPI_DOUBLE, MPI_SHORT}}};
  for (const auto& mix : mixes) {
    for (const int gap : {0, 8}) {
      const std::array<int, 3> lengths = {3, 1, 1};
      const MPI_Aint second = 3 * size_of(mix[0]) + gap;
      const std::array<MPI_Aint, 3> places = {0, second, second + size_of(mix[1])};
      MPI_Datatype type = MPI_DATATYPE_NULL;
      MPI_Type_create_struct(3, lengths.data(), places.data(), mix.data(), &type);
      MPI_Type_commit(&type);
      pass_both_ways(type, {Kind::f64, Kind::noise, MPI_PACKED}, 300 * kKiB);
      MPI_Type_free(&type);
    }
  }
}

// Each column begins one value after the last, so the extent is far less than the true one.
TEST(Datatypes, ColumnsOfAMatrix) {
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_vector(300, 1, 200, MPI_DOUBLE, &strided);
  MPI_Type_create_resized(strided, 0, sizeof(double), &column);
  MPI_Type_commit(&column);
  pass_both_ways(column, {Kind::f64, Kind::f64, MPI_DOUBLE}, 300 * 190 * 8);
  MPI_Type_free(&column);
  MPI_Type_free(&strided);
}

// Their twins belong to no handle that the program ever frees.
TEST(Datatypes, PredefinedTypesWithOddElements) {
  struct Pair {
    double value;
    int index;
  };
  std::vector<Pair> pairs(4000);
  std::vector<long double> longs(4000);
  if (rank() == 0) {
    pairs.back() = {2.5, 7};
    longs.back() = 1.0L / 3;
    MPI_Send(pairs.data(), 4000, MPI_DOUBLE_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Send(longs.data(), 4000, MPI_LONG_DOUBLE, 1, 0, MPI_COMM_WORLD);
    expect_compressed("send", 4000 * (12 + sizeof(long double)));
  } else if (rank() == 1) {
    MPI_Recv(pairs.data(), 4000, MPI_DOUBLE_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(longs.data(), 4000, MPI_LONG_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_TRUE(pairs.back().value == 2.5 && pairs.back().index == 7 && pairs[0].index == 0);
    EXPECT_EQ(longs.back(), 1.0L / 3);
  }
}

TEST(Datatypes, AbsoluteAddressesAndAPartlyFilledElement) {
  constexpr int kCount = 50'000;
  Array values = rank() == 0 ? Array::of(Kind::f64, 1, kCount) : Array::room(Kind::f64, kCount + 9);
  MPI_Aint address = 0;
  MPI_Get_address(values.data(), &address);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, values.count, &address, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  if (rank() == 0) MPI_Send(MPI_BOTTOM, 1, type, 1, 0, MPI_COMM_WORLD);
  if (rank() == 1) {
    MPI_Status status;
    MPI_Recv(MPI_BOTTOM, 1, type, 0, 0, MPI_COMM_WORLD, &status);
    int elements = 0;
    MPI_Get_elements(&status, type, &elements);
    EXPECT_EQ(elements, kCount);
    EXPECT_EQ(count_in(status, type), MPI_UNDEFINED);
    EXPECT_TRUE(values.holds(1, kCount));
    expect_compressed("send", kCount * sizeof(double));
  }
  MPI_Type_free(&type);
}

}  // namespace
}  // namespace sluice::test
