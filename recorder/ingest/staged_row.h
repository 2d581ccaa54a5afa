#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "schema/model/metric.h"

namespace headroom {

// What a row may say. The first slots are the metrics, in their public unit.
enum class Slot : uint8_t {
  kIntervalMs = kMetricCount,
  // Rates, given as their sum over the interval.
  kCpuSeconds,
  kDiskReadBytes,
  kDiskWriteBytes,
  kNetRxBytes,
  kNetTxBytes,
  // Limits. A state is a LimitState, and a cgroup is a number from Staging::Intern.
  kMemoryLimit,
  kMemoryState,
  kMemoryCgroup,
  kCpuLimit,
  kCpuState,
  kCpuCgroup,
  kVmemLimit,
  kPidsLimit,
  kCpuWeight,
  kMemoryRequest,
  kCpuRequest,
  kVcores,
  kAllocatedMemory,
  kAllocatedVcores,
  kUnallocated,
  kCoresPerVcore,
  // About the run as a whole.
  kStartedMs,
  kEndedMs,
  kExitCode,
  kOomKilled,
  // No sample: the container held nothing at this time.
  kSwitchedOff,
  // Taken back out of the database, so it wins over any other row of its time.
  kStored,
};
inline constexpr size_t kSlotCount = static_cast<size_t>(Slot::kStored) + 1;
static_assert(kSlotCount <= 64);

constexpr Slot SlotFor(Metric metric) { return std::bit_cast<Slot>(metric); }
constexpr uint64_t BitOf(Slot slot) { return uint64_t{1} << static_cast<size_t>(slot); }

// The slots that make a row's limits, with 0 in those that are unknown.
struct LimitSlots {
  static constexpr auto kFirst = static_cast<size_t>(Slot::kMemoryLimit);
  static constexpr size_t kCount = static_cast<size_t>(Slot::kCoresPerVcore) + 1 - kFirst;

  uint64_t known = 0;
  std::array<double, kCount> values{};

  bool operator==(const LimitSlots&) const = default;
};

// One container at one time, as any source gives it. It is all numbers, so that it sorts on disk.
struct StagedRow {
  int64_t unix_ms = 0;
  uint32_t series = 0;
  uint64_t known = 0;  // A bit for each slot.
  std::array<double, kSlotCount> values{};

  [[nodiscard]] bool Has(Slot slot) const { return (known & BitOf(slot)) != 0; }
  [[nodiscard]] std::optional<double> Get(Slot slot) const {
    return Has(slot) ? std::optional(values[static_cast<size_t>(slot)]) : std::nullopt;
  }
  void Set(Slot slot, double value) {
    known |= BitOf(slot);
    values[static_cast<size_t>(slot)] = value;
  }
  void Set(Slot slot, std::optional<double> value) {
    if (value) Set(slot, *value);
  }
  [[nodiscard]] LimitSlots limit_slots() const {
    LimitSlots slots{.known = (known >> LimitSlots::kFirst) % (uint64_t{1} << LimitSlots::kCount)};
    for (uint64_t left = slots.known; left != 0; left &= left - 1) {
      slots.values[std::countr_zero(left)] = values[LimitSlots::kFirst + std::countr_zero(left)];
    }
    return slots;
  }
};

}  // namespace headroom
