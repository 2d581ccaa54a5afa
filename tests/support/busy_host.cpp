#include "tests/support/busy_host.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include "tests/support/process.h"

namespace headroom {

BusyHost::BusyHost(double mean_cores) {
  Write("proc/sys/kernel/random/boot_id", path().filename());
  for (const char* name : {"lab/web", "lab/db"}) {
    AddV2Cgroup(name, {{"memory.max", "1073741824\n"}, {"cpu.max", "200000 100000\n"}});
  }
  worker_ = std::jthread([this, mean_cores](const std::stop_token& stop) {
    const auto began = std::chrono::steady_clock::now();
    while (!stop.stop_requested()) {
      Work(mean_cores,
           std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  });
}

void BusyHost::Work(double mean_cores, double elapsed_s) const {
  const double core_seconds = mean_cores * (elapsed_s + std::sin(elapsed_s) / 2);
  for (const auto& [name, share] : {std::pair("lab/web", 1.0), std::pair("lab/db", 0.25)}) {
    Cgroup(
        name,
        {{"cpu.stat",
          fmt::format("usage_usec {:.0f}\nsystem_usec 0\nnr_periods {:.0f}\nnr_throttled {:.0f}\n",
                      share * core_seconds * 1e6, elapsed_s * 10, elapsed_s)},
         {"cpu.pressure",
          fmt::format("some avg10=0.00 avg60=0.00 avg300=0.00 total={:.0f}\n", elapsed_s * 1e4)},
         {"io.stat", fmt::format("8:0 rbytes={0:.0f} wbytes={0:.0f}\n", elapsed_s * 1e5)},
         {"memory.current", fmt::format("{:.0f}\n", share * 1e8 * (2 + std::cos(elapsed_s)))}});
  }
  Write("proc",
        {{"stat", fmt::format("cpu  {:.0f} 0 0 0 0 0 0 0 0 0\ncpu0 0\ncpu1 0\ncpu2 0\ncpu3 0\n",
                              core_seconds * 150)},
         {"1/net/dev", NetDev({{"eth0", std::llround(elapsed_s * 1e5), 0}})}});
}

std::vector<std::string> BusyHost::RecordCommand(const std::string& file,
                                                 std::vector<std::string> options) const {
  options.insert(options.begin(), {"record", "--db", file, "--host-root", path(), "--cgroup",
                                   "lab/*", "--interval", "200ms", "--duration", "10m"});
  return Headroom(std::move(options));
}

}  // namespace headroom
