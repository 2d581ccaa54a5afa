#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "schema/model/time.h"

namespace headroom {

// The resolutions at which history is kept, finest first.
enum class Tier : uint8_t { kRaw, kFiveMinutes, kHour, kDay };
inline constexpr std::array kRollupTiers{Tier::kFiveMinutes, Tier::kHour, Tier::kDay};

// A raw time is its own bucket, one millisecond long.
constexpr int64_t SpanMs(Tier tier) {
  return std::array<int64_t, 4>{1, 5 * kMinuteMs, kHourMs, kDayMs}[static_cast<size_t>(tier)];
}

constexpr Tier Coarser(Tier tier) { return static_cast<Tier>(static_cast<int>(tier) + 1); }
constexpr Tier Finer(Tier tier) { return static_cast<Tier>(static_cast<int>(tier) - 1); }
constexpr bool HasHistograms(Tier tier) { return tier >= Tier::kHour; }

// Buckets are (start, end], numbered by their end.
inline int64_t BucketOf(Tier tier, int64_t unix_ms) {
  return CeilTo(unix_ms, SpanMs(tier)) / SpanMs(tier);
}

}  // namespace headroom
