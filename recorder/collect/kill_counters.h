#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "recorder/collect/cgroup_run.h"

namespace headroom {

// Turns the kills that only the kernel's counters tell of into oom_kill events. A cgroup's own
// counter goes with it, often before the next tick; the kill is then guessed from the counters
// that survive, its ancestors' on v2 and the host's.
class KillCounters {
 public:
  KillCounters(const CgroupMounts& mounts, DescriptorBudget& budget)
      : mounts_(mounts), budget_(budget) {}

  // Call these at each tick, in this order. The first reads the ancestors' counters.
  void StartTick(Count host_kills);
  // Kills in `folder` that have their event already.
  void Explain(std::string_view folder, int64_t kills);
  // `gained` is what the run's own counter has gained at this tick.
  void Observe(LiveRun& run, int64_t gained, std::vector<Event>& events);
  void FinishTick(EndedRuns& ended, std::vector<Event>& events);

  // The counters of a container's ancestors are read between these two calls.
  void Follow(const CgroupSeries& series);
  void Release(const CgroupSeries& series);

 private:
  struct Ancestor {
    int64_t containers = 0;
    KeptFile events;
    KeptFile local_events;
    Counter kill_counter;
    Counter group_kill_counter;
    Counter oom_counter;
    bool knows_gain = false;  // It was read at this tick and at an earlier one.
    int64_t ticks_since_its_limit_hit = INT32_MAX;
    Count limit_bytes;  // When it was hit.
    int64_t group_kills = 0;
    int64_t earlier_group_kills = 0;
    KillBalance balance;
  };

  // Those that are followed, the nearest first.
  std::vector<Ancestor*> AncestorsOf(std::string_view folder);
  // own or parent if an ancestor's limit has just been hit; else empty.
  std::string_view HolderAbove(std::string_view folder, const Limit& limit);
  [[nodiscard]] std::string_view GuessHolderOnV1(const CgroupSeries& series) const;
  // `witness` is the suspects' nearest surviving ancestor, or null for the host.
  void Guess(Ancestor* witness, std::vector<EndedRun*> suspects, std::vector<Event>& events);
  void ReadAncestor(const std::string& folder, Ancestor& ancestor);

  const CgroupMounts& mounts_;
  DescriptorBudget& budget_;
  std::map<std::string, Ancestor, std::less<>> ancestors_;
  std::map<int64_t, std::string> followed_;  // v2 memory folders, by serial.
  KillBalance host_;
};

// A cgroup's last peak over a limit; 0 if either is unknown.
double Fullness(Count peak_bytes, std::optional<double> limit_bytes);

}  // namespace headroom
