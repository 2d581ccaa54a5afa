#include "recorder/ingest/prometheus/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/prometheus/own_series.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

using SeriesRole = PrometheusMetric::Role;

constexpr Slot kPointSlot = SlotFor(Metric::kCpu);  // Any would do.
constexpr double kNoLimitFrom = 0x1p62;

void CopySlots(const StagedRow& from, StagedRow& to) {
  for (const Slot slot : from.known) to.Set(slot, from.Get(slot));
}

}  // namespace

// Sets `key` to what makes the series one of its own. Two jobs that scrape one kubelet, or a pod's
// cgroup and its pause container, then give the same series, which counts once.
std::optional<PrometheusSource::Series> PrometheusSource::Route(const PrometheusMetric& metric,
                                                                const Labels& labels,
                                                                const SeriesOrigin& origin,
                                                                std::string& key) {
  Pod* pod = origin.pod.empty() ? nullptr : &pods_[origin.pod];
  if (pod != nullptr && metric.role == SeriesRole::kPodFacts) {
    if (metric.name == "kube_pod_info") pod->node = std::max(pod->node, origin.node);
    pod->owner = std::max(pod->owner, origin.owner);
    pod->on_host_network = pod->on_host_network || origin.on_host_network;
  }
  if (metric.role == SeriesRole::kPodFacts || origin.part == "lo") return std::nullopt;
  if (IsOwnSeries(labels)) return RouteOwn(metric, labels, origin, key);
  // cAdvisor's is 0 for no limit.
  if (metric.slot == Slot::kPidsLimit) return std::nullopt;
  if (pod != nullptr && metric.role == SeriesRole::kNetwork) {
    key = origin.pod;
    return Series{&metric, metric.slot, &pod->traffic};
  }
  if (origin.container.empty()) return std::nullopt;
  key = fmt::format("{}\n{}", pod == nullptr ? origin.host : origin.pod, origin.container);
  Place& place = places_[key];
  place.pod = pod;
  if (metric.role == SeriesRole::kResource) {
    const auto resource = labels.find("resource");
    if (resource == labels.end()) return std::nullopt;
    if (resource->second != "cpu" && resource->second != "memory") return std::nullopt;
    return Series{&metric, resource->second == "cpu" ? metric.cpu_slot : metric.slot,
                  &place.resources};
  }
  key += "\n" + origin.run;
  const auto [entry, is_new] = runs_.try_emplace(key);
  Run& run = entry->second;
  if (is_new) {
    run = {IdentityOfSeries(labels, origin), origin, &place};
    run.identity.container_id = StableHash(key);
  }
  run.origin.node = std::max(run.origin.node, origin.node);
  return SeriesOfRun(metric, run);
}

// headroom's own series say which run they are of, even if it was named only later.
PrometheusSource::Series PrometheusSource::RouteOwn(const PrometheusMetric& metric,
                                                    const Labels& labels,
                                                    const SeriesOrigin& origin, std::string& key) {
  key = labels.at("container_id");
  Run& run = runs_[key];
  run.origin = origin;
  run.place = &places_[key];
  run.is_own = true;
  return SeriesOfRun(metric, run);
}

PrometheusSource::Series PrometheusSource::SeriesOfRun(const PrometheusMetric& metric, Run& run) {
  if (metric.role == SeriesRole::kInEffect) return {&metric, metric.slot, &run.in_effect, &run};
  const bool lasts = metric.role == SeriesRole::kSpec || metric.role == SeriesRole::kStart;
  return {&metric, metric.slot, lasts ? &run.specs : &run.use, &run};
}

