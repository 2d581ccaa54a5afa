#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headroom {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// Quantities as people type them. Each parser gives nothing for text that is malformed, negative
// or absurdly large.

std::optional<double> ParseNumber(std::string_view text);
enum class SizePrefixes : uint8_t {
  kBinary,  // G is 2^30, as in the flags of Docker, Slurm and Java.
  kSi,      // G is 10^9, as in Kubernetes and `docker stats`. Gi is 2^30 in both.
};
// 512Mi, 4G, 4096MB or plain bytes.
std::optional<int64_t> ParseSizeBytes(std::string_view text,
                                      SizePrefixes prefixes = SizePrefixes::kBinary);
// 100ms, 5s, 1h30m, 35d, 2w, 1y, or plain seconds.
std::optional<int64_t> ParseDurationMs(std::string_view text);
// 1.5 or 500m.
std::optional<double> ParseCores(std::string_view text);

// Three significant digits: 512Mi, 1.5Gi.
std::string FormatBytes(double bytes);
// The two largest units: 250ms, 5m, 1d2h.
std::string FormatDuration(int64_t duration_ms);

}  // namespace headroom
