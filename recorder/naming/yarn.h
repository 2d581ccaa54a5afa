#pragma once

#include <string>
#include <string_view>

#include "recorder/naming/runtime.h"
#include "recorder/naming/yarn_views.h"

namespace headroom {

// application_T_N for container_[eE_]T_N_A_S; empty for anything else.
std::string YarnApplicationOf(std::string_view container_id);
// In the 32-bit arithmetic of the NodeManager, so that both agree to the byte.
double YarnVmemLimitBytes(double memory_bytes, double ratio);

extern const Runtime kYarnRuntime;

NextLook LookUpYarn(const NodeManagerView& node_manager,
                    const ResourceManagerView& resource_manager, ResolverState& state);

}  // namespace headroom
