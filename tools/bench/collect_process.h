#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tools/bench/measure.h"

namespace headroom {

// Sleeps. From its first call on, SIGINT, SIGTERM and SIGHUP make it throw Error, so that a
// benchmark's processes and cgroups are removed on the way out.
void PauseMs(int64_t duration_ms);

// A child process that runs until it is stopped, and never outlives this object or its parent.
class Contender {
 public:
  explicit Contender(const std::function<void()>& body);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  ~Contender();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Of all its threads so far. Throws Error if it has ended.
  [[nodiscard]] double CpuUs() const;
  [[nodiscard]] int64_t RssBytes() const;
  // What each of its descriptors stands for.
  [[nodiscard]] std::vector<std::string> OpenFiles() const;
  // With SIGTERM. Throws Error unless it then exits with 0.
  Cost Stop();

 private:
  pid_t pid_;
};

// For a Contender's body: becomes a command whose standard output is discarded.
[[noreturn]] void BecomeCommand(std::vector<std::string> words);

}  // namespace headroom
