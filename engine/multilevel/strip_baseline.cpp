#include "engine/multilevel/strip_vectors.h"

namespace sluice::multilevel {
namespace {

struct Baseline {
  static constexpr size_t kBytes = 16;

  template <class Masks>
  SLUICE_INLINE static bool any(Masks masks) {
    const auto halves = reinterpret_cast<VectorOf<uint64_t, 2>::Type>(masks);
    return (halves[0] | halves[1]) != 0;
  }
};

}  // namespace

const VectorLoops& baseline_loops() { return kVectorLoops<Baseline>; }

}  // namespace sluice::multilevel
