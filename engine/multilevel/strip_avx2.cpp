#include <immintrin.h>

#include <utility>

#include "engine/multilevel/strip.h"
#include "engine/pack/vector/prelude.h"

SLUICE_BEGIN_TARGET("avx2,bmi,bmi2,lzcnt,popcnt")
#include "engine/multilevel/strip_vectors.h"

namespace sluice::multilevel {
namespace {

struct Avx2 {
  static constexpr size_t kBytes = 32;

  template <class Masks>
  SLUICE_INLINE static bool any(Masks masks) {
    return _mm256_movemask_ps(reinterpret_cast<__m256>(masks)) != 0;
  }
};

constexpr VectorLoops kAvx2Loops = kVectorLoops<Avx2>;

}  // namespace
}  // namespace sluice::multilevel
SLUICE_END_TARGET

const sluice::multilevel::VectorLoops& sluice::multilevel::avx2_loops() { return kAvx2Loops; }
