#pragma once

#include "recorder/ingest/prometheus/server.h"
#include "tools/cli/command.h"

namespace headroom {

// The options of `import` that apply only to the URL of a Prometheus-compatible engine.
Options FetchOptions();
FetchRequest FetchRequestOf(const Arguments& arguments);

}  // namespace headroom
