#pragma once

#include "recorder/ingest/import.h"

namespace headroom {

// Saved replies of a Prometheus-compatible engine, or the engine's URL.
ImportFormat PrometheusFormat();

}  // namespace headroom
