#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "queries/containers.h"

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
  std::string reason;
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
};

struct WorkloadAdvice {
  std::string workload;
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
};

struct Advice {
  Plan plan;
  AdvicePolicy policy = AdvicePolicy::kHeadroom;
  std::vector<WorkloadAdvice> workloads;  // In order of name.
};

// For each workload with a sample or an OOM kill in the window. A name in the selection stands for
// its whole workload. Throws Error for an unknown name, and adds no note for an empty answer.
Advice QueryAdvice(Fleet& fleet, const Window& window, const Selection& selection,
                   AdvicePolicy policy = AdvicePolicy::kHeadroom);

}  // namespace headroom
