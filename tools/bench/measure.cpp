#include "tools/bench/measure.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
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
  // A fork would charge the command for copying this process, which holds a month of data.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot start " + words.front());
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
