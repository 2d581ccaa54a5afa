#include <fmt/core.h>

#include <exception>
#include <string>
#include <vector>

#include "recorder/os/log.h"
#include "tools/bench/benchmarks.h"

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::string part = words.size() > 1 ? words[1] : "";
    if (!words.empty() && words[0] == "collect" &&
        (part.empty() || part == "cost" || part == "scale")) {
      if (part != "scale") headroom::BenchCollectCost();
      if (part != "cost") headroom::BenchCollectScale();
      return 0;
    }
    if (!words.empty() && words[0] == "soak") {
      const bool timed = !part.empty() && !part.starts_with('-');
      const std::vector<std::string> options(words.begin() + (timed ? 2 : 1), words.end());
      return headroom::BenchSoak(timed ? std::stoll(part) : 20, options) ? 0 : 1;
    }
    if (words.size() == 2 && words[0] == "status") {
      headroom::BenchStatus(words[1]);
      return 0;
    }
    if (words.size() == 2 && words[0] == "report") {
      headroom::BenchReport(words[1]);
      return 0;
    }
    if (words.size() == 2 && words[0] == "size") {
      headroom::BenchSize(words[1]);
      return 0;
    }
    if (words.size() == 2 && words[0] == "year") {
      headroom::BenchYear(words[1]);
      return 0;
    }
    headroom::Log(
        "usage: tools/bench/run collect [cost|scale] | soak [MINUTES] [OPTION...] | year FILE");
    return 2;
  } catch (const std::exception& failure) {
    headroom::Log(failure.what());
    return 1;
  }
}