void PrometheusSource::Add(const Labels& labels, std::span<const PrometheusPoint> points) {
  const auto name = labels.find("__name__");
  if (name == labels.end()) {
    ++nameless_series_;
    return;
  }
  const auto metric = std::ranges::find(PrometheusMetrics(), name->second, &PrometheusMetric::name);
  if (metric == PrometheusMetrics().end() || !metric->Selects(labels)) return;
  const SeriesOrigin origin = OriginOfSeries(labels);
  std::string key;
  const std::optional<Series> series = Route(*metric, labels, origin, key);
  if (!series) return;
  if (Run* run = series->run;
      run != nullptr && run->is_own && !points.empty() && points.back().unix_ms > run->named_ms) {
    run->identity = IdentityOfOwnSeries(labels);
    run->named_ms = points.back().unix_ms;
  }
  // The kubelet has two endpoints with these counters, of which one says cpu="total".
  key += fmt::format("\n{}\n{}\n{}", metric->name, static_cast<int>(series->slot),
                     origin.part == "total" ? "" : origin.part);
  const auto [number, is_new] =
      series_numbers_.try_emplace(key, static_cast<uint32_t>(series_.size()));
  if (is_new) series_.push_back(*series);
  StagedRow row{.series = number->second};
  for (const PrometheusPoint& point : points) {
    const bool too_large = point.value >= kNoLimitFrom;
    if (point.value < 0 || (too_large && metric->role != SeriesRole::kSpec)) continue;
    row.unix_ms = point.unix_ms;
    row.Set(kPointSlot, too_large ? 0 : point.value);
    points_.Add(row);
    if (series->run != nullptr)
      series->run->first_ms = std::min(series->run->first_ms, row.unix_ms);
  }
}

// What a counter gained, and in how long. A fall is a restart from zero or a passing glitch; only
// the rates seen so far tell which, and where they do not, the gain is unknown.
std::optional<PrometheusPoint> PrometheusSource::Gain(Series& series,
                                                      const PrometheusPoint& point) {
  const std::optional<PrometheusPoint> previous = std::exchange(series.previous, point);
  if (!previous) return std::nullopt;
  const auto since = [&](const PrometheusPoint& earlier) {
    return PrometheusPoint{point.unix_ms - earlier.unix_ms, point.value - earlier.value};
  };
  const auto rate_of = [](const PrometheusPoint& gain) {
    return gain.value / ToSeconds(gain.unix_ms);
  };
  const auto is_usual = [&](const PrometheusPoint& gain) {
    return rate_of(gain) <= 2 * series.top_rate;
  };
  PrometheusPoint gain = since(*previous);
  // The first sample of a restarted recorder is off the old grid, and does not know its gain.
  const int64_t usual_ms = std::exchange(series.spacing_ms, gain.unix_ms);
  if (series.run != nullptr && series.run->is_own && gain.value == 0 && usual_ms > 0 &&
      std::abs(gain.unix_ms - usual_ms) > usual_ms / 10) {
    return std::nullopt;
  }
  if (gain.value < 0) {
    if (!series.before_fall) series.before_fall = previous;
    gain.value = point.value;
    const bool restarted = point.value > 0 && point.value < previous->value / 2 && is_usual(gain);
    return restarted ? std::optional(gain) : std::nullopt;
  }
  if (series.before_fall && point.value >= series.before_fall->value) {
    if (!is_usual(gain)) gain = since(*series.before_fall);
    series.before_fall.reset();
  }
  series.top_rate = std::max(series.top_rate, rate_of(gain));
  return gain;
}

void PrometheusSource::Take(Series& series, const PrometheusPoint& point) {
  StagedRow& row = *series.target;
  const SeriesRole role = series.metric->role;
  Run* const run = series.run;
  const bool is_own = run != nullptr && run->is_own;
  if (is_own && std::exchange(run->taken_ms, point.unix_ms) != point.unix_ms) {
    // Each of its samples repeats all limits, so one that is absent has been lifted.
    run->specs.known = run->in_effect.known = {};
    run->cpu_period.reset();
  }
  if (run != nullptr && role == SeriesRole::kPeriod) {
    run->cpu_period = point.value;
    return;
  }
  if (role == SeriesRole::kSpec || role == SeriesRole::kInEffect || role == SeriesRole::kResource ||
      role == SeriesRole::kStart) {
    const double value = role == SeriesRole::kStart ? point.value * kSecondMs : point.value;
    if (role != SeriesRole::kStart || value < kLatestImportedMs) row.Set(series.slot, value);
    return;
  }
  if (row.unix_ms != point.unix_ms || !row.Has(Slot::kStored)) {
    row.unix_ms = point.unix_ms;
    row.known = {Slot::kStored};  // Marks it as begun, since there may be no value yet.
    if (run != nullptr) sampled_.push_back(run);
  }
  double value = point.value;
  if (role != SeriesRole::kGauge) {
    const std::optional<PrometheusPoint> gain = Gain(series, point);
    if (!gain) return;
    value = role == SeriesRole::kCount ? gain->value : gain->value / ToSeconds(gain->unix_ms);
    if (is_own && series.slot == SlotFor(Metric::kCpu)) {
      row.Set(Slot::kIntervalMs, static_cast<double>(gain->unix_ms));
    }
  }
  row.Set(series.slot, row.Get(series.slot).value_or(0) + value);
}

