// Which cgroups there are, and which of them count. runs_rows.cpp has their rows, and
// runs_deaths.cpp their ends.

#include "recorder/ingest/prometheus/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "recorder/ingest/prometheus/own_series.h"

namespace headroom {
namespace {

// A run's container_id is the hash of this, so it must stay as it is.
std::string IdKeyOf(const SeriesOrigin& origin) {
  const std::string key = fmt::format(
      "{}\n{}\n{}", origin.pod.empty() ? origin.host : origin.name_space + "/" + origin.pod,
      origin.container, origin.run);
  if (origin.run.empty()) return fmt::format("{}\n{}\n{}", key, origin.cluster, origin.node);
  return origin.cluster.empty() ? key : key + "\n" + origin.cluster;
}

}  // namespace

bool RunSet::Add(const PrometheusMetric& metric, const Labels& labels, const SeriesOrigin& origin,
                 PrometheusPoints points) {
  using enum PrometheusMetric::Role;
  if (origin.part == "lo") return true;
  if (IsOwnSeries(labels)) {
    // Each of its samples repeats all limits, so one that is absent has been lifted.
    Cgroup& cgroup = EnterCgroup(labels, origin, points);
    queue_.Add(metric.is_hourly ? cgroup.hours : cgroup.samples, metric, origin, 0, points);
    return true;
  }
  if (!origin.pod.empty() && metric.role == kNetwork) {
    queue_.Add(pods_[origin.PodKey()].traffic, metric, origin, ScraperOfSeries(labels), points);
    return true;
  }
  if (!origin.pod.empty()) {
    (origin.container.empty() ? hosts_with_pods_ : hosts_with_containers_).insert(origin.HostKey());
  }
  // With cri-dockerd, cAdvisor knows only the pods.
  if (origin.container.empty() &&
      (!origin.is_pod_cgroup || hosts_with_containers_.contains(origin.HostKey()))) {
    return false;
  }
  // cAdvisor's is 0 for no limit.
  if (metric.slot == Slot::kPidsLimit) return true;
  Cgroup& cgroup = EnterCgroup(labels, origin, points);
  if (metric.role == kSpec) {
    cgroup.specs[metric.slot].Add(points);
  } else {
    queue_.Add(metric.is_hourly ? cgroup.hours : cgroup.samples, metric, origin,
               ScraperOfSeries(labels), points);
  }
  return true;
}

RunSet::Cgroup& RunSet::EnterCgroup(const Labels& labels, const SeriesOrigin& origin,
                                    PrometheusPoints points) {
  using Kind = SeriesMeter::Kind;
  const bool is_own = IsOwnSeries(labels);
  const std::string id_key = is_own ? labels.at("container_id") : IdKeyOf(origin);
  const auto [entry, is_new] = cgroups_.try_emplace(id_key);
  Cgroup& cgroup = entry->second;
  if (is_new) {
    cgroup.id_key = entry->first;
    cgroup.origin = origin;
    cgroup.target = ScrapeTarget::Of(origin);
    cgroup.is_own = is_own;
    cgroup.is_reused = !is_own && origin.IsReusedByRestarts();
    const Kind scraped = cgroup.is_reused ? Kind::kReused : Kind::kScraped;
    cgroup.samples.meter = SeriesMeter(is_own ? Kind::kOwn : scraped);
    cgroup.place = &places_[is_own ? id_key : origin.PlaceKey()];
    cgroup.place->cgroups.push_back(&cgroup);
    if (!is_own && !origin.pod.empty()) cgroup.place->pod = &pods_[origin.PodKey()];
  }
  if (cgroup.origin.node.empty()) cgroup.origin.node = origin.node;
  // A run may have been named only later, and a series without an id outlives its images.
  if (points.back().unix_ms > cgroup.named_ms) {
    cgroup.named_ms = points.back().unix_ms;
    cgroup.identity = is_own ? IdentityOfOwnSeries(labels) : IdentityOfSeries(labels, origin);
  }
  return cgroup;
}

int64_t RunSet::CountHostsWithoutContainers() const {
  return std::ranges::count_if(hosts_with_pods_, [&](const std::string& host) {
    return !hosts_with_containers_.contains(host);
  });
}

void RunSet::DropRepeats(Place& place) {
  std::erase_if(place.cgroups, [&](const Cgroup* each) {
    return each->samples.meter.times() == kNoTimes ||
           (each->origin.is_pod_cgroup && !each->is_own &&
            hosts_with_containers_.contains(each->origin.HostKey()));
  });
  // CRI-O's containers have a second level, and so do those that run systemd.
  std::ranges::sort(place.cgroups, {}, [](const Cgroup* each) { return each->origin.run + "/"; });
  std::string outer;
  repeated_cgroups_ += std::ssize(place.cgroups);
  std::erase_if(place.cgroups, [&](const Cgroup* each) {
    if (outer.size() > 1 && each->origin.run.starts_with(outer)) return true;
    outer = each->origin.run + "/";
    return false;
  });
  repeated_cgroups_ -= std::ssize(place.cgroups);
  // The kubelet's /metrics/resource has the same figures again, with fewer labels.
  const auto vagueness = [](const Cgroup* each) {
    return each->origin.run.empty() ? 1 + static_cast<int>(each->origin.node.empty()) : 0;
  };
  for (Cgroup* cgroup : place.cgroups) {
    if (vagueness(cgroup) == 0) continue;
    for (const Cgroup* other : place.cgroups) {
      if (vagueness(other) >= vagueness(cgroup)) continue;
      const Window& times = other->samples.meter.times();
      cgroup->described_elsewhere.push_back(
          {times.from_ms - kLookbackMs, times.to_ms + kLookbackMs});
    }
    cgroup->described_elsewhere = Union(std::move(cgroup->described_elsewhere));
    repeated_cgroups_ +=
        Overlaps(cgroup->described_elsewhere, cgroup->samples.meter.times()) ? 1 : 0;
  }
  std::ranges::sort(place.cgroups, {},
                    [](const Cgroup* each) { return each->samples.meter.times(); });
  int64_t next_start_ms = kAllTime.to_ms;
  for (Cgroup* cgroup : std::views::reverse(place.cgroups)) {
    const Window& times = cgroup->samples.meter.times();
    if (next_start_ms > times.from_ms) cgroup->successor_ms = next_start_ms;
    if (cgroup->described_elsewhere.empty()) next_start_ms = times.from_ms;
    place.times = {std::min(place.times.from_ms, times.from_ms),
                   std::max(place.times.to_ms, times.to_ms)};
  }
}

std::string RunSet::NodeOf(const SeriesOrigin& origin, const PodMatch& match,
                           const StageRules& rules) const {
  for (const std::string& node :
       {origin.node, match.Node(), machines_.NodeOfHost(origin.cluster, origin.host)}) {
    if (!node.empty()) return node;
  }
  return rules.default_node;
}

void RunSet::Prepare(const StageRules& rules) {
  for (auto& [key, place] : places_) {
    DropRepeats(place);
    earliest_ms_ = std::min(earliest_ms_, place.times.from_ms);
    present_ms_ = std::max(present_ms_, place.times.to_ms);
    for (Cgroup* cgroup : place.cgroups) {
      const int64_t first_ms = cgroup->samples.meter.times().from_ms;
      if (place.pod != nullptr) {
        place.pod->places[cgroup->origin.container] = &place;
        cgroup->pod_match = pod_states_.Match(cgroup->origin, first_ms);
      }
      cgroup->node = NodeOf(cgroup->origin, cgroup->pod_match, rules);
      machines_.Mention(cgroup->origin.cluster, cgroup->node);
      if (const auto starts = cgroup->specs.find(Slot::kStartedMs); starts != cgroup->specs.end()) {
        cgroup->samples.meter.SetBirth(std::llround(starts->second.points().front().value));
      }
      cgroup->samples.after_points = [=, this, &rules](int64_t unix_ms) {
        TakeSample(*cgroup, unix_ms, rules);
      };
      cgroup->hours.after_points = [=, this, &rules](int64_t unix_ms) {
        TakeHour(*cgroup, unix_ms, rules);
      };
    }
  }
}

Identity RunSet::WithPodFacts(Identity identity, const SeriesOrigin& origin, const PodMatch& match,
                              const std::string& node, int64_t since_ms) const {
  PodOwner owner = match.Owner();
  if (owner.name.empty()) owner.name = GuessPodOwner(origin.pod, node);
  identity.workload =
      fmt::format("{}/{}/{}", origin.name_space, owner.name, identity.labels.at("container"));
  // Reports then take a missing request for none, which only kube-state-metrics can vouch for.
  if (match.is_known()) identity.runtime = "kubernetes";
  for (const auto& [key, value] :
       Labels{{"owner_kind", owner.kind},
              {"container_kind", match.IsInitContainer() ? "init" : ""},
              {"autoscaled", pod_states_.AutoscaledResources(origin, owner.name, since_ms)}}) {
    if (!value.empty()) identity.labels[key] = value;
  }
  return identity;
}

}  // namespace headroom
