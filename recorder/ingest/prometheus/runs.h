#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/lives.h"
#include "recorder/ingest/prometheus/machines.h"
#include "recorder/ingest/prometheus/pod_states.h"
#include "schema/model/spans.h"

namespace headroom {

// Turns cAdvisor's series into the rows of runs, each counted once.
class RunSet {
 public:
  RunSet(PointQueue& queue, const PodStates& pod_states, MachineSet& machines, Staging& staging)
      : queue_(queue), pod_states_(pod_states), machines_(machines), staging_(staging) {}

  // Returns false for a series that is of no container.
  bool Add(const PrometheusMetric& metric, const Labels& labels, const SeriesOrigin& origin,
           PrometheusPoints points);
  // Between the last Add and the queue's play, and before the machines are prepared.
  void Prepare(const StageRules& rules);
  // After the play.
  void Finish(const StageRules& rules);

  [[nodiscard]] bool has_pods() const { return !pods_.empty(); }
  // Those that have only the series of their pods' own cgroups.
  [[nodiscard]] int64_t CountHostsWithoutContainers() const;
  // Of cgroups that lie within a container, or are scraped again without their id.
  [[nodiscard]] int64_t repeated_cgroups() const { return repeated_cgroups_; }
  [[nodiscard]] int64_t unexplained_restarts() const { return unexplained_restarts_; }

 private:
  struct Place;
  struct Pod {
    MeterTap traffic{SeriesMeter(SeriesMeter::Kind::kScraped)};
    std::map<std::string, const Place*> places;  // By container.
  };
  // The series of one cgroup. If its restarts keep their labels, it has several lives.
  struct Cgroup {
    std::string_view id_key;  // Its key in `cgroups_`.
    Identity identity;
    SeriesOrigin origin;
    ScrapeTarget target;
    Place* place = nullptr;
    bool is_own = false;     // Its series are headroom's.
    bool is_reused = false;  // A restart continues its series.
    MeterTap samples{SeriesMeter(SeriesMeter::Kind::kScraped)};
    MeterTap hours{SeriesMeter(SeriesMeter::Kind::kHourly)};
    std::map<Slot, FactHistory> specs;
    int64_t named_ms = -1;

    PodMatch pod_match;
    std::string node;
    Spans described_elsewhere;
    int64_t successor_ms = kAllTime.to_ms;
    SampledLife* life = nullptr;
    MachineSet::Loads* loads = nullptr;
    std::unique_ptr<LimitSlots> own_limits;
    bool had_memory = false;
    double cpu_carried_s = 0;
  };
  // See SeriesOrigin::PlaceKey.
  struct Place {
    Pod* pod = nullptr;
    Window times = kNoTimes;
    std::vector<Cgroup*> cgroups;
    SampledLives lives;
  };

  Cgroup& EnterCgroup(const Labels& labels, const SeriesOrigin& origin, PrometheusPoints points);
  void DropRepeats(Place& place);
  [[nodiscard]] std::string NodeOf(const SeriesOrigin& origin, const PodMatch& match,
                                   const StageRules& rules) const;
  [[nodiscard]] Identity WithPodFacts(Identity identity, const SeriesOrigin& origin,
                                      const PodMatch& match, const std::string& node,
                                      int64_t since_ms) const;
  void StartLife(Cgroup& cgroup, int64_t unix_ms, const StageRules& rules);
  void TakeSample(Cgroup& cgroup, int64_t unix_ms, const StageRules& rules);
  void TakeHour(Cgroup& cgroup, int64_t unix_ms, const StageRules& rules);
  static void SetLimitsAndRequests(Cgroup& cgroup, StagedRow& row);
  static void SetTraffic(const Cgroup& cgroup, StagedRow& row);
  void StageRow(Cgroup& cgroup, const StagedRow& row);
  void TakeDeaths(const std::map<std::string, PodRecord>& pods_of_name, const PodRecord& record,
                  const std::string& container, const StageRules& rules);
  void StageUnsampled(const SeriesOrigin& origin, const ReportedDeath& death,
                      const StageRules& rules);

  PointQueue& queue_;
  const PodStates& pod_states_;
  MachineSet& machines_;
  Staging& staging_;
  std::map<std::string, Pod> pods_;
  std::map<std::string, Place> places_;
  std::map<std::string, Cgroup> cgroups_;
  std::set<std::string> hosts_with_containers_;
  std::set<std::string> hosts_with_pods_;
  int64_t earliest_ms_ = kAllTime.to_ms;
  int64_t present_ms_ = 0;
  int64_t repeated_cgroups_ = 0;
  int64_t unexplained_restarts_ = 0;
};

}  // namespace headroom
