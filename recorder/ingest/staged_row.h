#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "schema/model/metric.h"

namespace headroom {

inline constexpr size_t kMostCpuDraws = 24;

// What a row may say. First come the metrics, in their public unit, and then the same again for
// rates that are given as their sum over the interval.
enum class Slot : uint16_t {  // NOLINT(performance-enum-size): it grows with the metrics.
  kIntervalMs = 2 * kMetricCount,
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
  kEndReason,  // An EndReason.
  kEndInferred,
  // A node's capacity.
  kTotalMemory,
  kTotalCores,
  kAllocatableMemory,
  kAllocatableCores,
  // cAdvisor's parts of a limit, which are never staged.
  kOwnMemoryLimit,
  kCpuQuota,
  kCpuPeriod,
  // A row with `kSamples` stands for an hour of that many. Its metrics are their means.
  kSamples,
  kMemoryMin,
  kMemoryMax,
  kCpuMax,
  // No sample: the container held nothing at this time.
  kSwitchedOff,
  // Taken back out of the database, so it wins over any other row of its time.
  kStored,
  // The first of an hour's CPU rates that were drawn at even times. The others follow it.
  kFirstCpuDraw,
};
inline constexpr size_t kSlotCount = static_cast<size_t>(Slot::kFirstCpuDraw) + kMostCpuDraws;
using SlotSet = EnumSet<Slot, kSlotCount>;

constexpr Slot SlotFor(Metric metric) { return std::bit_cast<Slot>(static_cast<uint16_t>(metric)); }
constexpr Slot SlotForSumOf(Metric metric) {
  return std::bit_cast<Slot>(static_cast<uint16_t>(kMetricCount + static_cast<size_t>(metric)));
}

constexpr Slot SlotForCpuDraw(size_t index) {
  return std::bit_cast<Slot>(
      static_cast<uint16_t>(static_cast<size_t>(Slot::kFirstCpuDraw) + index));
}

// The slots that make a row's limits.
inline constexpr auto kFirstLimitSlot = static_cast<size_t>(Slot::kMemoryLimit);
using LimitSlots = std::array<std::optional<double>,
                              static_cast<size_t>(Slot::kCoresPerVcore) + 1 - kFirstLimitSlot>;

// One container at one time, as any source gives it. It is all numbers, so that it sorts on disk.
struct StagedRow {
  int64_t unix_ms = 0;
  uint32_t series = 0;
  SlotSet known;
  std::array<double, kSlotCount> values{};

  [[nodiscard]] bool Has(Slot slot) const { return known.Has(slot); }
  [[nodiscard]] std::optional<double> Get(Slot slot) const {
    return Has(slot) ? std::optional(values[static_cast<size_t>(slot)]) : std::nullopt;
  }
  void Set(Slot slot, double value) {
    known.Set(slot);
    values[static_cast<size_t>(slot)] = value;
  }
  void Set(Slot slot, std::optional<double> value) {
    if (value) Set(slot, *value);
  }
  void Forget(Slot slot) { known.Set(slot, false); }
  [[nodiscard]] LimitSlots limit_slots() const {
    LimitSlots slots;
    for (size_t index = 0; index < slots.size(); ++index) {
      slots[index] = Get(static_cast<Slot>(kFirstLimitSlot + index));
    }
    return slots;
  }
  void SetLimitSlots(const LimitSlots& slots) {
    for (size_t index = 0; index < slots.size(); ++index) {
      Set(static_cast<Slot>(kFirstLimitSlot + index), slots[index]);
    }
  }
};

}  // namespace headroom
