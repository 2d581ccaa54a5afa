#include "recorder/collect/kill_counters.h"

#include <algorithm>

#include "schema/model/oom_event.h"

namespace headroom {
namespace {

// The kernel charges in batches, so a peak can stop a little short of the limit that it hit.
constexpr double kFullEnough = 0.95;

std::string_view HolderOfLimit(const Limit& limit) {
  if (limit.state == LimitState::kUnknown) return "";
  if (limit.state == LimitState::kUnlimited) return "host";
  return limit.state == LimitState::kSet ? "own" : "parent";
}

// The kubelet gives a one-container pod its container's limit, and the pod's then fills first.
std::string_view HolderOfAncestorsLimit(Count ancestors_bytes, const Limit& limit) {
  return limit.own && limit.own == std::optional<double>(ancestors_bytes) ? "own" : "parent";
}

}  // namespace

double Fullness(Count peak_bytes, std::optional<double> limit_bytes) {
  return peak_bytes && limit_bytes > 0 ? static_cast<double>(*peak_bytes) / limit_bytes.value_or(1)
                                       : 0;
}

std::vector<KillCounters::Ancestor*> KillCounters::AncestorsOf(std::string_view folder) {
  std::vector<Ancestor*> nearest_first;
  for (folder = ParentOf(folder); !folder.empty(); folder = ParentOf(folder)) {
    const auto found = ancestors_.find(folder);
    if (found != ancestors_.end()) nearest_first.push_back(&found->second);
  }
  return nearest_first;
}

void KillCounters::ReadAncestor(const std::string& folder, Ancestor& ancestor) {
  const CgroupPlace place{&mounts_.hierarchies().front(), folder};
  Count kills;
  Count group_kills;
  PickCounts(ReadCgroupFile(ancestor.events, place, "memory.events", budget_),
             {{"oom_kill", &kills}, {"oom_group_kill", &group_kills}});
  const Count gained = ancestor.kill_counter.GainSinceKnown(kills);
  ancestor.knows_gain = gained.has_value();
  ancestor.balance.Gain(gained.value_or(0));
  ancestor.earlier_group_kills = std::exchange(
      ancestor.group_kills, ancestor.group_kill_counter.GainSinceKnown(group_kills).value_or(0));
  const Count ooms = PickCount(
      ReadCgroupFile(ancestor.local_events, place, "memory.events.local", budget_), "oom");
  ++ancestor.ticks_since_its_limit_hit;
  if (ancestor.oom_counter.GainSinceKnown(ooms) > 0) {
    ancestor.ticks_since_its_limit_hit = 0;
    ancestor.limit_bytes = ParseCount(place.hierarchy->root.Read(ChildOf(folder, "memory.max")));
  }
}

void KillCounters::Follow(const CgroupSeries& series) {
  const CgroupPlace place = mounts_.PlaceOf(Controller::kMemory, series.cgroup().paths);
  const bool is_v2 = place.is_v2() && !mounts_.IndexOf(Controller::kMemory);
  const std::string& own = followed_[series.cgroup().serial] = is_v2 ? place.folder : "";
  for (std::string_view folder = ParentOf(own); !folder.empty(); folder = ParentOf(folder)) {
    const auto [entry, is_new] = ancestors_.try_emplace(std::string(folder));
    if (is_new) ReadAncestor(entry->first, entry->second);
    ++entry->second.containers;
  }
}

void KillCounters::Release(const CgroupSeries& series) {
  for (Ancestor* ancestor : AncestorsOf(followed_.extract(series.cgroup().serial).mapped())) {
    --ancestor->containers;
  }
}

void KillCounters::StartTick(Count host_kills) {
  host_.Gain(host_kills.value_or(0));
  for (auto& [folder, ancestor] : ancestors_) ReadAncestor(folder, ancestor);
}

void KillCounters::Explain(std::string_view folder, int64_t kills) {
  host_.Explain(kills);
  for (Ancestor* ancestor : AncestorsOf(folder)) ancestor->balance.Explain(kills);
}

std::string_view KillCounters::HolderAbove(std::string_view folder, const Limit& limit) {
  for (const Ancestor* ancestor : AncestorsOf(folder)) {
    if (ancestor->ticks_since_its_limit_hit > 1) continue;
    return HolderOfAncestorsLimit(ancestor->limit_bytes, limit);
  }
  return "";
}

// v1 does not count whose limit was hit, but a limit that was never reached cannot be the one.
std::string_view KillCounters::GuessHolderOnV1(const CgroupSeries& series) const {
  const Limit& limit = series.profile().kernel_limits().memory_bytes;
  if (Fullness(series.use().peak_bytes, limit.own) >= kFullEnough) return "own";
  const CgroupPlace place = mounts_.PlaceOf(Controller::kMemory, series.cgroup().paths);
  if (place.hierarchy == nullptr || !series.use().peak_bytes) return HolderOfLimit(limit);
  for (std::string_view above = ParentOf(place.folder); !above.empty(); above = ParentOf(above)) {
    const Directory parent = place.hierarchy->root.Below(above);
    const Count peak_bytes = ParseCount(parent.Read("memory.max_usage_in_bytes"));
    const Count limit_bytes = ParseCount(parent.Read("memory.limit_in_bytes"));
    if (Fullness(peak_bytes, limit_bytes) >= kFullEnough) {
      return HolderOfAncestorsLimit(limit_bytes, limit);
    }
  }
  return limit.state == LimitState::kInherited ? "parent" : "host";
}

void KillCounters::Observe(LiveRun& run, int64_t gained, std::vector<Event>& events) {
  KillHistory& history = run.kills;
  history.own_counter.Gain(gained);
  const int64_t counted = history.own_counter.unexplained();
  history.own_counter.Explain(counted);
  history.own_counter.Age();
  if (counted == 0) return;
  const CgroupSeries& series = run.series;
  const std::string& folder = followed_.at(series.cgroup().serial);
  Explain(folder, counted);
  // The counter goes on rising while the kernel kills the rest of a group.
  if (history.latest && history.latest->took_group) return;

  const Limit& limit = series.profile().kernel_limits().memory_bytes;
  std::string_view holder = "own";
  if (!series.limit_ooms_gained()) {
    holder = GuessHolderOnV1(series);
  } else if (series.limit_ooms_gained() == 0) {
    holder = HolderAbove(folder, limit);
    if (holder.empty()) holder = limit.state == LimitState::kInherited ? "parent" : "host";
  }
  const bool took_group = KillsWholeGroup(mounts_, series.cgroup().paths);
  const int64_t kills = took_group ? 1 : counted;
  history.Note({.took_group = took_group, .is_fatal = took_group}, kills);
  events.push_back(OomEvent(series.profile().identity()->container_id,
                            {kills, holder, limit.in_effect, false, "own_counter"}));
}

void KillCounters::Guess(Ancestor* witness, std::vector<EndedRun*> suspects,
                         std::vector<Event>& events) {
  const KillBalance& balance = witness != nullptr ? witness->balance : host_;
  // A group kill that has its event already accounts for whatever is left.
  for (const EndedRun* suspect : suspects) {
    const std::optional<KillHistory::Kill>& kill = suspect->kills.latest;
    if (kill && kill->took_group && !kill->unix_ms) Explain(suspect->folder, balance.unexplained());
  }
  std::erase_if(suspects, [](const EndedRun* suspect) {
    return suspect->kills.latest && suspect->kills.latest->is_fatal;
  });
  std::ranges::stable_sort(suspects, std::greater{}, &EndedRun::fullness);
  const int64_t group_kills =
      witness != nullptr ? witness->group_kills + witness->earlier_group_kills : 0;
  const int64_t deaths = std::min(
      {std::ssize(suspects), balance.unexplained(), group_kills > 0 ? group_kills : INT64_MAX});
  for (int64_t index = 0; index < deaths; ++index) {
    EndedRun& suspect = *suspects[index];
    const bool takes_the_rest = index + 1 == deaths && (suspects.size() == 1 || group_kills > 0);
    Explain(suspect.folder, takes_the_rest ? balance.unexplained() : 1);
    suspect.is_guessed_killed = true;
    // Readers take a sample's kills as certain, so a guess among several suspects is left out.
    if (suspects.size() == 1) ++suspect.kills.uncounted;
    const Limit& limit = suspect.profile.kernel_limits().memory_bytes;
    const std::string_view above = HolderAbove(suspect.folder, limit);
    // Of a run that was never read, it is unknown whether the ancestor's limit equals its own.
    const bool knows_holder = !above.empty() && limit.state != LimitState::kUnknown;
    events.push_back(OomEvent(suspect.profile.identity()->container_id,
                              {1, knows_holder ? above : HolderOfLimit(limit), limit.in_effect,
                               true, witness != nullptr ? "parent_counter" : "host_counter"}));
    events.back().detail.push_back({"suspects", static_cast<double>(suspects.size())});
  }
}

void KillCounters::FinishTick(EndedRuns& ended, std::vector<Event>& events) {
  // Paths in reverse order put each ancestor before those above it, and the host last.
  std::map<std::string_view, std::vector<EndedRun*>, std::greater<>> by_witness;
  for (EndedRun& run : ended) {
    using enum EndedRun::Origin;
    if (run.origin == kResumed || run.origin == kSuperseded) continue;
    if (run.profile.identity()->is_pause()) continue;
    std::string_view folder = ParentOf(run.folder);
    for (; !folder.empty(); folder = ParentOf(folder)) {
      const auto found = ancestors_.find(folder);
      if (found != ancestors_.end() && found->second.knows_gain) break;
    }
    by_witness[folder].push_back(&run);
  }
  for (const auto& [folder, suspects] : by_witness) {
    Guess(folder.empty() ? nullptr : &ancestors_.find(folder)->second, suspects, events);
  }
  if (const int64_t kills = host_.Age(); kills > 0) {
    events.push_back(OomEvent("", {.kills = kills, .evidence = "host_counter"}));
  }
  for (auto& [folder, ancestor] : ancestors_) ancestor.balance.Age();
  std::erase_if(ancestors_, [](const auto& entry) { return entry.second.containers == 0; });
}

}  // namespace headroom
