#include "tests/support/reference_model.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace headroom {
namespace {

std::optional<double> ReferenceValue(const HistoryBuilder::Written& sample, Metric metric) {
  using enum Metric;
  const auto given = [&](Metric each) {
    return sample.values.contains(each) ? std::optional(sample.values.at(each)) : std::nullopt;
  };
  const auto over = [](std::optional<double> a, std::optional<double> b) {
    return a && b && *b > 0 ? std::optional(*a / *b) : std::nullopt;
  };
  if (metric == kMemoryUsedRatio) return over(given(kMemory), sample.limits.memory_bytes.in_effect);
  if (metric == kCpuUsedRatio) return over(given(kCpu), sample.limits.cpu_cores.in_effect);
  if (metric == kVcoresUsed) return over(given(kCpu), sample.limits.cores_per_vcore);
  if (metric == kCpuThrottledRatio) return over(given(kCpuThrottledPeriods), given(kCpuPeriods));
  return given(metric == kOomKillsPerSample ? kOomKills : metric);
}

void Vary(HistoryBuilder::Run& run, std::mt19937_64& random) {
  using enum Metric;
  const auto chance = [&](double odds) { return std::bernoulli_distribution(odds)(random); };
  const auto around = [&](double typical) {
    return typical * std::lognormal_distribution(0.0, 1.0)(random);
  };
  const double periods = chance(0.2) ? 0 : std::round(around(40));
  run.values = {{kCpu, chance(0.1) ? 0 : around(0.3)},
                {kMemory, chance(0.5) ? std::round(around(2e8)) : 4096 * std::round(around(5e4))},
                {kSwap, 0},
                {kDiskWrite, std::round(around(1e5))},
                {kIoPressure, std::min(1.0, around(0.01))},
                {kPids, std::ceil(around(5))},
                {kCpuPeriods, periods},
                {kCpuThrottledPeriods, std::floor(periods * std::min(1.0, around(0.2)))},
                {kOomKills, chance(0.01) ? 1 : 0}};
  std::erase_if(run.values, [&](const auto& /*entry*/) { return chance(0.05); });
  if (chance(0.02)) {
    run.limits.memory_bytes =
        chance(0.2) ? Limit::Unlimited() : Limit::Own(std::round(around(1e9)));
    run.limits.cpu_cores = chance(0.2) ? Limit{} : Limit::Own(around(1));
    run.limits.cores_per_vcore = chance(0.5) ? 1 : 0.5;
  }
}

}  // namespace

Reference ReferenceFor(std::span<const HistoryBuilder::Written> written,
                       const std::string& container_id, Metric metric, const Window& window) {
  Reference reference;
  Statistics& statistics = reference.statistics;
  std::vector<std::pair<double, int64_t>> known;
  int64_t known_ms = 0;
  for (const HistoryBuilder::Written& sample : written) {
    if (!window.Holds(sample.unix_ms) || sample.container_id != container_id) continue;
    ++reference.samples;
    const std::optional<double> value = statistics.last = ReferenceValue(sample, metric);
    if (!value) continue;
    known.emplace_back(*value, sample.interval_ms);
    known_ms += sample.interval_ms;
    reference.value_seconds =
        reference.value_seconds.value_or(0) + *value * ToSeconds(sample.interval_ms);
    reference.plain_sum = reference.plain_sum.value_or(0) + *value;
  }
  if (known.empty()) return reference;
  std::ranges::sort(known);
  const auto percentile = [&](int percent) {
    int64_t below_ms = 0;
    return std::ranges::find_if(known,
                                [&](const auto& each) {
                                  return (below_ms += each.second) * 100 >= known_ms * percent;
                                })
        ->first;
  };
  statistics = {statistics.last,     reference.value_seconds.value_or(0) / ToSeconds(known_ms),
                known.front().first, known.back().first,
                percentile(50),      percentile(95),
                percentile(99)};
  return reference;
}

void WriteRandomHistory(HistoryBuilder& builder, std::mt19937_64& random, int64_t duration_ms) {
  const auto chance = [&](double odds) { return std::bernoulli_distribution(odds)(random); };
  const auto between = [&](int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  const int64_t end_ms = builder.clock.now.unix_ms + duration_ms;
  std::set<std::string> running;
  while (builder.clock.now.unix_ms < end_ms) {
    for (const std::string name : {"a", "b", "c"}) {
      if (!running.contains(name) && (name == "a" || chance(0.05))) {
        builder.Start(name);
        running.insert(name);
      } else if (name != "a" && chance(0.005) && running.erase(name) > 0) {
        builder.Stop(name);
      }
      if (running.contains(name)) Vary(builder[name], random);
    }
    if (chance(0.003)) builder.clock.Advance(between(0, 3 * kHourMs));
    if (chance(0.003)) builder.clock.now.unix_ms -= between(0, kHourMs);
    builder.Tick(chance(0.5) ? 150 * kSecondMs : between(kSecondMs, 4 * kMinuteMs));
  }
}

}  // namespace headroom
