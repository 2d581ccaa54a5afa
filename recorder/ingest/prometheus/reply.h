#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "recorder/ingest/input_file.h"
#include "recorder/ingest/options.h"
#include "schema/model/identity.h"

namespace headroom {

struct PrometheusPoint {
  int64_t unix_ms = 0;
  double value = 0;
};
using PrometheusVisitor = std::function<void(const Labels&, std::span<const PrometheusPoint>)>;

// Streams the series of one query_range reply, or of several end to end. Points that are not
// finite are left out. Throws Error for anything else, and for a reply that reports a failure.
void ReadPrometheusReplies(const InputFile& file, const PrometheusVisitor& visit,
                           const ImportProgress& progress);

}  // namespace headroom
