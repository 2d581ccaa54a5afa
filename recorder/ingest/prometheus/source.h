#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "recorder/ingest/prometheus/reductions.h"
#include "recorder/ingest/prometheus/runs.h"

namespace headroom {

// Turns series, which may come in any order and in pieces, into the rows of containers and nodes.
class PrometheusSource {
 public:
  // How the series so far are labelled, which tells what else to ask their engine.
  struct Labelling {
    std::map<Exporter, std::set<std::string>> target_labels;
    bool has_containers = false;
    bool needs_unlabelled = false;  // Some use is in series without the label `container`.
    CpuCounters cpu_counters;
  };

  explicit PrometheusSource(Staging& staging)
      : staging_(staging),
        queue_(staging.scratch_folder()),
        machines_(queue_, staging),
        runs_(queue_, pod_states_, machines_, staging) {}

  // The label __name__ tells the metric.
  void Add(const Labels& labels, PrometheusPoints points);
  // The metric must outlive this source.
  void AddAs(const PrometheusMetric& metric, const Labels& labels, PrometheusPoints points);
  // For a series whose points go elsewhere.
  void NoteTarget(Exporter exporter, const SeriesOrigin& origin);
  [[nodiscard]] Labelling labelling() const;
  [[nodiscard]] bool has_use() const { return has_use_; }

  // Adds what the user should know to the staging's notes. Throws Error if no series had any use.
  void Stage(const StageRules& rules, const ImportProgress& progress);

 private:
  PrometheusPoints Usable(const PrometheusMetric& metric, PrometheusPoints points);
  void NoteLabelling(const PrometheusMetric& metric, const Labels& labels,
                     const SeriesOrigin& origin);
  [[nodiscard]] std::string WhatIsMissing() const;
  void AddNotes();

  Staging& staging_;
  PointQueue queue_;
  PodStates pod_states_;
  MachineSet machines_;
  RunSet runs_;
  Labelling labelling_;
  std::vector<PrometheusPoint> usable_;
  std::unordered_set<size_t> cgroups_left_out_;
  std::set<std::string> unknown_metrics_;
  int64_t nameless_series_ = 0;
  int64_t impossible_points_ = 0;
  bool has_use_ = false;
};

}  // namespace headroom
