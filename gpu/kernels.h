// Every kernel, as an overload of run().
#pragma once

#include "gpu/decode.h"
#include "gpu/encode.h"
#include "gpu/huffman/decode.h"
#include "gpu/index.h"
#include "gpu/pack/planner.h"
#include "gpu/range.h"

// clang-format off
#define SLUICE_FOR_EACH_JOB(X) \
  X(PlanJob) X(EncodeJob) X(ScanJob) X(IndexJob) X(DecodeJob) X(RangeJob) \
  X(CodeTablesJob) X(HuffmanDecodeJob) SLUICE_FOR_EACH_MODE_JOB(X)
// clang-format on

// For the 16-bit types, `pwrel` and `ratio:N`.
#define SLUICE_FOR_EACH_MODE_JOB(X) \
  X(ChunkRangeJob) X(SampleJob) X(RowJob) X(FullPlanJob) X(FullEncodeJob) X(FullDecodeJob)
