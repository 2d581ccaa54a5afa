#pragma once

#include <string>
#include <thread>
#include <vector>

#include "tests/support/fake_host.h"

namespace headroom {

// A fake host whose cgroups lab/web and lab/db go on using CPU and memory, unevenly, in real time.
class BusyHost : public FakeHost {
 public:
  explicit BusyHost(double mean_cores = 0.5);

  // `headroom record` of this host at 200 ms. It ends by itself if its test has crashed.
  [[nodiscard]] std::vector<std::string> RecordCommand(const std::string& file,
                                                       std::vector<std::string> options) const;

 private:
  void Work(double mean_cores, double elapsed_s) const;

  std::jthread worker_;
};

}  // namespace headroom
