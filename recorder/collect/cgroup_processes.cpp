#include "recorder/collect/cgroup_processes.h"

#include <algorithm>
#include <vector>

namespace headroom {
namespace {

// Reading a process takes about 10 µs, and more if it has thousands of threads.
constexpr size_t kMostReadOfOneCgroup = 512;
constexpr size_t kMostReadInATick = 4096;
constexpr int64_t kLongestListingUs = 50'000;

// Of too many processes: those that the last list named, and then the next stretch of the others,
// so that a large one is found sooner or later and then stays in view.
void ChooseWhomToRead(LiveRun& run, std::vector<int64_t>& pids) {
  if (pids.size() <= kMostReadOfOneCgroup) return;
  std::ranges::rotate(pids, std::ranges::upper_bound(pids, run.last_read_pid));
  std::ranges::stable_partition(
      pids, [&](int64_t pid) { return std::ranges::count(run.processes.named_pids(), pid) > 0; });
  pids.resize(kMostReadOfOneCgroup);
  run.last_read_pid = pids.back();
}

// Returns how many it read.
size_t ListOneCgroup(const CgroupContext& context, const Clock& clock, int64_t deadline_us,
                     LiveRun& run, Observation& observation) {
  const FoundCgroup& cgroup = run.series.cgroup();
  std::vector<int64_t> pids =
      MembersOf(context.mounts.hierarchies()[cgroup.anchor].root, cgroup.path, SIZE_MAX);
  // The kernel may list a pid twice.
  std::ranges::sort(pids);
  pids.erase(std::ranges::unique(pids).begin(), pids.end());
  int64_t unread = std::ssize(pids);
  ChooseWhomToRead(run, pids);
  std::vector<ProcessReading> readings;
  for (const int64_t pid : pids) {
    if (readings.size() >= kMostProcessGroups && clock.MonotonicUs() > deadline_us) break;
    --unread;
    const std::optional<ProcessStat> stat = ReadProcessStat(context.proc, pid);
    if (stat && !stat->has_exited()) readings.push_back({*stat, stat->rss_bytes()});
  }
  observation.processes = run.processes.List(readings, unread, clock.Now().boot_ms);
  return pids.size();
}

}  // namespace

void ListProcesses(const CgroupContext& context, const Tick& tick, const LiveRuns& runs,
                   Batch& batch) {
  std::vector<std::pair<LiveRun*, Observation*>> due;
  for (const auto& [serial, run] : runs) {
    if (!run->place) continue;
    Observation& observation = batch.containers[*run->place];
    if (!observation.sample) continue;
    run->processes.Note(*observation.sample, run->series.profile().kernel_limits(),
                        context.refresh_schedule.IsTurn(serial, kProcessListPeriodMs),
                        tick.time.boot_ms);
    if (run->processes.is_due() && !run->series.is_being_set_up())
      due.emplace_back(run.get(), &observation);
  }
  std::ranges::stable_sort(due, {},
                           [](const auto& each) { return each.first->processes.priority(); });

  const int64_t budget_us = std::min(kLongestListingUs, tick.nominal_ms * 100);
  const int64_t deadline_us = tick.clock.MonotonicUs() + budget_us;
  size_t read = 0;
  for (const auto& [run, observation] : due) {
    if (read >= kMostReadInATick || tick.clock.MonotonicUs() > deadline_us) break;
    // One that has begun gets time to finish, since half a list says little.
    read += ListOneCgroup(context, tick.clock, deadline_us + budget_us, *run, *observation);
  }
}

}  // namespace headroom
