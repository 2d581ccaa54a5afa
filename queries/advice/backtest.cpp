#include "queries/advice/backtest.h"

#include <algorithm>
#include <map>
#include <utility>

#include "queries/advice/policy.h"
#include "schema/model/known.h"

namespace headroom {
namespace {

void JudgeMemory(WorkloadHistory history, double limit_bytes, Backtest& backtest) {
  const int64_t cut_ms = backtest.judged.from_ms;
  std::map<int64_t, bool> exceeded_on;
  for (const SlicedRun& run : history) {
    double cache_bytes = 0;
    std::optional<double> kernel_peak_bytes;
    if (!run.slices.empty() && run.container.identity.started_ms < cut_ms) {
      kernel_peak_bytes = run.slices.begin()->second.kernel_peak_bytes;
    }
    for (const auto& [end_ms, slice] : run.slices) {
      cache_bytes = std::max(cache_bytes, slice.cache_bytes);
      // The kernel's peak stands for the rest of a run, so only a new one is of this slice.
      const bool is_new =
          slice.kernel_peak_bytes &&
          std::exchange(kernel_peak_bytes, slice.kernel_peak_bytes) != slice.kernel_peak_bytes;
      if (end_ms <= cut_ms || slice.memory.covered_ms == 0) continue;
      const double spike_bytes = is_new ? kernel_peak_bytes.value_or(0) - cache_bytes : 0;
      const double peak_bytes = std::max(slice.memory.max, spike_bytes);
      exceeded_on[BucketOf(Tier::kDay, end_ms)] |= peak_bytes > limit_bytes;
      RaiseIfKnown(backtest.memory_max_bytes, peak_bytes);
    }
    for (const auto& [unix_ms, kill] : run.kills) {
      if (unix_ms <= cut_ms) continue;
      // A kill at a limit shows a need for more than that, which no sample can.
      exceeded_on[BucketOf(Tier::kDay, unix_ms)] |= kill.own_limit_bytes >= limit_bytes;
    }
  }
  if (exceeded_on.empty()) return;
  backtest.memory_judged_days = std::ssize(exceeded_on);
  backtest.memory_exceeded_days =
      std::ranges::count_if(exceeded_on, [](const auto& day) { return day.second; });
}

void JudgeCpu(WorkloadHistory history, double request_cores, Backtest& backtest) {
  int64_t judged_ms = 0;
  int64_t above_ms = 0;
  for (const SlicedRun& run : history) {
    for (const auto& [end_ms, slice] : run.slices) {
      if (end_ms <= backtest.judged.from_ms) continue;
      judged_ms += slice.cpu.covered_ms;
      if (slice.cpu.max > request_cores)
        above_ms += slice.cpu_histogram.WeightAboveMs(request_cores);
    }
  }
  if (judged_ms == 0) return;
  backtest.cpu_exceeded_ratio = static_cast<double>(above_ms) / static_cast<double>(judged_ms);
}

}  // namespace

std::optional<Backtest> RunBacktest(WorkloadHistory history, int64_t slice_ms,
                                    AdvicePolicy policy) {
  Window life = history.front().life;
  for (const SlicedRun& run : history) {
    life = {std::min(life.from_ms, run.life.from_ms), std::max(life.to_ms, run.life.to_ms)};
  }
  const int64_t cut_ms = FloorTo(life.to_ms - (life.length_ms() / 3) + (slice_ms / 2), slice_ms);
  if (cut_ms <= life.from_ms || cut_ms >= life.to_ms) return std::nullopt;
  const Sizing then = ApplyPolicy(policy, GatherEvidence(history, slice_ms, cut_ms));
  Backtest backtest{.fitted = {life.from_ms, cut_ms},
                    .judged = {cut_ms, life.to_ms},
                    .memory_limit_bytes = then.memory_limit_bytes,
                    .cpu_request_cores = then.cpu_request_cores};
  if (then.memory_limit_bytes) JudgeMemory(history, *then.memory_limit_bytes, backtest);
  if (then.cpu_request_cores) JudgeCpu(history, *then.cpu_request_cores, backtest);
  if (!backtest.memory_judged_days && !backtest.cpu_exceeded_ratio) return std::nullopt;
  return backtest;
}

}  // namespace headroom
