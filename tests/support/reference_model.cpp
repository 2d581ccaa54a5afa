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

void VaryLimits(Limits& limits, std::mt19937_64& random) {
  const auto chance = [&](double odds) { return std::bernoulli_distribution(odds)(random); };
  const double scale = std::lognormal_distribution(0.0, 1.0)(random);
  limits.memory_bytes = chance(0.2) ? Limit::Unlimited() : Limit::Own(std::round(1e9 * scale));
  limits.cpu_cores = chance(0.2) ? Limit{} : Limit::Own(scale);
  limits.cores_per_vcore = chance(0.5) ? 1 : 0.5;
}

void ExpectMetric(const MetricInfo& info, const Usage& usage, const Reference& reference,
                  double percentile_tolerance, bool with_last) {
  const bool count = info.kind == MetricKind::kCount;
  EXPECT_EQ(usage.summary.samples, reference.samples);
  EXPECT_TRUE(Agree(usage.summary.Total(info.metric),
                    count ? reference.plain_sum : reference.value_seconds));
  if (count) return;
  const Statistics actual = usage.Of(info.metric);
  const Statistics& expected = reference.statistics;
  EXPECT_TRUE(Agree(actual.mean, expected.mean));
  EXPECT_TRUE(Agree(actual.min, expected.min));
  EXPECT_TRUE(Agree(actual.max, expected.max));
  EXPECT_TRUE(!with_last || Agree(actual.last, expected.last));
  if (info.metric != Metric::kCpu && info.metric != Metric::kMemory) return;
  EXPECT_TRUE(Agree(actual.p50, expected.p50, percentile_tolerance));
  EXPECT_TRUE(Agree(actual.p95, expected.p95, percentile_tolerance));
  EXPECT_TRUE(Agree(actual.p99, expected.p99, percentile_tolerance));
}

}  // namespace

testing::AssertionResult Agree(std::optional<double> actual, std::optional<double> expected,
                               double tolerance) {
  if (actual && expected ? std::abs(*actual - *expected) <= tolerance * std::abs(*expected) + 1e-12
                         : actual == expected) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << actual.value_or(NAN) << " is not " << expected.value_or(NAN);
}

void ExpectUsageOfModel(std::span<const HistoryBuilder::Written> written, Fleet& fleet,
                        const Plan& plan, double percentile_tolerance, bool with_last) {
  const Window& window = plan.window;
  SCOPED_TRACE(FormatUtc(window.from_ms) + " to " + FormatUtc(window.to_ms));
  std::set<std::string> unseen_runs;
  for (const auto& sample : written) {
    if (window.Holds(sample.unix_ms)) unseen_runs.insert(sample.container_id);
  }
  const std::deque<Run> runs = CatalogueRuns(fleet, plan, {});
  const std::vector<Usage> usages = MeasureUsage(fleet, Subject::kContainer, plan, SeriesOf(runs));
  for (size_t index = 0; index < runs.size(); ++index) {
    const std::string& id = runs[index].container.identity.container_id;
    unseen_runs.erase(id);
    for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
      SCOPED_TRACE(id + " " + std::string(info.column));
      ExpectMetric(info, usages[index], ReferenceFor(written, id, info.metric, window),
                   percentile_tolerance, with_last);
    }
  }
  EXPECT_EQ(unseen_runs, std::set<std::string>());
}

void VaryUse(HistoryBuilder::Run& run, std::mt19937_64& random) {
  using enum Metric;
  const auto chance = [&](double odds) { return std::bernoulli_distribution(odds)(random); };
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (!info.in_samples()) continue;
    const double scale = chance(0.1) ? 0 : std::lognormal_distribution(0.0, 1.0)(random);
    double& value = run.values[info.metric] = std::round(40 * scale);
    if (info.unit == Unit::kCores) value = 0.3 * scale;
    if (info.unit == Unit::kRatio) value = std::min(1.0, 0.01 * scale);
    if (info.unit == Unit::kBytesPerSecond) value = std::round(1e5 * scale);
    if (info.unit == Unit::kBytes)
      value = chance(0.5) ? std::round(2e8 * scale) : 4096 * std::round(5e4 * scale);
  }
  run.values[kCpuThrottledPeriods] =
      std::min(run.values[kCpuThrottledPeriods], run.values[kCpuPeriods]);
  run.values[kOomKills] = chance(0.01) ? 1 : 0;
  std::erase_if(run.values, [&](const auto& /*entry*/) { return chance(0.05); });
}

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
      if (!running.contains(name)) continue;
      VaryUse(builder[name], random);
      if (chance(0.02)) VaryLimits(builder[name].limits, random);
    }
    if (chance(0.003)) builder.clock.Advance(between(0, 3 * kHourMs));
    if (chance(0.003)) builder.clock.now.unix_ms -= between(0, kHourMs);
    builder.Tick(chance(0.5) ? 150 * kSecondMs : between(kSecondMs, 4 * kMinuteMs));
  }
}

}  // namespace headroom
