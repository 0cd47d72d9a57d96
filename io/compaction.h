#pragma once

#include "io/group.h"
#include "io/index_blocks.h"

namespace sluice::io {

// Collective. If segments left unused and overwritten frames are a real part of the file's length,
// moves its last frames into those gaps and shortens it. Frames are copied, never coded again, and
// the file is sound at every moment. `header` and `contents` are the leader's, as last committed.
void compact(Storage& storage, Group& group, Header& header, const Contents& contents);

}  // namespace sluice::io
