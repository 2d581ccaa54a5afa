#pragma once

#include "recorder/naming/runtime.h"

namespace headroom {

// What ctr or nerdctl starts, without Docker or Kubernetes.
extern const Runtime kContainerdRuntime;

}  // namespace headroom
