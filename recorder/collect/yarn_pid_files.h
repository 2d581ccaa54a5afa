#pragma once

#include <cstdint>
#include <filesystem>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recorder/os/directory.h"

namespace headroom {

// What a NodeManager has written of one container's latest launch.
struct YarnLaunch {
  int64_t pid = 0;
  int64_t written_ms = 0;
  std::optional<int64_t> exit_code;
};
using YarnLaunches = std::map<std::string, YarnLaunch>;  // By YARN's container id.

// The pid files under nmPrivate. They lie on the node's busiest disks, so another thread reads
// them.
class YarnPidFiles {
 public:
  // A folder is taken to be behind the host's root if it is there.
  YarnPidFiles(Directory host_root, std::vector<std::filesystem::path> local_dirs)
      : host_root_(std::move(host_root)), local_dirs_(std::move(local_dirs)) {}

  // The files as they are now, or as last read if the disks take longer than the patience.
  const YarnLaunches& Read(int64_t timeout_ms);

 private:
  Directory host_root_;
  std::vector<std::filesystem::path> local_dirs_;
  YarnLaunches latest_;
  std::future<YarnLaunches> reading_;
};

}  // namespace headroom
