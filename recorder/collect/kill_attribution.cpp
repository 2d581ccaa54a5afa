#include "recorder/collect/kill_attribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "schema/model/oom_event.h"

namespace headroom {
namespace {

bool IsWithin(std::string_view path, std::string_view folder) {
  return path == folder || IsBeneath(path, folder);
}

// Whether the kernel's table lists all the tasks of the container at `folder`.
bool ListsAllOf(const LoggedKill& kill, const std::string& folder) {
  return !kill.largest_tasks.empty() && kill.largest_tasks.size() < kMostTasksKept &&
         IsWithin(folder, kill.limit_cgroup.value_or(""));
}

KillHistory::Kill HistoryEntry(const LoggedKill& kill, const std::string& folder,
                               const Profile& profile) {
  const bool took_group = kill.group && IsWithin(folder, *kill.group);
  const bool took_only_task = ListsAllOf(kill, folder) && kill.largest_tasks.size() == 1;
  return {kill.unix_ms, took_group,
          took_group || took_only_task || kill.victim.pid == profile.identity()->pid,
          kill.is_backlog};
}

// The first process of a run that was sampled would be in the table of a kill in that run.
bool RulesOut(const LoggedKill& kill, const EndedRun& run) {
  const std::optional<int64_t> pid = run.profile.identity()->pid;
  return pid && ListsAllOf(kill, run.folder) &&
         std::ranges::find(kill.largest_tasks, *pid, &OomProcess::pid) == kill.largest_tasks.end();
}

void AddProcesses(const LoggedKill& kill, Event& event) {
  event.victim = kill.victim;
  event.tasks = kill.largest_tasks;
  event.detail.push_back({"processes", static_cast<double>(kill.processes)});
}

Scalar DetailOf(const Event& event, std::string_view name) {
  const auto found = std::ranges::find(event.detail, name, &Field::name);
  return found == event.detail.end() ? Scalar() : found->value;
}

}  // namespace

void KillAttribution::Attribute(const Tick& tick, const LiveRuns& live, EndedRuns& ended,
                                std::vector<Event>& events) {
  std::vector<LoggedKill> kills = std::exchange(held_, {});
  std::ranges::move(log_.Take(tick), std::back_inserter(kills));
  if (kills.empty()) return;
  Sites sites;
  std::map<int64_t, std::string> folder_by_pid;
  const auto site_of = [&](const std::string& folder, const Profile& profile) -> Site& {
    if (const std::optional<int64_t> pid = profile.identity()->pid) folder_by_pid[*pid] = folder;
    return sites[folder];
  };
  for (EndedRun& run : ended) site_of(run.folder, run.profile).ended.push_back(&run);
  for (const auto& [serial, run] : live) {
    site_of(run->series.MemoryFolder(), run->series.profile()).live = run.get();
  }
  for (LoggedKill& kill : kills) {
    const auto led_by_victim = folder_by_pid.find(kill.victim.pid);
    // In the backlog, the pid may have passed to another process since.
    if (!kill.cgroup && !kill.is_backlog && led_by_victim != folder_by_pid.end()) {
      kill.cgroup = led_by_victim->second;
    }
    if (kill.cgroup && !kill.is_backlog) CreditCounters(kill, sites);
    if (kill.is_sequel) continue;
    const std::string folder = kill.cgroup ? ContainerFolder(*kill.cgroup, sites) : "";
    const Hierarchy* memory = context_.mounts.MemoryHierarchy();
    const bool is_of_container = !folder.empty();
    if (!kill.cgroup && !kill.is_backlog) {
      unplaced_.push_back(std::move(kill));
    } else if (is_of_container &&
               (sites.contains(folder) || memory == nullptr || !memory->root.Has(folder))) {
      sites[folder].kills.push_back(std::move(kill));
    } else if (is_of_container && !std::exchange(kill.was_held, true)) {
      // The container is newer than this tick's listing, so the kill waits for the next.
      held_.push_back(std::move(kill));
    } else {
      GiveToNode(kill, events);
    }
  }
  for (auto& [folder, site] : sites) {
    if (site.kills.empty()) continue;
    std::vector<Event> of_live;
    if (site.live != nullptr) GiveToLive(folder, sites, of_live);
    GiveToEnded(folder, sites, ended, events);
    std::ranges::move(of_live, std::back_inserter(events));
  }
}

void KillAttribution::CreditCounters(const LoggedKill& kill, Sites& sites) {
  const std::string cgroup = kill.cgroup.value_or("");
  if (!kill.was_held) counters_.Explain(cgroup, kill.counted);
  for (std::string_view folder = cgroup; !folder.empty(); folder = ParentOf(folder)) {
    const auto site = sites.find(folder);
    LiveRun* run = site == sites.end() ? nullptr : site->second.live;
    if (run == nullptr || (kill.was_held && run->samples > 1)) continue;
    run->kills.own_counter.Explain(kill.counted);
    if (kill.is_sequel && run->kills.latest && kill.group) run->kills.latest->took_group = true;
  }
}

std::string KillAttribution::ContainerFolder(const std::string& cgroup, const Sites& sites) const {
  const std::optional<Discovery::Claimed> claimed = context_.discovery.ContainerAt(cgroup);
  const bool is_container = claimed && !claimed->is_unit();
  for (std::string_view folder = cgroup; !folder.empty(); folder = ParentOf(folder)) {
    // A container that was never sampled can lie within a unit that was.
    if (sites.contains(folder) || (is_container && folder == claimed->path)) {
      return std::string(folder);
    }
  }
  return claimed ? claimed->path : "";
}

// A run that is seen for the first time may have had predecessors at the same path. Its own
// counter tells how many of the latest kills are its own.
void KillAttribution::GiveToLive(const std::string& folder, Sites& sites,
                                 std::vector<Event>& events) const {
  Site& site = sites.at(folder);
  LiveRun& run = *site.live;
  const Identity& identity = *run.series.profile().identity();
  auto first = site.kills.begin();
  if (run.samples <= 1 && !run.is_resumed) {
    Count counted = run.series.ReadOomKills();
    for (first = site.kills.end(); first != site.kills.begin(); --first) {
      const LoggedKill& kill = *std::prev(first);
      const bool is_its_own = counted ? *counted > 0 : kill.unix_ms >= identity.started_ms;
      if (!is_its_own && kill.victim.pid != identity.pid && kill.is_carried_out) break;
      if (counted && kill.is_carried_out) *counted -= kill.counted;
    }
  }
  for (auto kill = first; kill != site.kills.end(); ++kill) {
    // A kill from before the file's first tick belongs to no sample's interval.
    const bool is_in_a_sample = !kill->is_backlog || log_.is_resumed();
    run.kills.Note(HistoryEntry(*kill, folder, run.series.profile()), is_in_a_sample ? 1 : 0);
    events.push_back(EventOf(*kill, folder, run.series.profile(), sites));
  }
  site.kills.erase(first, site.kills.end());
}

// In a crash loop at one path, the kills go to the runs in their order.
void KillAttribution::GiveToEnded(const std::string& folder, const Sites& sites, EndedRuns& ended,
                                  std::vector<Event>& events) const {
  const Site& site = sites.at(folder);
  std::vector<EndedRun*> runs = site.ended;
  size_t next = 0;
  size_t kills_left = site.kills.size();
  for (const LoggedKill& kill : site.kills) {
    --kills_left;
    if (next + 1 < runs.size() && RulesOut(kill, *runs[next])) ++next;
    if (next == runs.size()) {
      const std::optional<Discovery::Claimed> claimed = context_.discovery.ContainerAt(folder);
      if (!claimed || claimed->path != folder) {
        GiveToNode(kill, events);
        continue;
      }
      const std::string key = fmt::format("{} kill {}", context_.boot_key, kill.sequence);
      runs.push_back(
          &ended.emplace_back(UnsampledRun(folder, claimed->classification, key, kill.unix_ms)));
    }
    EndedRun& run = *runs[next];
    if (run.origin == EndedRun::Origin::kUnsampled && !run.kills.latest) {
      run.profile.SetStart(kill.unix_ms);
      LearnLimit(kill, sites, run);
    } else if (run.was_being_set_up && !run.profile.kernel_limits().memory_bytes.own) {
      LearnLimit(kill, sites, run);
    }
    const KillHistory::Kill entry = HistoryEntry(kill, folder, run.profile);
    run.kills.Note(entry, 1);
    events.push_back(EventOf(kill, folder, run.profile, sites));
    if (entry.is_fatal || kills_left < runs.size() - next) ++next;
  }
}

// A pod's limit is the sum of its containers', and the pause container has none. So this tells a
// container's own limit even if it came or went too quickly for that to be read.
bool KillAttribution::HasPodLimitToItself(const std::string& folder, const Profile& profile,
                                          std::string_view holder, double limit_bytes,
                                          const Sites& sites) {
  const Identity& identity = *profile.identity();
  if (identity.runtime != "kubernetes" || identity.is_pause() || holder != ParentOf(folder))
    return false;
  for (auto sibling = sites.lower_bound(std::string(holder) + '/');
       sibling != sites.end() && IsBeneath(sibling->first, holder); ++sibling) {
    const LiveRun* live = sibling->second.live;
    if (live == nullptr) continue;
    const std::optional<double> own_bytes = live->series.profile().kernel_limits().memory_bytes.own;
    if (own_bytes && *own_bytes != limit_bytes) return false;
  }
  return true;
}

void KillAttribution::LearnLimit(const LoggedKill& kill, const Sites& sites, EndedRun& run) const {
  const std::optional<double> hit_bytes = LimitHitBytes(kill);
  if (!kill.limit_cgroup || !hit_bytes || IsBeneath(*kill.limit_cgroup, run.folder)) return;
  const std::string& holder = *kill.limit_cgroup;
  const bool is_own = holder == run.folder ||
                      HasPodLimitToItself(run.folder, run.profile, holder, *hit_bytes, sites);
  Limits limits = run.profile.kernel_limits();
  limits.memory_bytes =
      is_own ? Limit::Own(*hit_bytes) : Limit{LimitState::kInherited, hit_bytes, {}, "/" + holder};
  run.profile.SetKernelLimits(limits);
}

Count KillAttribution::LimitHitBytes(const LoggedKill& kill) const {
  const Hierarchy* memory = context_.mounts.MemoryHierarchy();
  if (kill.limit_bytes || !kill.limit_cgroup || memory == nullptr) return kill.limit_bytes;
  const bool is_v2 = memory->controller == Controller::kUnified;
  return ParseCount(memory->root.Read(
      ChildOf(*kill.limit_cgroup, is_v2 ? "memory.max" : "memory.limit_in_bytes")));
}

Event KillAttribution::EventOf(const LoggedKill& kill, const std::string& folder,
                               const Profile& profile, const Sites& sites) const {
  const Limit& limit = profile.kernel_limits().memory_bytes;
  const std::optional<double> hit_bytes = LimitHitBytes(kill);
  OomKill detail{.memory_limit_bytes = hit_bytes ? hit_bytes : limit.in_effect,
                 .evidence = "kernel_log"};
  if (kill.is_global) {
    detail.limit = "host";
  } else if (kill.limit_cgroup && IsWithin(*kill.limit_cgroup, folder)) {
    detail.limit = "own";
  } else if (limit.state != LimitState::kUnknown) {
    // Where the log leaves out whose limit it was, the tightest one is all that could be hit alone.
    const std::string holder = kill.limit_cgroup.value_or(
        limit.inherited_from.empty() ? "" : limit.inherited_from.substr(1));
    const bool is_own = limit.own
                            ? limit.own == detail.memory_limit_bytes
                            : HasPodLimitToItself(folder, profile, holder,
                                                  detail.memory_limit_bytes.value_or(0), sites);
    detail.limit = is_own ? "own" : "parent";
  }
  Event event = OomEvent(profile.identity()->container_id, detail);
  event.unix_ms = kill.unix_ms;
  AddProcesses(kill, event);
  return event;
}

void KillAttribution::GiveToNode(const LoggedKill& kill, std::vector<Event>& events) const {
  // A kill outside the containers is left out if it came before the first recording.
  if (kill.is_backlog && !log_.is_resumed()) return;
  Event& event = events.emplace_back(
      OomEvent("", {1, kill.is_global ? "host" : "", kill.limit_bytes, false, "kernel_log"}));
  event.unix_ms = kill.unix_ms;
  AddProcesses(kill, event);
  if (kill.cgroup) event.detail.push_back({"cgroup", "/" + *kill.cgroup});
}

void KillAttribution::NameVictims(std::vector<Event>& events) {
  if (unplaced_.empty()) return;
  std::vector<Event*> from_counters;
  for (Event& event : events) {
    if (event.kind == "oom_kill" && !event.victim) from_counters.push_back(&event);
  }
  if (from_counters.size() == 1 && unplaced_.size() == 1 &&
      DetailOf(*from_counters.front(), "kills") == Scalar(1.0)) {
    AddProcesses(unplaced_.front(), *from_counters.front());
    unplaced_.clear();
  } else {
    unplaced_.erase(unplaced_.begin(),
                    unplaced_.begin() + static_cast<ptrdiff_t>(earlier_unplaced_));
  }
  earlier_unplaced_ = unplaced_.size();
}

}  // namespace headroom
