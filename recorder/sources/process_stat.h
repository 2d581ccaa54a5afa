#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/os/directory.h"
#include "recorder/sources/parse.h"

namespace headroom {

// The unit of /proc's times. The kernel fixes it at a hundredth of a second for user space.
inline constexpr int64_t kClockTickMs = 10;

// The fields of /proc/PID/stat that are used; see proc(5).
struct ProcessStat {
  int64_t pid = 0;
  std::string comm;
  char state = '?';
  int64_t parent_pid = 0;
  int64_t session = 0;
  Count user_ticks;
  Count system_ticks;
  Count reaped_user_ticks;  // Of children that it has waited for.
  Count reaped_system_ticks;
  Count threads;
  int64_t start_ticks = 0;  // Since boot. With the pid, it identifies the process.
  Count vmem_bytes;
  Count rss_pages;

  // A process whose first thread has exited shows as a zombie while the others run on.
  [[nodiscard]] bool has_exited() const { return (state == 'Z' || state == 'X') && !(threads > 1); }
  [[nodiscard]] double rss_bytes() const;
};

// What a list of processes needs to know of a living one.
struct ProcessReading {
  ProcessStat stat;
  double memory_bytes = 0;
};

std::optional<ProcessStat> ParseProcessStat(FileText text);
std::optional<ProcessStat> ReadProcessStat(const Directory& proc, int64_t pid);

}  // namespace headroom
