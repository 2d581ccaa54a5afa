#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "recorder/ingest/input_file.h"
#include "recorder/ingest/options.h"
#include "recorder/ingest/prometheus/points.h"
#include "schema/model/identity.h"

namespace headroom {

using PrometheusVisitor = std::function<void(const Labels&, PrometheusPoints)>;

// Streams the series of one reply to a query, or of several end to end, and returns the engine's
// warnings: with any, series may be missing. Throws Error for anything but such a reply, and for
// one that reports a failure.
std::set<std::string> ReadPrometheusReplies(const InputFile& file, const PrometheusVisitor& visit,
                                            const ImportProgress& progress);

}  // namespace headroom
