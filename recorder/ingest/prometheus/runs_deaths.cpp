// How the runs ended, by kube-state-metrics.

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/prometheus/runs.h"

namespace headroom {

void RunSet::StageUnsampled(const SeriesOrigin& origin, const ReportedDeath& death,
                            const StageRules& rules) {
  // What kube-state-metrics does not say is as in the container's run before, or else its first.
  const SampledLife* nearest = nullptr;
  for (const SampledLife& life : places_[origin.PlaceKey()].lives) {
    if (life.last_row && (nearest == nullptr || life.last_ms <= death.unix_ms)) nearest = &life;
  }
  const PodMatch match = pod_states_.Match(origin, death.unix_ms);
  const std::string node = NodeOf(origin, match, rules);
  const std::string unique_node = nearest != nullptr && node == rules.default_node
                                      ? staging_.container(nearest->series).node
                                      : machines_.UniqueName(origin.cluster, node);
  StagedRow row{.unix_ms = death.unix_ms};
  if (nearest != nullptr) row.SetLimitSlots(nearest->last_row->limit_slots());
  match.SetResources(row);
  Identity identity =
      WithPodFacts(IdentityOfSeries({}, origin), origin, match, node, death.unix_ms);
  identity.container_id = StableHash(fmt::format("{}\n{}", origin.PlaceKey(), death.unix_ms));
  StagedContainer& container = staging_.container(staging_.Enter(identity, unique_node));
  container.ended_ms = death.unix_ms;
  container.ending = death.ending;
  container.limits_if_unsampled = std::make_shared<const Limits>(LimitsOf(row, staging_));
}

void RunSet::TakeDeaths(const std::map<std::string, PodRecord>& pods_of_name,
                        const PodRecord& record, const std::string& container,
                        const StageRules& rules) {
  SeriesOrigin origin = record.origin;
  origin.container = container;
  const DeathReports& reports = record.containers.at(container).deaths;
  const int64_t baseline_ms = pod_states_.BaselineMs(origin.cluster);
  const std::vector<ReportedDeath> deaths = reports.Deaths(baseline_ms);
  if (deaths.empty()) return;
  const auto explained = std::ranges::count_if(deaths, [](const ReportedDeath& each) {
    return each.ending.reason() != EndReason::kUnknown;
  });
  unexplained_restarts_ += std::max<int64_t>(0, reports.CountRestarts() - explained);

  // A static pod's cgroup has a uid that is no pod's, and then only the time can tell.
  SampledLives& lives = places_[origin.PlaceKey()].lives;
  const bool has_own_lives = std::ranges::count(lives, origin.pod_uid, &SampledLife::pod_uid) > 0;
  const auto is_of_pod = [&](const SampledLife& life) {
    return origin.pod_uid.empty() || life.pod_uid.empty() || life.pod_uid == origin.pod_uid ||
           (!has_own_lives && !pods_of_name.contains(life.pod_uid));
  };
  for (const ReportedDeath& death : AssignDeaths(deaths, lives, is_of_pod)) {
    // Many pods have init containers that complete between two scrapes.
    if (death.unix_ms > std::max(rules.after_ms, baseline_ms) && death.ending.is_abnormal()) {
      StageUnsampled(origin, death, rules);
    }
  }
}

void RunSet::Finish(const StageRules& rules) {
  for (const auto& [pod_key, pods_of_name] : pod_states_.records()) {
    for (const auto& [uid, record] : pods_of_name) {
      for (const auto& [name, container] : record.containers)
        TakeDeaths(pods_of_name, record, name, rules);
    }
  }
  for (auto& [key, place] : places_) {
    unexplained_restarts_ += CountUnreportedRestarts(place.lives);
    for (SampledLife& life : place.lives) life.Finish(present_ms_, staging_);
  }
}

}  // namespace headroom
