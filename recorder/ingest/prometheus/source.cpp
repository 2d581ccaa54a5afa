#include "recorder/ingest/prometheus/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr double kNoLimitFrom = 0x1p62;
constexpr size_t kUnknownMetricsNamed = 3;

bool IsUse(const PrometheusMetric& metric) {
  return metric.slot < Slot::kIntervalMs && metric.role != PrometheusMetric::Role::kNetwork;
}

}  // namespace

void PrometheusSource::Add(const Labels& labels, PrometheusPoints points) {
  const auto name = labels.find("__name__");
  if (name == labels.end()) {
    ++nameless_series_;
  } else if (const PrometheusMetric* metric = FindPrometheusMetric(name->second)) {
    if (metric->Selects(labels)) AddAs(*metric, labels, points);
  } else if (unknown_metrics_.size() <= kUnknownMetricsNamed) {
    unknown_metrics_.insert(Shorten(Printable(name->second), 80));
  }
}

PrometheusPoints PrometheusSource::Usable(const PrometheusMetric& metric, PrometheusPoints points) {
  const bool is_start = metric.slot == Slot::kStartedMs;
  usable_.clear();
  for (auto [unix_ms, value] : points) {
    if (value >= kNoLimitFrom && metric.role == PrometheusMetric::Role::kSpec) value = 0;
    if (is_start) value *= kSecondMs;
    if (value >= 0 && value < (is_start ? kLatestImportedMs : kNoLimitFrom)) {
      usable_.push_back({unix_ms, value});
    }
  }
  impossible_points_ += std::ssize(points) - std::ssize(usable_);
  if (!std::ranges::is_sorted(usable_, {}, &PrometheusPoint::unix_ms)) {
    std::ranges::stable_sort(usable_, {}, &PrometheusPoint::unix_ms);
  }
  return usable_;
}

void PrometheusSource::AddAs(const PrometheusMetric& metric, const Labels& labels,
                             PrometheusPoints points) {
  points = Usable(metric, points);
  if (points.empty()) return;
  const SeriesOrigin origin = OriginOfSeries(metric.exporter, labels);
  if (metric.exporter == Exporter::kPodState) {
    pod_states_.Add(metric, labels, origin, points);
  } else if (metric.exporter != Exporter::kCadvisor) {
    machines_.Add(metric, labels, origin, points);
  } else if (!runs_.Add(metric, labels, origin, points)) {
    cgroups_left_out_.insert(std::hash<std::string>()(origin.HostKey() + origin.run));
    return;
  }
  has_use_ = has_use_ || IsUse(metric);
  NoteLabelling(metric, labels, origin);
}

void PrometheusSource::NoteTarget(Exporter exporter, const SeriesOrigin& origin) {
  if (!origin.target.empty()) labelling_.target_labels[exporter].insert(origin.target_label);
}

void PrometheusSource::NoteLabelling(const PrometheusMetric& metric, const Labels& labels,
                                     const SeriesOrigin& origin) {
  NoteTarget(metric.exporter, origin);
  if (metric.exporter != Exporter::kCadvisor || !IsUse(metric) || origin.is_pod_cgroup) return;
  labelling_.has_containers = true;
  labelling_.needs_unlabelled |= FirstLabel(labels, {"container"}) != origin.container;
  if (metric.slot != SlotFor(Metric::kCpu)) return;
  labelling_.cpu_counters.are_per_cpu |= !origin.part.empty();
  labelling_.cpu_counters.may_restart |= origin.IsReusedByRestarts();
}

PrometheusSource::Labelling PrometheusSource::labelling() const {
  Labelling labelling = labelling_;
  labelling.needs_unlabelled |= runs_.CountHostsWithoutContainers() > 0;
  labelling.cpu_counters.may_restart |= !labelling.has_containers;
  return labelling;
}

std::string PrometheusSource::WhatIsMissing() const {
  constexpr std::string_view kWanted =
      "container_cpu_usage_seconds_total or container_memory_working_set_bytes";
  if (!cgroups_left_out_.empty()) {
    return "cAdvisor's series have none of the labels container, pod and name, so they are of no "
           "container: keep those labels when scraping";
  }
  if (nameless_series_ > 0) {
    return fmt::format(
        "{} series have no metric name, as after rate() or sum(): query the plain metrics",
        nameless_series_);
  }
  if (!pod_states_.records().empty()) {
    return fmt::format(
        "there are series of kube-state-metrics, but none of cAdvisor's {}: scrape "
        "the kubelets' /metrics/cadvisor",
        kWanted);
  }
  return fmt::format(
      "no series has a container's or a machine's use: check the times and any --match, and that "
      "there is cAdvisor's {}, or node_exporter or windows_exporter",
      kWanted);
}

void PrometheusSource::AddNotes() {
  using enum PrometheusMetric::Role;
  const auto note = [&](int64_t count, std::string_view text) {
    if (count > 0) staging_.notes.push_back(fmt::format(fmt::runtime(text), count));
  };
  note(nameless_series_,
       "{} series have no metric name, as after rate() or sum(): query the plain metrics");
  if (!unknown_metrics_.empty()) {
    std::vector names(unknown_metrics_.begin(), unknown_metrics_.end());
    if (names.size() > kUnknownMetricsNamed) names.back() = "and others";
    staging_.notes.push_back("left out metrics that headroom does not use: " + Join(names, ", "));
  }
  if (staging_.containers().empty() && !pod_states_.records().empty())
    staging_.notes.push_back(WhatIsMissing());
  note(impossible_points_, "left out {} samples that are negative, infinite or not a number");
  note(std::ssize(cgroups_left_out_),
       "left out {} cgroups that are no containers, such as pods as a whole and pause containers");
  note(queue_.CountRepeatedSeries() + runs_.repeated_cgroups(),
       "{} series or cgroups repeat others, as from a second scraper, and count once");
  note(runs_.CountHostsWithoutContainers(),
       "on {} nodes cAdvisor's series lack the label container, so each pod there is one SANDBOX");
  if (runs_.has_pods() && !pod_states_.Has(kRestarts) && !pod_states_.Has(kLastEndReason)) {
    staging_.notes.emplace_back(
        "kube-state-metrics' kube_pod_container_status_* series are missing, so fatal OOM kills "
        "are "
        "unknown, and advice may be too low");
  }
  if (runs_.has_pods() && !pod_states_.Has(kResource)) {
    staging_.notes.emplace_back(
        "kube-state-metrics' kube_pod_container_resource_* series are missing, so requests are "
        "unknown");
  }
  note(runs_.unexplained_restarts(),
       "no series tells why {} restarts happened, so OOM kills among them may be unknown, and "
       "advice too low");
}

void PrometheusSource::Stage(const StageRules& rules, const ImportProgress& progress) {
  if (!has_use_) throw Error(WhatIsMissing());
  runs_.Prepare(rules);
  machines_.Prepare(rules);
  queue_.Play(progress);
  runs_.Finish(rules);
  AddNotes();
}

}  // namespace headroom
