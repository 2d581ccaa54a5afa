#include "tools/bench/measure.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "recorder/os/clock.h"
#include "recorder/os/directory.h"
#include "recorder/sources/parse.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"

namespace headroom {

Cost AwaitCost(int child, const std::string& name) {
  // Its I/O counters can be read only until it is reaped.
  siginfo_t ended{};
  waitid(P_PID, child, &ended, WEXITED | WNOWAIT);
  const Count written_bytes =
      PickCount(Directory("/proc").Read(fmt::format("{}/io", child)), "wchar:");
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || status != 0) throw Error(name + " failed");
  const auto to_ms = [](timeval time) {
    return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1000;
  };
  return {0, to_ms(usage.ru_utime) + to_ms(usage.ru_stime), usage.ru_maxrss * kKiB,
          written_bytes.value_or(0)};
}

Cost MeasureCommand(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const int64_t began_us = SystemClock().MonotonicUs();
  const pid_t child = fork();
  if (child == 0) {
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    if (!nowhere) _exit(127);
    dup2(nowhere.get(), STDOUT_FILENO);
    dup2(nowhere.get(), STDERR_FILENO);
    execvp(argv[0], argv.data());
    _exit(127);
  }
  Cost cost = AwaitCost(child, words.front());
  cost.wall_ms = static_cast<double>(SystemClock().MonotonicUs() - began_us) / 1000;
  return cost;
}

Cost MedianOfRuns(const std::vector<std::string>& words) {
  std::vector<Cost> runs(9);
  for (Cost& run : runs) run = MeasureCommand(words);
  std::ranges::sort(runs, {}, &Cost::wall_ms);
  return runs[runs.size() / 2];
}

}  // namespace headroom
