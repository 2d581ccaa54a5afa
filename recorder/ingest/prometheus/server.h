#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "recorder/ingest/prometheus/reply.h"

namespace headroom {

// What to ask a server for. Points are at multiples of the step, so that a repeat finds the same.
struct FetchRequest {
  Window window;
  int64_t step_ms = kMinuteMs;
  int64_t timeout_ms = 3 * kMinuteMs;  // For one reply; Prometheus itself gives up after two.
  int64_t largest_reply_bytes = 1 * kGiB;
  // What `headroom push` sent comes sample by sample, and not at the step.
  bool pushed_as_recorded = false;
};

bool IsServerUrl(std::string_view input);

// Asks for each known metric, page by page, from the point at or before the window's start. It
// contacts that address only: no proxy, and no redirect. Throws Error.
void FetchFromPrometheus(const std::string& url, const FetchRequest& range,
                         const std::filesystem::path& scratch_folder,
                         const PrometheusVisitor& visit, const ImportProgress& progress);

}  // namespace headroom
