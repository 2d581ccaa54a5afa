#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/web.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/comparison.h"
#include "tools/bench/measure.h"
#include "tools/bench/trace.h"

namespace headroom {

void BenchReport(const std::filesystem::path& folder) {
  const Trace trace = LoadTrace(folder);
  const TempDir scratch;
  const PrivateNetwork network;
  const Engine engine = StartVictoriaMetrics(network, scratch.path());
  SeriesUpload upload(engine);
  int64_t end_ms = 0;
  for (size_t machine = 0; machine < trace.machines.size(); ++machine) {
    std::vector<int64_t> times_ms;
    std::map<std::string, std::vector<double>> columns;
    for (const Trace::Row& row : trace.machines[machine]) {
      times_ms.push_back(row.unix_ms);
      columns["cpu_cores"].push_back(row.activity.cores);
      columns["memory_bytes"].push_back(row.activity.memory_bytes);
    }
    end_ms = std::max(end_ms, times_ms.back());
    for (const auto& [name, values] : columns) {
      upload.Add({{"__name__", name}, {"machine", std::to_string(machine)}}, times_ms, values);
    }
  }
  upload.Finish();

  const auto theirs = [&] {
    for (const char* metric : {"cpu_cores", "memory_bytes"}) {
      const std::string query = fmt::format("quantile_over_time(0.95, {}[30d])", metric);
      if (engine.Query(query, end_ms).size() != trace.machines.size())
        throw Error(query + " failed");
    }
  };
  fmt::print("report on the Bitbrains month, against VictoriaMetrics' two p95 queries\n");
  for (const std::string format : {"table", "html"}) {
    const auto ours = [&] {
      MeasureCommand({HEADROOM_BINARY, "report", "--db", trace.database, "--format", format});
    };
    PrintRace("as " + format, MediansMs(15, ours, theirs), 1);
  }
}

}  // namespace headroom
