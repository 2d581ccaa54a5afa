#include <algorithm>
#include <cstdio>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "tools/bench/benchmarks.h"

namespace headroom {
namespace {

using Words = std::vector<std::string>;

// Returns false for words that name no benchmark.
bool RunBenchmark(const std::string& name, const Words& rest) {
  const std::string first = rest.empty() ? "" : rest.front();
  const std::filesystem::path folder = first.empty() ? HEADROOM_BENCH_DATA : first;
  const std::vector<std::pair<std::string, std::function<void()>>> comparisons{
      {"collect", BenchCollectCost},
      {"scale", BenchCollectScale},
      {"scrape", BenchScrape},
      {"page", BenchPage},
      {"status", [&] { BenchStatus(folder); }},
      {"report", [&] { BenchReport(folder); }},
      {"size", [&] { BenchSize(folder); }},
      {"alerts", [&] { BenchAlerts(folder); }},
      {"advice", [&] { BenchAdvice(folder); }},
      {"forecast", [&] { BenchForecast(folder); }}};
  bool found = false;
  for (const auto& [each, run] : comparisons) {
    if (name != each && name != "all") continue;
    run();
    found = true;
  }
  if (name == "soak") {
    const bool timed = !first.empty() && !first.starts_with('-');
    if (!BenchSoak(timed ? std::stoll(first) : 20, {rest.begin() + (timed ? 1 : 0), rest.end()})) {
      throw Error("it did not stay flat");
    }
  } else if (name == "year" && rest.size() == 1) {
    BenchYear(first);
  } else if (name == "engine") {
    BenchEngine(HEADROOM_BENCH_DATA, first.empty() ? "prometheus" : first);
  } else if (name == "import") {
    BenchImport(rest);
  } else {
    return found;
  }
  return true;
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) {
  setlinebuf(stdout);
  try {
    if (argc > 1 && headroom::RunBenchmark(argv[1], {argv + 2, argv + argc})) return 0;
    headroom::Log("the benchmarks are listed at the top of tools/bench/run");
    return 2;
  } catch (const std::exception& failure) {
    headroom::Log(failure.what());
    return 1;
  }
}
