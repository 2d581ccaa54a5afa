#include "recorder/service/recorder.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "recorder/agent/server.h"
#include "recorder/collect/collector.h"
#include "recorder/collect/schedule.h"
#include "recorder/os/log.h"
#include "recorder/os/signals.h"
#include "recorder/os/systemd_notify.h"
#include "recorder/os/writer_lock.h"
#include "recorder/service/writer.h"

namespace headroom {
namespace {

// About 16 MiB: over half an hour of 100 containers at the default interval.
constexpr int64_t kQueuedSamples = 50'000;
constexpr int64_t kLockTimeoutMs = 10 * kSecondMs;

std::filesystem::path Recordable(const std::filesystem::path& database) {
  try {
    RefuseForeignFile(database);
  } catch (const NotADatabase&) {
    // Where a recorder has been, it is a recording whose first page was destroyed.
    if (!WriterLock::HadRecorder(database)) throw;
  }
  return database;
}

// The first tick is what most people look at, so it says what is wrong with this host.
void Introduce(const Batch& batch, const Collector& collector, const RecorderOptions& options) {
  const auto living = std::ranges::count_if(
      batch.containers, [](const Observation& each) { return each.sample.has_value(); });
  Log(fmt::format("recording {} container{} on {} (cgroup {}) every {} into {}", living,
                  living == 1 ? "" : "s", batch.node, collector.mounts().version(),
                  FormatDuration(batch.interval_ms), options.database.string()));
  const auto any_has = [&](Metric metric) {
    return std::ranges::any_of(batch.containers, [&](const Observation& each) {
      return each.sample && each.sample->amounts.Get(metric);
    });
  };
  if (!Directory(options.collector.host_root).Read("proc/pressure/cpu")) {
    Log(fmt::format("pressure will be unknown: proc/pressure/cpu: {}", LastSystemError()));
  }
  if (const std::string obstacle = collector.kill_log().Obstacle(); !obstacle.empty()) {
    Log(fmt::format("OOM kills will be told from counters, without the kernel's log: {}",
                    obstacle));
  }
  if (living == 0) return;
  if (!any_has(Metric::kMemoryUsage)) {
    Log("memory use will be unknown: no container has the memory controller; see `headroom check`");
  }
}

class Daemon {
 public:
  Daemon(RecorderOptions options, const RecorderHooks& hooks)
      : options_(std::move(options)),
        hooks_(hooks),
        collector_(std::make_unique<Collector>(options_.collector, clock_)),
        lock_(Recordable(options_.database), WriterLock::Holder::kRecorder, kLockTimeoutMs),
        writer_(options_.database, options_.retention, queue_) {
    collector_->Resume(writer_.resumption());
    ListenForAgents();
  }

  void Run() {
    collector_->Prepare();
    schedule_ = {clock_.MonotonicUs(), options_.collector.interval_ms * 1000};
    const int64_t end_us =
        options_.duration_ms ? schedule_.due_us() + (*options_.duration_ms * 1000) : INT64_MAX;
    const int64_t longest_wait_us = WatchdogTimeoutMs().value_or(kHourMs) * 1000 / 3;
    TakeTick();
    while (!writer_.has_given_up()) {
      if (schedule_.ShouldTick(clock_.MonotonicUs())) TakeTick();
      const int64_t now_us = clock_.MonotonicUs();
      if (schedule_.due_us() > end_us && now_us >= end_us) break;
      NotifySystemd("WATCHDOG=1");
      const std::optional<siginfo_t> signal =
          signals_.Wait(std::min(std::min(schedule_.due_us(), end_us) - now_us, longest_wait_us));
      if (signal && signal->si_signo == SIGHUP) Reload();
      if (signal && (signal->si_signo == SIGTERM || signal->si_signo == SIGINT)) break;
    }
    NotifySystemd("STOPPING=1");
    hooks_.on_stop();
    agents_.reset();
    writer_.Finish();
  }

 private:
  void ListenForAgents() {
    const auto host = [this] {
      const std::scoped_lock lock(collector_mutex_);
      return agent_host_;
    };
    const auto holder_of = [this](int64_t pid, std::string_view membership) {
      const std::scoped_lock lock(collector_mutex_);
      return collector_->HolderOf(pid, membership);
    };
    try {
      agents_.emplace(options_.database, AgentRequestHandler::Recorder{host, holder_of}, queue_);
    } catch (const Error& failure) {
      Log(fmt::format("`run` and `watch` cannot record into this file: {}", failure.what()));
    }
  }

  Batch Collect() {
    const std::scoped_lock lock(collector_mutex_);
    Batch batch = collector_->TakeTick();
    agent_host_ = {Directory(options_.collector.host_root / "proc"), batch.node, batch.boot_id,
                   batch.capacity};
    return batch;
  }

  void TakeTick() {
    Batch batch = Collect();
    batch.health.skipped_ticks = schedule_.Advance();
    const bool is_first = !std::exchange(has_ticked_, true);
    if (is_first) {
      Introduce(batch, *collector_, options_);
      hooks_.on_start();
      NotifySystemd("READY=1");
    }
    queue_.Push(std::move(batch));
    // Agents need the node and the cgroups that the first tick has found.
    if (is_first && agents_) agents_->Start();
  }

  void Reload() {
    try {
      const RecorderOptions fresh = hooks_.reload();
      if (fresh.collector != options_.collector) {
        const std::scoped_lock lock(collector_mutex_);
        auto successor = std::make_unique<Collector>(fresh.collector, clock_);
        successor->Resume(collector_->Handover());
        collector_ = std::move(successor);
        const int64_t interval_us = fresh.collector.interval_ms * 1000;
        schedule_ = {std::min(schedule_.due_us(), clock_.MonotonicUs() + interval_us), interval_us};
      }
      writer_.SetPolicy(fresh.retention);
      options_ = fresh;
      hooks_.on_reload();
      Log("reloaded the configuration");
    } catch (const Error& failure) {
      Log(fmt::format("the configuration stays as it was: {}", failure.what()));
    }
  }

  RecorderOptions options_;
  const RecorderHooks& hooks_;
  const Clock& clock_ = SystemClock();
  // SIGXFSZ and SIGPIPE are blocked so that a file size limit or a closed log is a failed write.
  Signals signals_{SIGTERM, SIGINT, SIGHUP, SIGXFSZ, SIGPIPE};
  // Guards the next two. The agents' thread holds it only to look something up in memory.
  std::mutex collector_mutex_;
  std::unique_ptr<Collector> collector_;
  AgentHost agent_host_;
  WriterLock lock_;
  BatchQueue queue_{kQueuedSamples};
  Writer writer_;
  Schedule schedule_{0, 1};  // Set when it runs.
  bool has_ticked_ = false;
  std::optional<AgentServer> agents_;
};

}  // namespace

void Record(RecorderOptions options, const RecorderHooks& hooks) {
#ifdef M_ARENA_MAX
  // With a heap for each thread, none could use what another has freed.
  mallopt(M_ARENA_MAX, 1);
#endif
  Daemon(std::move(options), hooks).Run();
}

}  // namespace headroom
