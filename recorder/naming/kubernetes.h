#pragma once

#include "recorder/naming/runtime.h"

namespace headroom {

struct Pod;

// One of a pod's runs, from the list alone.
Description DescribeListedRun(const Pod& pod, const std::string& id);

extern const Runtime kKubernetesRuntime;

}  // namespace headroom
