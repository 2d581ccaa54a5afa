#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "tests/support/temp_dir.h"

namespace headroom {

// A process for a fake /proc. Times are in clock ticks.
struct StatedProcess {
  int64_t pid = 0;
  int64_t parent = 1;
  int64_t session = 0;
  int64_t vmem_bytes = 0;
  int64_t rss_pages = 0;
  int64_t user = 0;
  int64_t system = 0;
  int64_t reaped_user = 0;
  int64_t start = 1;
  std::string comm = "app";
  char state = 'S';
  int64_t threads = 1;

  void WriteTo(const TempDir& host) const {
    host.Write(fmt::format("proc/{}/stat", pid),
               fmt::format("{} ({}) {} {} {} {} 0 -1 0 0 0 0 0 {} {} {} 0 20 0 {} 0 {} {} {} 0\n",
                           pid, comm, state, parent, session, session, user, system, reaped_user,
                           threads, start, vmem_bytes, rss_pages));
  }
};

inline double BytesOfPages(int64_t pages) { return static_cast<double>(pages * getpagesize()); }

}  // namespace headroom
