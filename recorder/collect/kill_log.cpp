#include "recorder/collect/kill_log.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace headroom {
namespace {

// The log gives paths from the real root, and a mount inside a container shows only a subtree.
bool ShowsRealRoot(const CgroupMounts& mounts) {
  const Hierarchy* memory = mounts.MemoryHierarchy();
  if (memory == nullptr || !memory->is_kernel) return true;
  return memory->controller == Controller::kUnified ? !memory->root.Has("cgroup.type")
                                                    : memory->root.Has("release_agent");
}

}  // namespace

KillLog::KillLog(const Directory& host_root, const CgroupMounts& mounts)
    : log_(host_root), knows_paths_(ShowsRealRoot(mounts)), parser_(sysconf(_SC_PAGESIZE)) {
  backlog_ = Read();
}

void KillLog::Resume(const Resumption& resumption) {
  resumed_after_ms_ = resumption.last_tick_ms;
  stored_sequence_ = resumption.kernel_log_sequence;
}

std::vector<KernelKill> KillLog::Read() {
  if (!knows_paths_) return {};
  log_.Read([this](const KernelRecord& record) {
    sequence_ = record.sequence;
    parser_.Feed(record);
  });
  return parser_.Take();
}

bool KillLog::IsStored(const LoggedKill& kill) const {
  if (stored_sequence_ && *stored_sequence_ <= sequence_) return kill.sequence <= *stored_sequence_;
  // A recorder that had no log has stored the kills of its time from the counters.
  return kill.is_backlog && kill.unix_ms <= resumed_after_ms_;
}

std::vector<LoggedKill> KillLog::Take(const Tick& tick) {
  const int64_t boot_unix_ms = tick.time.unix_ms - tick.time.monotonic_ms;
  std::vector<LoggedKill> kills;
  const auto add = [&](std::vector<KernelKill> read, bool is_backlog, int64_t after_ms) {
    for (KernelKill& each : read) {
      LoggedKill kill{std::move(each), 0, is_backlog};
      kill.unix_ms = boot_unix_ms + (kill.logged_us / 1000);
      if (!has_ticked_ && IsStored(kill)) continue;
      // The log's clock drifts, so its time is held between the two reads that enclose the kill.
      kill.unix_ms = std::min(std::max(kill.unix_ms, after_ms + 1), tick.time.unix_ms);
      kills.push_back(std::move(kill));
    }
  };
  add(std::exchange(backlog_, {}), true, resumed_after_ms_.value_or(0));
  add(Read(), false, boot_unix_ms + (tick.previous_us / 1000));
  has_ticked_ = true;
  return kills;
}

std::optional<int64_t> KillLog::sequence() const {
  return knows_paths_ && log_.is_open() ? std::optional(sequence_) : std::nullopt;
}

std::string KillLog::Obstacle() const {
  if (!log_.is_open()) {
    return fmt::format("dev/kmsg: {}", std::generic_category().message(log_.open_error()));
  }
  return knows_paths_ ? "" : "the cgroup mount shows only a part of the tree";
}

}  // namespace headroom
