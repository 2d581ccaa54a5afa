#include "queries/advice/advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "queries/advice/backtest.h"
#include "queries/advice/policy.h"

namespace headroom {
namespace {

// Replicas are not all sampled at one instant, so ends within `slack_ms` count as the same moment,
// unless another run started in between and so took that one's place.
void FindReplicas(WorkloadHistory history, const Plan& plan, WorkloadAdvice& advice) {
  const int64_t slack_ms = plan.resolution_ms;
  int64_t last_start_ms = INT64_MIN;
  int64_t last_end_ms = INT64_MIN;
  for (const SlicedRun& run : history) {
    last_start_ms = std::max(last_start_ms, run.life.from_ms);
    last_end_ms = std::max(last_end_ms, run.life.to_ms);
  }
  for (const SlicedRun& run : history) {
    const int64_t end_ms = run.life.to_ms;
    if (end_ms == last_end_ms || (end_ms >= last_end_ms - slack_ms && end_ms > last_start_ms)) {
      advice.replicas.push_back(run.container);
    }
  }
  std::ranges::sort(advice.replicas, {}, [](const Container& each) { return each.identity.name; });
  advice.running = std::ranges::any_of(history, &SlicedRun::running);
}

std::string DescribeFailure(const Backtest& backtest) {
  if (backtest.memory_exceeded_days > 0) {
    return fmt::format("its backtest failed: memory went above the earlier advice on {} of {} days",
                       backtest.memory_exceeded_days.value_or(0),
                       backtest.memory_judged_days.value_or(0));
  }
  return fmt::format("its backtest failed: CPU was above the earlier advice {:.0f}% of the time",
                     100 * backtest.cpu_exceeded_ratio.value_or(0));
}

WorkloadAdvice AdviseWorkload(const WorkloadKey& workload, WorkloadHistory history,
                              const WorkloadHistories& all, AdvicePolicy policy) {
  const Evidence evidence = GatherEvidence(history, all.slice_ms, INT64_MAX);
  const Summary& use = evidence.use;
  WorkloadAdvice advice{.workload = workload,
                        .advised = ApplyPolicy(policy, evidence),
                        .backtest = RunBacktest(history, all.slice_ms, policy),
                        .current = evidence.limits,
                        .runs = std::ssize(history),
                        .covered_ms = std::max(use.part(Metric::kMemory).covered_ms,
                                               use.part(Metric::kCpu).covered_ms),
                        .memory_max_bytes = use.Max(Metric::kMemory),
                        .memory_mean_bytes = use.Mean(Metric::kMemory),
                        .memory_peak_bytes = evidence.kernel_peak_bytes,
                        .cpu_mean_cores = use.Mean(Metric::kCpu),
                        .cpu_throttled_ratio = evidence.throttled_ratio,
                        .oom_kills = evidence.oom_kills};
  for (const SlicedRun& run : history) {
    if (run.container.identity.has_only_peak_memory()) advice.memory_mean_bytes.reset();
  }
  if (history.front().container.ValueOf("container") == kSandboxContainer) {
    advice.advised = {.reason = "its containers share one sandbox, so the use of each is unknown"};
  }
  if (!advice.advised.has_numbers()) advice.backtest.reset();
  if (advice.backtest && advice.backtest->failed()) {
    advice.advised.reason += "; " + DescribeFailure(*advice.backtest);
  }
  FindReplicas(history, all.plan, advice);
  return advice;
}

}  // namespace

Advice QueryAdvice(Fleet& fleet, const Window& window, const Selection& selection,
                   AdvicePolicy policy) {
  const WorkloadHistories histories = ReadWorkloadHistories(fleet, window, selection);
  Advice advice{.plan = histories.plan, .policy = policy, .split = histories.split};
  advice.workloads.reserve(histories.by_workload.size());
  for (const auto& [workload, history] : histories.by_workload) {
    advice.workloads.push_back(AdviseWorkload(workload, history, histories, policy));
  }
  return advice;
}

}  // namespace headroom
