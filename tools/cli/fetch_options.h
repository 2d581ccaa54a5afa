#pragma once

#include "recorder/ingest/prometheus/request.h"
#include "tools/cli/command.h"

namespace headroom {

// How to be admitted to a Prometheus-compatible engine. A configuration file may hold these for
// `push`, so they are never refused.
Options EngineAccessOptions();
Option MatchOption();
// The options of `import` that apply only to an engine's URL.
Options FetchOptions();

// `window` is what the window's options mean at this moment.
FetchRequest FetchRequestOf(const Arguments& arguments, const Window& window);
// The same with the window of `import`.
FetchRequest FetchRequestOf(const Arguments& arguments);

}  // namespace headroom
