#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/collect/tick.h"
#include "recorder/sources/cgroup_mounts.h"
#include "recorder/sources/oom_report.h"
#include "schema/model/resumption.h"

namespace headroom {

struct LoggedKill : KernelKill {
  int64_t unix_ms = 0;
  bool is_backlog = false;  // It happened before this recorder started.
  bool was_held = false;    // It has waited a tick for its cgroup to be discovered.
};

// The kills in the kernel's log, each once, however often the recorder restarts.
class KillLog {
 public:
  // Reads the backlog at once, which must happen before any kill counter is first read.
  KillLog(const Directory& host_root, const CgroupMounts& mounts);

  // `resumption` has no sequence if it is of another boot.
  void Resume(const Resumption& resumption);
  // Oldest first.
  std::vector<LoggedKill> Take(const Tick& tick);

  // Of the last record that was read, or -1 for none. Absent while the log cannot be used.
  [[nodiscard]] std::optional<int64_t> sequence() const;
  // Why it cannot be used; empty if it can.
  [[nodiscard]] std::string Obstacle() const;
  // Whether a recorder has written to the file before.
  [[nodiscard]] bool is_resumed() const { return resumed_after_ms_.has_value(); }

 private:
  std::vector<KernelKill> Read();
  [[nodiscard]] bool IsStored(const LoggedKill& kill) const;

  KernelLog log_;
  bool knows_paths_;
  OomReportParser parser_;
  int64_t sequence_ = -1;
  std::vector<KernelKill> backlog_;
  bool has_ticked_ = false;
  std::optional<int64_t> resumed_after_ms_;
  std::optional<int64_t> stored_sequence_;
};

}  // namespace headroom
