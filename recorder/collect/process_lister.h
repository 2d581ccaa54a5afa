#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "recorder/sources/process_stat.h"
#include "schema/model/batch.h"

namespace headroom {

inline constexpr int64_t kProcessListPeriodMs = kMinuteMs;

// Decides when one container's processes are worth listing, and boils them down to the largest.
class ProcessLister {
 public:
  // Takes in a sample. `is_turn` is true once in each kProcessListPeriodMs.
  void Note(const Sample& sample, const Limits& limits, bool is_turn, int64_t boot_ms);
  // It stays due until it is listed. After an OOM kill that waits for a tick, so that the last list
  // of a run that dies of it still has the victim.
  [[nodiscard]] bool is_due() const { return is_due_ && !has_just_lost_one_; }
  // Of those that are due, the lowest goes first: memory at risk, and then the longest wait.
  [[nodiscard]] int64_t priority() const;
  // The pids that the last list named.
  [[nodiscard]] std::span<const int64_t> named_pids() const { return named_pids_; }

  // `unread` counts the further processes that there was no time for. Null if there is none at all.
  std::shared_ptr<const ProcessList> List(std::span<const ProcessReading> readings, int64_t unread,
                                          int64_t boot_ms);

 private:
  struct CpuMark {
    int64_t pid = 0;
    int64_t start_ticks = 0;
    int64_t cpu_ticks = 0;
  };

  [[nodiscard]] std::optional<double> CoresOf(const CpuMark& mark, int64_t interval_ms) const;

  std::vector<CpuMark> marks_;  // By pid.
  std::vector<int64_t> named_pids_;
  int64_t listed_boot_ms_ = 0;  // Before the first list, the start of the first sample.
  double listed_bytes_ = 0;
  double latest_bytes_ = 0;
  bool has_noted_ = false;
  bool has_run_ = false;  // Since the last list.
  bool is_due_ = true;
  bool has_just_lost_one_ = false;
  bool is_memory_at_risk_ = false;
};

// Processes of one name share a row, except those that are much larger or busier than their
// namesakes. It keeps the six largest rows and the two busiest of the others, and sums the rest.
std::vector<ProcessGroup> LargestProcesses(std::vector<ProcessGroup> processes, int64_t unread);

}  // namespace headroom
