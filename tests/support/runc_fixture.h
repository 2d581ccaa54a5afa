#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/support/live_recording.h"
#include "tests/support/runc_lab.h"

namespace headroom {

// Real containers, recorded by the real program. The oracles are the kernel's files and runc.
class Runc : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = RuncLab::WhyUnavailable(); !why.empty()) GTEST_SKIP() << why;
  }

  [[nodiscard]] LiveRecording Record(const std::string& interval = "200ms",
                                     std::vector<std::string> options = {}) const {
    options.insert(options.end(), {"--interval", interval, "--cgroup", lab_.Glob("pids")});
    return LiveRecording(std::move(options));
  }

  static double CpuSeconds(const RuncContainer& container) {
    return RuncLab::IsV2() ? container.Kernel("cpu", "cpu.stat", "usage_usec") / 1e6
                           : container.Kernel("cpuacct", "cpuacct.usage") / 1e9;
  }

  static double MemoryUsageBytes(const RuncContainer& container) {
    return container.Kernel("memory", RuncLab::IsV2() ? "memory.current" : "memory.usage_in_bytes");
  }

  // Leaves it idle again, so that the machine's load has no part in what is compared.
  static void Burn(RuncContainer& container, double cpu_s) {
    const double goal_s = CpuSeconds(container) + cpu_s;
    container.Run("while :; do :; done &");
    ASSERT_TRUE(Eventually([&] { return CpuSeconds(container) >= goal_s; }, 120));
    container.Run("kill $!; wait");
  }

  RuncLab lab_;
};

}  // namespace headroom
