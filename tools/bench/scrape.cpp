#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"
#include "tests/support/web.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/collect_lab.h"

namespace headroom {

void BenchScrape() {
  constexpr int kScrapes = 9;
  CgroupLab lab(kSecondMs);
  lab.GrowTo(1000);
  Process recorder(lab.RecordCommand({"--interval", "1s", "--duration", "5m", "--listen", "0"}));
  const std::string url = ListeningUrl(recorder);
  PauseMs(5 * kSecondMs);
  std::vector<double> times_ms;
  size_t size_bytes = 0;
  for (int scrape = 0; scrape < kScrapes; ++scrape) {
    PauseMs(2100);  // Each finds new ticks, and so nothing that is ready.
    const Finished curl =
        RunProcess({"curl", "--silent", "--fail", "--noproxy", "*", "-o", "/dev/null", "-w",
                    "%{time_total} %{size_download}", url + "/metrics"});
    if (curl.status != 0) throw Error("the scrape failed");
    times_ms.push_back(std::stod(curl.out) * kSecondMs);
    size_bytes = std::stoul(curl.out.substr(curl.out.find(' ')));
  }
  std::ranges::sort(times_ms);
  fmt::print("a scrape of {} containers, {}: {:.1f} ms, from {:.1f} to {:.1f}; target 50, {}\n",
             lab.size(), FormatBytes(static_cast<double>(size_bytes)), times_ms[kScrapes / 2],
             times_ms.front(), times_ms.back(), times_ms[kScrapes / 2] < 50 ? "met" : "MISSED");
  for (const char* route : {"/metrics", "/api/v1/status"}) {
    const std::string said =
        RunProcess({"wrk", "-t1", "-c32", "-d10s", "--timeout=15s", url + route}).out;
    fmt::print("wrk with 32 connections for 10 s on {}: {}", route,
               said.substr(said.rfind('\n', said.find("requests in"))));
  }
  recorder.Stop(SIGTERM);
  fmt::print("ticks skipped or dropped: {}; target 0\n",
             Sqlite(lab.database(),
                    "SELECT sum(skipped_ticks + dropped_ticks) || ' of ' || count(*)"
                    " FROM recorder_health"));
}

}  // namespace headroom
