#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "queries/read/plan.h"
#include "queries/read/selection.h"
#include "queries/workloads.h"

namespace headroom {

// docs/advice.md has their rules.
enum class AdvicePolicy : uint8_t { kHeadroom, kKrr, kVpa };
inline constexpr std::array kAdvicePolicies{AdvicePolicy::kHeadroom, AdvicePolicy::kKrr,
                                            AdvicePolicy::kVpa};
std::string_view PolicyName(AdvicePolicy policy);

// What one replica should be given. A number is absent where there is too little data for it.
struct Sizing {
  std::optional<double> memory_limit_bytes;
  std::optional<double> memory_request_bytes;
  std::optional<double> cpu_request_cores;
  std::optional<double> cpu_limit_cores;  // Only where today's must be raised.
  std::optional<double> whole_cpus;  // Where CPUs come whole and cannot be exceeded, as in Slurm.
  std::optional<int64_t> holds_for_ms;         // How long the memory limit should last. Ours only.
  std::optional<double> growth_bytes_per_day;  // That the limit allows for.
  std::string reason;

  [[nodiscard]] bool has_numbers() const { return memory_limit_bytes || cpu_request_cores; }
};

// The policy fitted on the first two thirds of a workload's history, and judged on the rest.
struct Backtest {
  Window fitted;
  Window judged;
  // As advised from the fitted part alone. The figures below are absent where these are.
  std::optional<double> memory_limit_bytes;
  std::optional<double> cpu_request_cores;

  std::optional<double> memory_max_bytes;       // The highest working set in the judged part.
  std::optional<int64_t> memory_judged_days;    // UTC days with a memory sample or a kill.
  std::optional<int64_t> memory_exceeded_days;  // Those on which any replica needed more.
  std::optional<double> cpu_exceeded_ratio;     // Share of the time above the request.

  [[nodiscard]] bool failed() const { return memory_exceeded_days > 0 || cpu_exceeded_ratio > 0.5; }
};

struct WorkloadAdvice {
  WorkloadKey workload;
  Sizing advised;
  std::optional<Backtest> backtest;  // Absent when the earlier part is too short to fit on.

  Limits current;                   // Of its newest run.
  std::vector<Container> replicas;  // The runs at its latest moment; never empty.
  bool running = false;             // Whether that moment is the window's end.
  int64_t runs = 0;

  // Over all runs in the window.
  int64_t covered_ms = 0;
  std::optional<double> memory_max_bytes;
  std::optional<double> memory_mean_bytes;
  std::optional<double> memory_peak_bytes;  // The kernel's, which includes cache.
  std::optional<double> cpu_mean_cores;
  std::optional<double> cpu_throttled_ratio;  // Under a limit no lower than today's.
  double oom_kills = 0;

  [[nodiscard]] bool backtest_failed() const { return backtest && backtest->failed(); }
};

struct Advice {
  Plan plan;
  AdvicePolicy policy = AdvicePolicy::kHeadroom;
  std::vector<WorkloadAdvice> workloads;  // In order of name.
  WorkloadSplit split;
};

// For each workload with a sample or an OOM kill in the window. A name in the selection stands for
// its whole workload. Throws Error for an unknown name, and adds no note for an empty answer.
Advice QueryAdvice(Fleet& fleet, const Window& window, const Selection& selection,
                   AdvicePolicy policy = AdvicePolicy::kHeadroom);

}  // namespace headroom
