#include "recorder/ingest/prometheus/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "recorder/ingest/prometheus/reductions.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr double kSamplesPerHourOfTarget = 3 * 60;

// Two in three of a kubelet's series are of pods as a whole and of pause containers.
std::string ContainerFilter(const PrometheusMetric& metric,
                            const PrometheusSource::Labelling& labelling) {
  const bool applies = metric.exporter == Exporter::kCadvisor && labelling.has_containers &&
                       !labelling.needs_unlabelled;
  return applies ? R"(container!="",container!="POD",)" : "";
}

// One selector for the samples of several metrics, so that an hour takes few queries.
struct MetricGroup {
  Exporter exporter = Exporter::kCadvisor;
  std::string matchers;
  std::vector<std::string> names;
};

std::vector<MetricGroup> GroupMetrics(std::span<const PrometheusMetric* const> metrics,
                                      const PrometheusSource::Labelling& labelling) {
  std::vector<MetricGroup> groups;
  for (const PrometheusMetric* metric : metrics) {
    const std::string matchers = metric->Matchers() + ContainerFilter(*metric, labelling);
    auto group = std::ranges::find_if(groups, [&](const MetricGroup& each) {
      return each.exporter == metric->exporter && each.matchers == matchers;
    });
    if (group == groups.end()) group = groups.insert(group, {metric->exporter, matchers});
    group->names.emplace_back(metric->name);
  }
  return groups;
}

// The labels by which an exporter's series name targets of that kind.
std::set<std::string> LabelsOfKind(const PrometheusSource::Labelling& labelling, Exporter exporter,
                                   const std::string& kind) {
  std::set<std::string> labels;
  const auto seen = labelling.target_labels.find(exporter);
  if (seen == labelling.target_labels.end()) return labels;
  for (const std::string& label : seen->second) {
    if (ScrapeTarget::Of({.target_label = label}).kind == kind) labels.insert(label);
  }
  return labels;
}

void FetchEdgeHours(const EdgeHours& edge_hours, std::span<const PrometheusMetric* const> metrics,
                    Pager& pager, const EngineSurvey& survey, PrometheusSource& source,
                    const ImportProgress& progress) {
  const PrometheusSource::Labelling labelling = source.labelling();
  const std::vector<MetricGroup> groups = GroupMetrics(metrics, labelling);
  std::deque<std::vector<Shard>> shard_lists;
  std::vector<PagedQuery> queries;
  for (const auto& [end_ms, targets] : edge_hours.targets_by_hour()) {
    std::map<std::string, std::vector<Shard>*> by_kind;
    for (const ScrapeTarget& target : targets) {
      std::vector<Shard>*& shards = by_kind[target.kind];
      if (shards == nullptr) shards = &shard_lists.emplace_back();
      shards->push_back({target.name, kSamplesPerHourOfTarget});
    }
    for (const auto& [kind, shards] : by_kind) {
      for (const MetricGroup& group : groups) {
        const auto selector = [&group, &survey](const std::string& page) {
          return fmt::format("{{{}{}{}__name__=~\"{}\"}}", group.matchers, survey.matchers(), page,
                             Join(group.names, "|"));
        };
        for (const std::string& label : LabelsOfKind(labelling, group.exporter, kind)) {
          queries.push_back({.expression = selector,
                             .window = {end_ms - kHourMs - kLeadInMs, end_ms},
                             .label = label,
                             .shards = *shards,
                             .metrics = static_cast<double>(group.names.size()),
                             .visit = std::bind_front(&PrometheusSource::Add, &source)});
        }
      }
    }
  }
  pager.Fetch(queries, progress);
}

// The first point of each hour, the second, and so on, each moved to its hour's end.
std::array<std::vector<PrometheusPoint>, kMostCpuDraws> SpreadOverPlacesInHour(
    PrometheusPoints points) {
  std::array<std::vector<PrometheusPoint>, kMostCpuDraws> by_place;
  int64_t hour_ms = -1;
  size_t place = 0;
  for (const auto& [unix_ms, value] : points) {
    const int64_t end_ms = CeilTo(unix_ms, kHourMs);
    place = std::exchange(hour_ms, end_ms) == end_ms ? place + 1 : 0;
    if (place < by_place.size()) by_place[place].push_back({end_ms, value});
  }
  return by_place;
}

