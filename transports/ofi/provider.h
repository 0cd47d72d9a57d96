#pragma once

#include "transports/fabric.h"
#include "transports/ofi/handles.h"

namespace sluice::ofi {

// The best provider and card that can serve a Fabric, among those that FI_PROVIDER and the
// providers' own variables allow.
Owned<fi_info> choose_provider();

FabricDescription describe_provider(const fi_info& info);

}  // namespace sluice::ofi
