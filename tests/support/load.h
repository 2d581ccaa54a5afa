#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>

#include "tests/support/runc_lab.h"

namespace headroom {

// A named process in a container's cgroups, which calls `step` with the seconds since its start,
// ten times a second. So its course keeps to the clock, however slow the machine is. It is killed
// at the end, with any children.
class Load {
 public:
  Load(const RuncContainer& container, const std::string& name,
       const std::function<void(double seconds)>& step);
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  ~Load();

  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

// For a step: makes the process hold so much anonymous memory.
void HoldHeap(double mib);

}  // namespace headroom
