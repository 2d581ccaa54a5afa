#include "recorder/ingest/prometheus/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/prometheus/origin.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// For a shard that had no series when we looked, and for all series if we could not look.
constexpr double kIdleSamplesPerHour = 5 * 60;
constexpr double kUnknownSamplesPerHour = 200 * 60;

std::string ShardLabelOf(Exporter exporter) {
  if (exporter == Exporter::kMachine) return "instance";
  return exporter == Exporter::kNodeState ? "node" : "namespace";
}

// The metrics that stand for their exporter's size.
std::vector<std::string_view> TypicalMetricsOf(Exporter exporter) {
  if (exporter == Exporter::kCadvisor) return {"container_memory_working_set_bytes"};
  if (exporter == Exporter::kPodState) return {"kube_pod_container_resource_requests"};
  if (exporter == Exporter::kNodeState) return {"kube_node_status_capacity"};
  return {"node_cpu_seconds_total", "windows_cpu_time_total", "windows_cpu_time_seconds_total"};
}

}  // namespace

EngineSurvey::EngineSurvey(Pager& pager, const FetchRequest& request, const Window& window)
    : matchers_(request.matchers) {
  const Window fetched{window.from_ms - kLeadInMs, window.to_ms};
  if (const auto names = pager.LabelValues("__name__", "", fetched)) {
    names_.emplace();
    for (const std::string& name : *names) {
      if (FindPrometheusMetric(name) != nullptr) names_->insert(name);
    }
  }
  for (const PrometheusMetric& metric : PrometheusMetrics()) {
    if (Has(metric) && !shards_.contains(metric.exporter)) {
      shards_[metric.exporter] = FindShards(pager, metric.exporter, fetched);
    }
  }
}

std::vector<Shard> EngineSurvey::FindShards(Pager& pager, Exporter exporter,
                                            const Window& window) const {
  const std::string label = ShardLabelOf(exporter);
  // Most instances are no machines' exporters. The other two labels have few values.
  std::vector<std::string> names;
  for (const PrometheusMetric& metric : PrometheusMetrics()) {
    if (metric.exporter == exporter && Has(metric)) names.emplace_back(metric.name);
  }
  const std::string selector =
      exporter == Exporter::kMachine ? fmt::format("{{__name__=~\"{}\"}}", Join(names, "|")) : "";
  const auto values = pager.LabelValues(label, selector, window);
  if (!values) return {{"", kUnknownSamplesPerHour}};
  std::map<std::string, double> samples_per_hour{{"", 0}};
  for (const std::string& value : *values) samples_per_hour[value] = 0;
  bool is_counted = false;
  for (const std::string_view name : TypicalMetricsOf(exporter)) {
    const PrometheusMetric& metric = *FindPrometheusMetric(name);
    if (!Has(metric)) continue;
    // Three looks at ten minutes, since the fleet may have grown or shrunk.
    const int64_t step_ms =
        std::max(kMinuteMs, FloorTo((window.length_ms() - 2 * kLeadInMs) / 2, kMinuteMs));
    for (int look = 0; look < 3; ++look) {
      const std::string query =
          fmt::format("sum by ({}) (count_over_time({}[10m]))", label, Selector(metric, ""));
      is_counted |= pager.FetchWhole(fmt::format("query?query={}&time={}", PercentEncoded(query),
                                                 ToSeconds(window.to_ms - (look * step_ms))),
                                     [&](const Labels& labels, PrometheusPoints points) {
                                       double& most = samples_per_hour[FirstLabel(labels, {label})];
                                       for (const PrometheusPoint& point : points)
                                         most = std::max(most, 6 * point.value);
                                     });
    }
  }
  std::vector<Shard> shards;
  shards.reserve(samples_per_hour.size());
  for (const auto& [value, samples] : samples_per_hour) {
    shards.push_back(
        {value, std::max(samples, is_counted ? kIdleSamplesPerHour : kUnknownSamplesPerHour / 4)});
  }
  return shards;
}

bool EngineSurvey::Has(const PrometheusMetric& metric) const {
  return !names_ || names_->contains(metric.name);
}

std::string EngineSurvey::Selector(const PrometheusMetric& metric,
                                   const std::string& more_matchers) const {
  std::string all = metric.Matchers() + matchers_ + more_matchers;
  if (all.empty()) return std::string(metric.name);
  all.pop_back();
  return fmt::format("{}{{{}}}", metric.name, all);
}

PagedQuery EngineSurvey::SamplesOf(const PrometheusMetric& metric, const Window& window,
                                   PrometheusVisitor visit) const {
  return {.expression = [this, &metric](const std::string& more) { return Selector(metric, more); },
          .window = window,
          .label = ShardLabelOf(metric.exporter),
          .shards = shards_.at(metric.exporter),
          .shards_are_all = true,
          .visit = std::move(visit)};
}

}  // namespace headroom
