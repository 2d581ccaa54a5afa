#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/cgroup_series.h"
#include "recorder/collect/kill_balance.h"
#include "recorder/collect/member_watch.h"
#include "recorder/collect/process_lister.h"

namespace headroom {

// What the OOM killer has done to one run.
struct KillHistory {
  struct Kill {
    std::optional<int64_t> unix_ms;  // Only the kernel's log tells it.
    bool took_group = false;
    bool is_fatal = false;  // It took the whole group, the first process or the only one.
    bool is_backlog = false;
  };

  std::optional<Kill> latest;  // Forgotten once the run has lived on.
  bool survived_one = false;
  int64_t uncounted = 0;  // Not in any sample yet.
  bool is_of_this_tick = false;
  KillBalance own_counter;

  void Note(const Kill& kill, int64_t kills) {
    latest = kill;
    uncounted += kills;
    is_of_this_tick = true;
  }
};

// A container whose cgroup exists.
struct LiveRun {
  LiveRun(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context)
      : series(std::move(cgroup), context) {}

  CgroupSeries series;
  MemberWatch members;
  ProcessLister processes;
  int64_t last_read_pid = 0;  // Where a listing of too many processes goes on.
  bool is_yarn = series.cgroup().classification.description.runtime == "yarn";
  bool is_resumed = false;  // An earlier recorder has sampled it too.
  int64_t samples = 0;
  std::optional<size_t> place;  // Of this tick's sample, in the batch.
  KillHistory kills;
};
// By serial, so the oldest comes first.
using LiveRuns = std::map<int64_t, std::unique_ptr<LiveRun>>;

// A container that has ended since the last tick.
struct EndedRun {
  enum class Origin : uint8_t {
    kSampled,
    kUnsampled,   // It came and went between two ticks.
    kResumed,     // An earlier recorder sampled it.
    kSuperseded,  // A unit that lives on, but now holds a container.
  };

  Origin origin = Origin::kSampled;
  Profile profile;
  std::string folder;   // In the memory hierarchy.
  double fullness = 0;  // Its last peak over its memory limit; 0 without one.
  KillHistory kills;
  bool is_guessed_killed = false;
  // It was last read so early that its runtime may not have set its limits yet.
  bool was_being_set_up = false;
};
using EndedRuns = std::deque<EndedRun>;

// A run of which only the folder is known. `key` tells it from every other run, on any machine.
EndedRun UnsampledRun(const std::string& folder, const Classification& classification,
                      const std::string& key, int64_t seen_ms);
// As far as the kernel tells.
Ending EndingOf(const EndedRun& run);

}  // namespace headroom
