#pragma once

#include "recorder/naming/runtime.h"

namespace headroom {

extern const Runtime kNomadRuntime;

}  // namespace headroom
