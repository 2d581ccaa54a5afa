#include <fmt/core.h>

#include <exception>
#include <string>
#include <vector>

#include "recorder/os/log.h"
#include "tools/bench/benchmarks.h"

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && words[0] == "collect") {
      headroom::BenchCollect(words.size() > 1 ? std::stoll(words[1]) : 1000,
                             words.size() > 2 ? std::stoll(words[2]) : 300);
      return 0;
    }
    if (words.size() == 2 && words[0] == "year") {
      headroom::BenchYear(words[1]);
      return 0;
    }
    if (!words.empty() && words[0] == "import") {
      headroom::BenchImport({words.begin() + 1, words.end()});
      return 0;
    }
    headroom::Log(
        "usage: tools/bench/run collect [CGROUPS [SECONDS]] | year FILE | import [ARG...]");
    return 2;
  } catch (const std::exception& failure) {
    headroom::Log(failure.what());
    return 1;
  }
}
