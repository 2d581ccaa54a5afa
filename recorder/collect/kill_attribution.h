#pragma once

#include <map>
#include <string>
#include <vector>

#include "recorder/collect/kill_counters.h"
#include "recorder/collect/kill_log.h"

namespace headroom {

// Finds the run that each kill in the kernel's log belongs to, and makes its oom_kill event.
class KillAttribution {
 public:
  // All three must outlive it.
  KillAttribution(const CgroupContext& context, KillLog& log, KillCounters& counters)
      : context_(context), log_(log), counters_(counters) {}

  // Call it once the cgroups are read: the kernel logs a kill before it counts it, so the log then
  // has every kill that their counters show. It adds the runs that only the log tells of.
  void Attribute(const Tick& tick, const LiveRuns& live, EndedRuns& ended,
                 std::vector<Event>& events);
  // Beyond ten kills in five seconds the log names only the victim, and the counters must tell the
  // cgroup. This gives the victim to this tick's event from a counter, if no other can be meant.
  void NameVictims(std::vector<Event>& events);

 private:
  // The runs at one container's folder since the last tick, the oldest first, and their kills.
  struct Site {
    std::vector<EndedRun*> ended;
    LiveRun* live = nullptr;
    std::vector<LoggedKill> kills;
  };
  using Sites = std::map<std::string, Site, std::less<>>;

  void CreditCounters(const LoggedKill& kill, Sites& sites);
  // The folder of the container that holds a cgroup; empty if none does.
  [[nodiscard]] std::string ContainerFolder(const std::string& cgroup, const Sites& sites) const;
  void GiveToLive(const std::string& folder, Sites& sites, std::vector<Event>& events) const;
  void GiveToEnded(const std::string& folder, const Sites& sites, EndedRuns& ended,
                   std::vector<Event>& events) const;
  static bool HasPodLimitToItself(const std::string& folder, const Profile& profile,
                                  std::string_view holder, double limit_bytes, const Sites& sites);
  void LearnLimit(const LoggedKill& kill, const Sites& sites, EndedRun& run) const;
  [[nodiscard]] Count LimitHitBytes(const LoggedKill& kill) const;
  [[nodiscard]] Event EventOf(const LoggedKill& kill, const std::string& folder,
                              const Profile& profile, const Sites& sites) const;
  void GiveToNode(const LoggedKill& kill, std::vector<Event>& events) const;

  const CgroupContext& context_;
  KillLog& log_;
  KillCounters& counters_;
  std::vector<LoggedKill> held_;
  // Kills whose cgroup the log has left out, of this tick and of the one before.
  std::vector<LoggedKill> unplaced_;
  size_t earlier_unplaced_ = 0;
};

}  // namespace headroom
