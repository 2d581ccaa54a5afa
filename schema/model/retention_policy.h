#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "schema/model/quantity.h"
#include "schema/model/tier.h"

namespace headroom {

// As an age or a size: beyond any real one, yet safe to subtract from a time.
inline constexpr int64_t kForever = int64_t{1} << 60;

struct RetentionPolicy {
  int64_t raw_ms = 48 * kHourMs;  // For samples as rows. After that they are packed.
  int64_t five_minutes_ms = 35 * kDayMs;
  int64_t hourly_ms = 400 * kDayMs;
  int64_t max_size_bytes = 2 * kGiB;  // For the file and its WAL together.
  // Without it, two weeks, or as long as the five-minute rollups if those go sooner.
  std::optional<int64_t> packed_ms;

  // A tier is kept at least as long as the finer ones, since long windows are answered from it.
  // The raw tier is all samples, packed or not.
  [[nodiscard]] int64_t AgeMs(Tier tier) const {
    if (tier == Tier::kRaw)
      return std::max(raw_ms, packed_ms.value_or(std::min(14 * kDayMs, five_minutes_ms)));
    return std::max(AgeMs(Finer(tier)), tier == Tier::kFiveMinutes ? five_minutes_ms : hourly_ms);
  }
  [[nodiscard]] bool packs() const { return AgeMs(Tier::kRaw) > raw_ms; }
  // The part of the size that is set aside for the WAL.
  [[nodiscard]] int64_t WalAllowanceBytes() const {
    return std::clamp(max_size_bytes / 8, 256 * kKiB, 64 * kMiB);
  }
  bool operator==(const RetentionPolicy&) const = default;
};

}  // namespace headroom
