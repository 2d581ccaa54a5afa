#pragma once

#include <string>
#include <vector>

#include "tests/support/process.h"

namespace headroom {

// The real `headroom record` on this machine, writing a scratch file.
class LiveRecording {
 public:
  // Returns after the first tick, so that containers started later count from zero.
  explicit LiveRecording(std::vector<std::string> options);

  // Waits until the file holds a tick that began after this call. Throws if none comes.
  void AwaitFreshTick() const;
  [[nodiscard]] std::string Sql(const std::string& sql) const { return Sqlite(file(), sql); }
  // An expression over a container's row in `containers`, or over its newest in `samples`.
  [[nodiscard]] double Total(const std::string& name, const std::string& expression) const;
  [[nodiscard]] double Newest(const std::string& name, const std::string& expression) const;

  [[nodiscard]] std::string file() const { return folder_ / "live.db"; }
  Process& process() { return process_; }

 private:
  TempDir folder_;
  Process process_;
};

}  // namespace headroom
