#include "recorder/agent/pacer.h"

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

constexpr int64_t kLongestHoldMs = 250;

}  // namespace

std::vector<AgentTick> AgentPacer::Add(AgentTick tick, int64_t now_us) {
  // The first sample of a running tree has no rates, and would thin out those that joined it.
  if (tick.ended && held_ && held_->sample.value_or(Sample{}).amounts.Get(Metric::kCpu)) {
    held_->Absorb(tick);
    return Release(INT64_MAX);
  }
  std::vector<AgentTick> ready = Release(INT64_MAX);
  release_us_ = now_us + (tick.ended ? 0 : std::min(tick.spec.interval_ms, kLongestHoldMs) * 1000);
  held_ = std::move(tick);
  for (AgentTick& last : Release(now_us)) ready.push_back(std::move(last));
  return ready;
}

std::vector<AgentTick> AgentPacer::Release(int64_t now_us) {
  if (!held_ || now_us < release_us_) return {};
  AgentTick tick = std::move(*held_);
  held_.reset();
  tick.previous_ms = previous_ms_;
  if (tick.sample) {
    Fit(*tick.sample, tick.ended);
    previous_ms_ = tick.unix_ms;
  }
  return {std::move(tick)};
}

void AgentPacer::Fit(Sample& sample, bool is_last) {
  const double us_per_ms = machine_cpus_ * 1000;
  for (const Metric metric : {Metric::kCpu, Metric::kCpuSystem}) {
    const std::optional<double> gained_us = sample.amounts.Get(metric);
    if (!gained_us) continue;
    const double due_us = *gained_us + carried_.Get(metric).value_or(0);
    if (is_last) {
      sample.interval_ms =
          std::max(sample.interval_ms, static_cast<int64_t>(std::ceil(due_us / us_per_ms)));
    }
    const double fitted_us = std::min(due_us, static_cast<double>(sample.interval_ms) * us_per_ms);
    sample.amounts.Set(metric, fitted_us);
    carried_.Set(metric, due_us - fitted_us);
  }
}

}  // namespace headroom