// Shows a stage's progress as a part of the whole.
ImportProgress Stretch(const ImportProgress& progress, double from_share, double to_share) {
  return [=](std::string_view activity, double share) {
    progress(activity, from_share + ((to_share - from_share) * share));
  };
}

}  // namespace

const PrometheusMetric& SummaryFetch::HourlyMetric(PrometheusMetric metric,
                                                   const Reduction& reduction, Slot slot) {
  metric.role = reduction.role;
  metric.slot = slot;
  metric.is_hourly = true;
  return hourly_metrics_.emplace_back(metric);
}

PrometheusVisitor SummaryFetch::VisitorOf(const PrometheusMetric& metric,
                                          const Reduction& reduction, PrometheusSource& source) {
  if (!reduction.slot) {
    return [this, &metric, &source](const Labels& labels, PrometheusPoints points) {
      const SeriesOrigin origin = OriginOfSeries(metric.exporter, labels);
      source.NoteTarget(metric.exporter, origin);
      edge_hours_.AddChanges(ScrapeTarget::Of(origin), points);
    };
  }
  if (reduction.slot == Slot::kFirstCpuDraw) {
    std::array<const PrometheusMetric*, kMostCpuDraws> draws{};
    for (size_t index = 0; index < draws.size(); ++index)
      draws[index] = &HourlyMetric(metric, reduction, SlotForCpuDraw(index));
    return [draws, &source](const Labels& labels, PrometheusPoints points) {
      const auto by_place = SpreadOverPlacesInHour(points);
      for (size_t index = 0; index < draws.size(); ++index)
        source.AddAs(*draws[index], labels, by_place[index]);
    };
  }
  return [this, &hourly = HourlyMetric(metric, reduction, *reduction.slot), &source](
             const Labels& labels, PrometheusPoints points) {
    if (hourly.slot == Slot::kSamples) {
      edge_hours_.AddCounts(ScrapeTarget::Of(OriginOfSeries(hourly.exporter, labels)),
                            ScraperOfSeries(labels) ^ std::hash<std::string_view>()(hourly.name),
                            points);
    }
    source.AddAs(hourly, labels, points);
  };
}

void SummaryFetch::Run(Pager& pager, const EngineSurvey& survey, PrometheusSource& source,
                       const ImportProgress& progress) {
  std::vector<const PrometheusMetric*> metrics;
  for (const PrometheusMetric& metric : PrometheusMetrics()) {
    if (survey.Has(metric) && IsInSummaries(metric)) metrics.push_back(&metric);
  }
  const Window& inner = edge_hours_.inner();
  std::vector<Window> ends{{window_.from_ms - kLeadInMs, window_.to_ms}};
  if (inner.length_ms() > 0) {
    ends = {{ends[0].from_ms, inner.from_ms}, {inner.to_ms - kLeadInMs, window_.to_ms}};
  }
  std::vector<PagedQuery> queries;
  for (const Window& end : ends) {
    for (const PrometheusMetric* metric : metrics) {
      queries.push_back(
          survey.SamplesOf(*metric, end, std::bind_front(&PrometheusSource::Add, &source)));
    }
  }
  pager.Fetch(queries, Stretch(progress, 0, 0.05));
  if (inner.length_ms() == 0) return;

  queries.clear();
  PrometheusSource::Labelling labelling = source.labelling();
  labelling.cpu_counters.are_alone =
      !survey.Has(*FindPrometheusMetric(Info(Metric::kMemory).series.name));
  for (const PrometheusMetric* metric : metrics) {
    for (const Reduction& reduction : ReductionsOf(*metric, labelling.cpu_counters)) {
      // The hours around the inner ones give counters their start, and show which series go on.
      PagedQuery query = survey.SamplesOf(*metric, {inner.from_ms - kHourMs, inner.to_ms + kHourMs},
                                          VisitorOf(*metric, reduction, source));
      query.step_ms = reduction.slot == Slot::kFirstCpuDraw ? CpuDrawStepMs(window_) : kHourMs;
      query.expression = [&survey, metric, promql = reduction.promql,
                          filter = ContainerFilter(*metric, labelling)](const std::string& page) {
        return ReplaceAll(promql, "SERIES", survey.Selector(*metric, filter + page));
      };
      queries.push_back(std::move(query));
    }
  }
  pager.Fetch(queries, Stretch(progress, 0.05, 0.85));
  edge_hours_.FindGaps();
  FetchEdgeHours(edge_hours_, metrics, pager, survey, source, Stretch(progress, 0.85, 1));
}

}  // namespace headroom
