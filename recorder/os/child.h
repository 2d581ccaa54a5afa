#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/model/error.h"

namespace headroom {

// What some processes used in all their lives, with the children that they waited for.
struct ReapedUse {
  double user_us = 0;
  double system_us = 0;
  double read_bytes = 0;
  double write_bytes = 0;
  double peak_bytes = 0;  // The highest RSS of any one of them.
};

// A command could not be started.
class CannotStart : public Error {
 public:
  CannotStart(const std::string& message, int status) : Error(message), status_(status) {}
  // As a shell has it: 127 if it was not found, else 126.
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

// Whether this process has children, as it can from before it was exec'ed.
bool HasChildren();

// A command that runs as if this process were not there: with its files, limits, signal mask and
// dispositions. This process adopts the command's orphans, and from then on keeps blocked the
// signals that it passes on. Make it before any thread.
class Child {
 public:
  // Throws CannotStart. `strangers` are earlier children, whose use is not counted.
  Child(std::vector<std::string> words, std::set<int64_t> strangers);

  // Waits for one signal or the timeout. It passes the signal on, and reaps whatever has exited.
  void Attend(int64_t timeout_us);
  // Since the last call.
  ReapedUse TakeReaped();

  [[nodiscard]] int64_t pid() const { return pid_; }
  // Once it has ended; 128 + N after signal N.
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }

 private:
  [[nodiscard]] bool HasItToo(const siginfo_t& signal) const;
  void Reap();

  std::set<int64_t> strangers_;
  sigset_t awaited_{};
  pid_t pid_ = -1;
  std::optional<int> exit_code_;
  ReapedUse reaped_;
};

}  // namespace headroom
