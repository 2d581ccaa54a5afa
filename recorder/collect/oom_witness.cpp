#include "recorder/collect/oom_witness.h"

#include <algorithm>

namespace headroom {
namespace {

// The kernel charges in batches, so a peak can stop a little short of the limit that it hit.
constexpr double kFullEnough = 0.95;

double Fullness(Count peak_bytes, std::optional<double> limit_bytes) {
  return peak_bytes && limit_bytes > 0 ? static_cast<double>(*peak_bytes) / limit_bytes.value_or(1)
                                       : 0;
}

std::string HolderOfLimit(const Limit& limit) {
  if (limit.state == LimitState::kUnknown) return "";
  if (limit.state == LimitState::kUnlimited) return "host";
  return limit.state == LimitState::kSet ? "own" : "parent";
}

}  // namespace

Event OomEvent(const std::string& container_id, int64_t kills, const std::string& limit,
               bool inferred, const std::string& evidence, const Limits& limits) {
  return {"oom_kill",
          container_id,
          {{"kills", static_cast<double>(kills)},
           {"limit", ToScalar(limit)},
           {"memory_limit_bytes", ToScalar(limits.memory_bytes.in_effect)},
           {"inferred", inferred},
           {"evidence", evidence}}};
}

void OomWitness::Balance::Explain(int64_t kills) {
  const int64_t of_earlier = std::clamp<int64_t>(earlier, 0, kills);
  earlier -= of_earlier;
  recent -= kills - of_earlier;
}

int64_t OomWitness::Balance::Age() {
  const int64_t lost = std::max<int64_t>(0, earlier);
  // A negative one is a kill that a container showed before this counter did.
  earlier = recent + (earlier < 0 ? std::max(earlier, -std::max<int64_t>(0, recent)) : 0);
  recent = 0;
  return lost;
}

std::string OomWitness::V2MemoryFolder(const CgroupSeries& series) const {
  const CgroupPlace place = mounts_.PlaceOf(Controller::kMemory, series.cgroup().paths);
  return place.is_v2() && !mounts_.IndexOf(Controller::kMemory) ? std::string(place.folder) : "";
}

std::vector<OomWitness::Ancestor*> OomWitness::AncestorsOf(std::string_view folder) {
  std::vector<Ancestor*> nearest_first;
  for (folder = ParentOf(folder); !folder.empty(); folder = ParentOf(folder)) {
    const auto [entry, is_new] = ancestors_.try_emplace(std::string(folder));
    if (is_new) ReadAncestor(entry->first, entry->second);
    nearest_first.push_back(&entry->second);
  }
  return nearest_first;
}

void OomWitness::ReadAncestor(const std::string& folder, Ancestor& ancestor) {
  const CgroupPlace place{&mounts_.hierarchies().front(), folder};
  const Count kills =
      PickCount(ReadCgroupFile(ancestor.events, place, "memory.events", budget_), "oom_kill");
  const Count ooms = PickCount(
      ReadCgroupFile(ancestor.local_events, place, "memory.events.local", budget_), "oom");
  ancestor.readable = kills.has_value();
  ancestor.unexplained.recent += ancestor.kill_counter.GainSinceKnown(kills).value_or(0);
  ++ancestor.ticks_since_its_limit_hit;
  if (ancestor.oom_counter.GainSinceKnown(ooms) > 0) ancestor.ticks_since_its_limit_hit = 0;
}

void OomWitness::Follow(const CgroupSeries& series) {
  const std::string& folder = followed_[series.cgroup().serial] = V2MemoryFolder(series);
  for (Ancestor* ancestor : AncestorsOf(folder)) ++ancestor->containers;
}

Vanished OomWitness::Release(const CgroupSeries& series) {
  const std::string folder = followed_.extract(series.cgroup().serial).mapped();
  for (Ancestor* ancestor : AncestorsOf(folder)) --ancestor->containers;
  const Profile& profile = series.profile();
  const CgroupUse& use = series.use();
  return {profile.identity(), profile.limits(), folder,
          Fullness(use.peak_bytes ? use.peak_bytes : use.usage_bytes,
                   profile.kernel_limits().memory_bytes.in_effect)};
}

void OomWitness::StartTick(Count host_kills) {
  host_.recent += host_kills.value_or(0);
  for (auto& [folder, ancestor] : ancestors_) ReadAncestor(folder, ancestor);
}

bool OomWitness::AncestorHitItsLimit(std::string_view folder) {
  return std::ranges::any_of(AncestorsOf(folder), [](const Ancestor* ancestor) {
    return ancestor->ticks_since_its_limit_hit <= 1;
  });
}

// v1 does not count whose limit was hit, but a limit that was never reached cannot be the one.
std::string OomWitness::GuessLimitOnV1(const CgroupSeries& series) const {
  const Limit& limit = series.profile().kernel_limits().memory_bytes;
  if (Fullness(series.use().peak_bytes, limit.own) >= kFullEnough) return "own";
  const CgroupPlace place = mounts_.PlaceOf(Controller::kMemory, series.cgroup().paths);
  if (place.hierarchy == nullptr || !series.use().peak_bytes) return HolderOfLimit(limit);
  for (std::string_view above = ParentOf(place.folder); !above.empty(); above = ParentOf(above)) {
    const Directory parent = place.hierarchy->root.Below(above);
    const Count peak_bytes = ParseCount(parent.Read("memory.max_usage_in_bytes"));
    if (Fullness(peak_bytes, ParseCount(parent.Read("memory.limit_in_bytes"))) >= kFullEnough) {
      return "parent";
    }
  }
  return limit.state == LimitState::kInherited ? "parent" : "host";
}

void OomWitness::Observe(const CgroupSeries& series, const Sample& sample,
                         std::vector<Event>& events) {
  const auto kills = static_cast<int64_t>(sample.amounts.Get(Metric::kOomKills).value_or(0));
  if (kills == 0) return;
  const std::string& folder = followed_.at(series.cgroup().serial);
  const Limits& limits = series.profile().kernel_limits();
  std::string limit = "host";
  if (!series.limit_ooms_gained()) {
    limit = GuessLimitOnV1(series);
  } else if (series.limit_ooms_gained() > 0) {
    limit = "own";
  } else if (AncestorHitItsLimit(folder) || limits.memory_bytes.state == LimitState::kInherited) {
    limit = "parent";
  }
  host_.Explain(kills);
  for (Ancestor* ancestor : AncestorsOf(folder)) ancestor->unexplained.Explain(kills);
  events.push_back(OomEvent(series.profile().identity()->container_id, kills, limit, false,
                            "own_counter", limits));
}

void OomWitness::Infer(Vanished& suspect, size_t suspects, std::vector<Event>& events) {
  const std::vector<Ancestor*> ancestors = AncestorsOf(suspect.memory_folder);
  const auto survivor = std::ranges::find_if(ancestors, &Ancestor::readable);
  const bool by_parent = survivor != ancestors.end();
  const int64_t unexplained = by_parent ? (*survivor)->unexplained.total() : host_.total();
  if (unexplained <= 0) return;
  suspect.inferred_kills = suspects == 1 ? unexplained : 1;
  host_.Explain(suspect.inferred_kills);
  for (Ancestor* ancestor : ancestors) ancestor->unexplained.Explain(suspect.inferred_kills);
  events.push_back(OomEvent(suspect.identity->container_id, suspect.inferred_kills,
                            AncestorHitItsLimit(suspect.memory_folder)
                                ? "parent"
                                : HolderOfLimit(suspect.limits->memory_bytes),
                            true, by_parent ? "parent_counter" : "host_counter", *suspect.limits));
  events.back().detail.push_back({"suspects", static_cast<double>(suspects)});
}

void OomWitness::FinishTick(std::vector<Vanished>& vanished, std::vector<Event>& events) {
  std::ranges::stable_sort(vanished, std::greater{}, &Vanished::fullness);
  for (Vanished& suspect : vanished) Infer(suspect, vanished.size(), events);
  if (const int64_t kills = host_.Age(); kills > 0) {
    events.push_back(OomEvent("", kills, "", false, "host_counter", {}));
  }
  for (auto& [folder, ancestor] : ancestors_) ancestor.unexplained.Age();
  std::erase_if(ancestors_, [](const auto& entry) { return entry.second.containers == 0; });
}

}  // namespace headroom
