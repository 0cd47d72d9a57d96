// Every kernel, as an overload of run().
#pragma once

#include "gpu/decode.h"
#include "gpu/encode.h"
#include "gpu/huffman/decode.h"
#include "gpu/index.h"
#include "gpu/pack/planner.h"
#include "gpu/range.h"

#define SLUICE_FOR_EACH_JOB(X)                                                  \
  X(PlanJob)                                                                    \
  X(EncodeJob) X(ScanJob) X(IndexJob) X(DecodeJob) X(RangeJob) X(CodeTablesJob) \
      X(HuffmanDecodeJob)
