#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/quantity.h"
#include "schema/model/time.h"

namespace headroom {

// What to ask a Prometheus-compatible engine for, and how.
struct FetchRequest {
  Window window;
  std::optional<int64_t> step_ms;  // Keeps one sample of each series in each such span.
  bool summarize = false;
  std::string matchers;              // In PromQL, each followed by a comma.
  std::vector<std::string> headers;  // Each is "Name: value".
  std::filesystem::path token_file;  // May be empty, like the next.
  std::filesystem::path ca_file;
  // The window as the user wrote it. An interrupted summary goes on only if this is the same.
  std::string window_as_given;
  int64_t timeout_ms = 3 * kMinuteMs;  // For one reply; Prometheus itself gives up after two.
  int64_t largest_reply_bytes = 256 * kMiB;
};

inline bool IsServerUrl(std::string_view input) {
  return input.starts_with("http://") || input.starts_with("https://");
}

}  // namespace headroom
