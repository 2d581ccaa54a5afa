#include "recorder/ingest/docker_stats/host_memory.h"

#include <cmath>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

// Docker and Podman print four digits of a limit.
constexpr double kPrintedLimitError = 0.0005;

// Whether it has at most `digits` significant digits in that base.
bool HasFewDigits(double amount, double base, int digits) {
  const double step = std::pow(base, std::floor(std::log(amount) / std::log(base)) + 1 - digits);
  return std::abs(std::remainder(amount, step)) <= amount * kPrintedLimitError;
}

bool IsRoundLimit(double bytes) {
  // Above this, nobody counts in megabytes.
  const bool is_small = bytes < 10'000.0 * kMiB;
  return HasFewDigits(bytes, 2, 4) ||
         (is_small ? HasFewDigits(bytes / kMiB, 10, 2) : HasFewDigits(bytes / kGiB, 10, 2));
}

}  // namespace

std::optional<double> GuessHostBytes(double largest_limit_bytes) {
  constexpr double kSmallestHostBytes = 400.0 * kMiB;
  if (largest_limit_bytes < kSmallestHostBytes || IsRoundLimit(largest_limit_bytes)) {
    return std::nullopt;
  }
  return largest_limit_bytes;
}

bool IsHostsMemory(double limit_bytes, double host_bytes) {
  return limit_bytes >= host_bytes * (1 - (2 * kPrintedLimitError)) ||
         (limit_bytes >= host_bytes * 0.9 && !IsRoundLimit(limit_bytes));
}

}  // namespace headroom
