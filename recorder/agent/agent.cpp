#include "recorder/agent/agent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "recorder/agent/outbox.h"
#include "recorder/agent/pacer.h"
#include "recorder/collect/schedule.h"
#include "recorder/collect/tree_series.h"
#include "recorder/os/clock.h"
#include "recorder/os/signals.h"
#include "recorder/sources/process_files.h"

namespace headroom {
namespace {

// How often `watch` looks whether its process is still there.
constexpr int64_t kWatchPollUs = 100'000;

// The sampling that `run` and `watch` share.
class Agent {
 public:
  // `blank` says which tree it is. The first sample reaches back to `since_us`, and is taken
  // however late, so that there always is one.
  Agent(const AgentOptions& options, AgentTick blank, TreeOptions tree, int64_t since_us,
        int64_t first_tick_us)
      : options_(options),
        blank_(std::move(blank)),
        series_(proc_, std::move(tree), since_us),
        schedule_(first_tick_us, options.spec.interval_ms * 1000),
        pacer_(std::max(
            1.0, setting_.capacity.total_cpu_cores.value_or(std::thread::hardware_concurrency()))) {
    if (!options.database.empty()) outbox_.emplace(options.database, setting_);
  }

  // Does what is due, and returns the time until more is.
  int64_t Step(const std::function<ReapedUse()>& take_reaped) {
    const int64_t now_us = clock_.MonotonicUs();
    if (!has_ticked_ && now_us > schedule_.due_us()) {
      schedule_ = {now_us, blank_.spec.interval_ms * 1000};
    }
    if (schedule_.ShouldTick(now_us)) {
      has_ticked_ = true;
      if (const std::optional<ProcessTable> table = ProcessTable::Scan(proc_)) {
        AgentTick tick = Take(*table, take_reaped());
        Post(pacer_.Add(std::move(tick), clock_.MonotonicUs()));
      }
      schedule_.Advance();
    }
    Post(pacer_.Release(clock_.MonotonicUs()));
    return std::min(schedule_.due_us(), pacer_.due_us()) - clock_.MonotonicUs();
  }

  // Only a subreaper knows what the tree used between the last tick and its end.
  void End(const std::optional<ReapedUse>& reaped, std::optional<int64_t> exit_code) {
    AgentTick tick = blank_;
    if (reaped) tick = Take(ProcessTable::Scan(proc_).value_or(ProcessTable()), *reaped);
    const Instant now = clock_.Now();
    if (!reaped) tick.unix_ms = now.unix_ms;
    for (const Crossing& crossing : series_.Close(now)) tick.crossings.push_back(crossing);
    tick.ended = true;
    tick.exit_code = exit_code;
    // A bare ending must not move the time of the sample before it.
    if (!reaped) Post(pacer_.Release(INT64_MAX));
    Post(pacer_.Add(std::move(tick), clock_.MonotonicUs()));
  }

  // Returns whether all was stored.
  bool Finish() {
    Post(pacer_.Release(INT64_MAX));
    return outbox_ && outbox_->Finish();
  }

 private:
  AgentTick Take(const ProcessTable& table, const ReapedUse& reaped) {
    const Instant now = clock_.Now();
    TreeSeries::Taken taken =
        series_.Take(table, now, blank_.spec.interval_ms, blank_.spec.limits(), reaped);
    AgentTick tick = blank_;
    tick.unix_ms = now.unix_ms;
    tick.sample = taken.sample;
    tick.crossings = std::move(taken.crossings);
    tick.processes = std::move(taken.processes);
    return tick;
  }

  void Post(std::vector<AgentTick> ticks) {
    for (AgentTick& tick : ticks) {
      options_.observe(AgentBatch(tick, setting_, ""));
      if (outbox_) outbox_->Post(std::move(tick));
    }
  }

  const AgentOptions& options_;
  const Clock& clock_ = SystemClock();
  const Directory proc_{"/proc"};
  const AgentSetting setting_ = OwnAgentSetting();
  const AgentTick blank_;
  TreeSeries series_;
  Schedule schedule_;
  bool has_ticked_ = false;
  AgentPacer pacer_;
  std::optional<AgentOutbox> outbox_;
};

// A shell that execs this program leaves it the jobs that it had started.
std::set<int64_t> EarlierChildren(const Directory& proc) {
  const std::optional<ProcessTable> table = HasChildren() ? ProcessTable::Scan(proc) : std::nullopt;
  if (!table) return {};
  const std::span<const int64_t> children = table->ChildrenOf(getpid());
  return {children.begin(), children.end()};
}

}  // namespace

AgentResult RunTree(const std::vector<std::string>& words, const AgentOptions& options) {
  const Directory proc("/proc");
  const std::set<int64_t> strangers = EarlierChildren(proc);
  const Instant start = SystemClock().Now();
  Child child(words, strangers);
  const std::optional<ProcessStat> root = ReadProcessStat(proc, child.pid());
  const int64_t start_ticks = root ? root->start_ticks : start.boot_ms / kClockTickMs;
  Agent agent(options, {options.spec, child.pid(), start_ticks, start.unix_ms},
              {child.pid(), start_ticks, true, options.spec.pss, getpid(), strangers},
              start.monotonic_ms * 1000, (start.monotonic_ms + options.spec.interval_ms) * 1000);
  while (!child.exit_code()) child.Attend(agent.Step([&] { return child.TakeReaped(); }));
  agent.End(child.TakeReaped(), child.exit_code());
  return {child.exit_code().value_or(0), agent.Finish()};
}

AgentResult WatchTree(int64_t pid, AgentOptions options) {
  const Signals signals{SIGINT, SIGTERM, SIGHUP, SIGXFSZ, SIGPIPE};
  const Directory proc("/proc");
  const std::optional<ProcessStat> root = ReadProcessStat(proc, pid);
  // /proc also answers to the ids of threads, which it does not list.
  if (!root || root->has_exited() ||
      ProcessTable::Scan(proc).value_or(ProcessTable()).Find(pid) == nullptr) {
    throw Error(fmt::format("there is no process {}: give --pid one that is running", pid));
  }
  if (options.spec.name.empty()) options.spec.name = root->comm.empty() ? "process" : root->comm;
  const Instant now = SystemClock().Now();
  const int64_t age_ms = std::max<int64_t>(0, now.boot_ms - (root->start_ticks * kClockTickMs));
  const bool bystander = geteuid() != 0 && ReadRealUid(proc, pid) != geteuid();
  const int64_t reach_ms = std::min(age_ms, options.spec.interval_ms);
  Agent agent(options, {options.spec, pid, root->start_ticks, now.unix_ms - age_ms, bystander},
              {pid, root->start_ticks, false, options.spec.pss},
              (now.monotonic_ms - reach_ms) * 1000, now.monotonic_ms * 1000);
  while (true) {
    const int64_t wait_us = agent.Step([] { return ReapedUse(); });
    const std::optional<siginfo_t> signal = signals.Wait(std::min(wait_us, kWatchPollUs));
    const std::optional<ProcessStat> process = ReadProcessStat(proc, pid);
    if (process ? process->start_ticks != root->start_ticks || process->has_exited()
                : !proc.Has(std::to_string(pid))) {
      agent.End(std::nullopt, std::nullopt);
      break;
    }
    // The process lives on, so no exit is recorded.
    if (signal && signal->si_signo != SIGXFSZ && signal->si_signo != SIGPIPE) break;
  }
  return {0, agent.Finish()};
}

}  // namespace headroom