void PrometheusSource::StageRow(Run& run, const ImportOptions& options) {
  run.had_memory = run.had_memory || run.use.Has(SlotFor(Metric::kMemory));
  if (run.is_own && !IsOwnSample(run.use, run.had_memory)) return;
  Pod* pod = run.place->pod;
  if (!run.series) {
    std::string node = pod != nullptr && !pod->node.empty() ? pod->node : run.origin.node;
    if (node.empty()) node = run.origin.host.empty() ? options.node : run.origin.host;
    if (pod != nullptr) run.identity.workload = WorkloadOfPod(run.identity, pod->owner, node);
    run.series = staging_.Enter(run.identity, node);
  }
  StagedRow row = run.use;
  row.series = *run.series;
  CopySlots(run.specs, row);
  row.Forget(Slot::kCpuLimit);
  if (run.cpu_period > 0) {
    row.Set(Slot::kCpuLimit,
            run.specs.Get(Slot::kCpuLimit).value_or(0) / run.cpu_period.value_or(1));
  }
  if (run.is_own) SettleOwnLimits(run.in_effect, run.identity, row);
  CopySlots(run.place->resources, row);
  // A pod's traffic goes to the first of its containers.
  if (pod != nullptr && !pod->on_host_network && pod->traffic.unix_ms == row.unix_ms) {
    CopySlots(pod->traffic, row);
    pod->traffic.known = {};
  }
  row.Forget(Slot::kStored);
  staging_.Add(row);
}

void PrometheusSource::Stage(const ImportOptions& options, int64_t after_ms,
                             const ImportProgress& progress) {
  const auto stage_sampled = [&] {
    std::ranges::sort(sampled_, {},
                      [](const Run* run) -> const auto& { return run->identity.name; });
    for (const Run* run : sampled_) {
      run->place->newest_start_ms = std::max(run->place->newest_start_ms, run->first_ms);
    }
    for (Run* run : sampled_) {
      // Prometheus repeats a dead container's last values for minutes, beside its successor's.
      const bool succeeded = run->first_ms < run->place->newest_start_ms;
      if (run->use.unix_ms > after_ms && !succeeded) StageRow(*run, options);
    }
    sampled_.clear();
  };
  int64_t gathering_ms = -1;
  int64_t seen = 0;
  points_.ForEach([&](const StagedRow& point) {
    if (++seen % 4096 == 0) {
      progress("joining", static_cast<double>(seen) / static_cast<double>(points_.size()));
    }
    if (std::exchange(gathering_ms, point.unix_ms) != point.unix_ms) stage_sampled();
    Take(series_[point.series], {point.unix_ms, point.Get(kPointSlot).value_or(0)});
  });
  stage_sampled();
  const std::string nameless = fmt::format(
      "{} series have no metric name, as after rate() or sum(): query the plain metrics",
      nameless_series_);
  if (staging_.rows().size() == 0) {
    throw Error(nameless_series_ > 0
                    ? nameless
                    : "no series has a container's use: check that the range holds cAdvisor's "
                      "container_cpu_usage_seconds_total or container_memory_working_set_bytes");
  }
  if (nameless_series_ > 0) staging_.notes.push_back(nameless);
}

}  // namespace headroom
