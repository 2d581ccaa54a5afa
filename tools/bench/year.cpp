#include <fmt/core.h>

#include <cmath>

#include "recorder/os/clock.h"
#include "schema/db/file_state.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/measure.h"
#include "tools/bench/simulation.h"

namespace headroom {
namespace {

// Every container's values sweep evenly over these ranges within 180 samples. So an hour at 20 s,
// or a day at 5 minutes, fills the same histogram bins as it would at 5 s.
constexpr int kSweepSamples = 180;
constexpr double kCpuRange = 35;
constexpr double kMemoryRange = 2;

Activity Sweep(int container, int64_t unix_ms, int64_t interval_ms) {
  const double phase =
      static_cast<double>((unix_ms / interval_ms * 67 + container) % kSweepSamples) / kSweepSamples;
  const double base_bytes = 50.0 * kMiB * (1 + container % 40);
  return {.cores = 0.002 * (1 + container % 25) * std::pow(kCpuRange, phase),
          .memory_bytes = base_bytes * std::pow(kMemoryRange, phase),
          .peak_bytes = base_bytes * 3,
          .read_bytes_per_s = phase > 0.9 ? 2e5 : 0,
          .write_bytes_per_s = 3e4,
          .rx_bytes_per_s = 4e4,
          .tx_bytes_per_s = 2e4};
}

void PrintContents(const std::string& file) {
  Connection db = OpenForReading(file);
  const FileSizes sizes = SizesOf(file);
  fmt::print("file and WAL  {:.0f} MB, with {} days of hourly rollups\n",
             static_cast<double>(sizes.file_bytes + sizes.wal_bytes) / 1e6,
             db.Int("SELECT count(*) / 24 FROM node_samples_1h").value_or(0));
  std::vector<std::pair<std::string, int64_t>> tables;
  for (Cursor rows = db.Query("SELECT name, pgsize FROM dbstat('main', 1) WHERE pgsize > 1e7");
       rows.Next();) {
    tables.emplace_back(rows.Text(0), rows.Int(1));
  }
  for (const auto& [table, bytes] : tables) {
    const int64_t rows = db.Int("SELECT count(*) FROM " + table).value_or(1);
    fmt::print("  {:24} {:4} MB, {:4} bytes a row\n", table, bytes / 1'000'000, bytes / rows);
    if (table.find("histogram") == std::string::npos) continue;
    const auto bins = [&db, &name = table](std::string_view place) {
      Cursor row = db.Query(fmt::format("SELECT cpu, memory FROM {} ORDER BY id {}", name, place));
      if (!row.Next()) return size_t{0};
      return Histogram::Decode(row.Bytes(0)).bins().size() +
             Histogram::Decode(row.Bytes(1)).bins().size();
    };
    fmt::print("  {:24} {} bins in an early row, {} in one at 5 s\n", table,
               bins("LIMIT 1 OFFSET 200"), bins("DESC LIMIT 1 OFFSET 100"));
  }
}

void PrintQueryTimes(const std::string& file) {
  const auto print = [](std::string_view label, const std::vector<std::string>& words) {
    const Cost cost = MedianOfRuns(words);
    fmt::print("{:36} {:6.1f} ms ({:.1f} ms of CPU)\n", label, cost.wall_ms, cost.cpu_ms);
  };
  print("status, one container, 400d",
        {HEADROOM_BINARY, "status", "service-7", "--db", file, "--window", "400d"});

  // The newest sample stands in for 'now', which the simulation has left behind.
  Connection db = OpenForReading(file);
  const std::string ten_days_back = FormatUtc(NewestMs(db).value_or(0) - (10 * kDayMs));
  print("history, one hour ten days back", {HEADROOM_BINARY, "history", "service-7", "--db", file,
                                            "--at", ten_days_back, "--format", "json"});
  print("status of all, ten days back",
        {HEADROOM_BINARY, "status", "--db", file, "--at", ten_days_back});
  const std::string p95_sql =
      "select weighted_percentile(cpu_cores, interval_s, 95) from all_samples"
      " where name = 'service-7'";
  print("sql, p95 of one container, 14 days", {HEADROOM_BINARY, "sql", "--db", file, p95_sql});
  print("sqlite3, mean CPU by name, 5 minutes",
        {"sqlite3", "-readonly", file,
         fmt::format("select name, avg(cpu_cores) from samples where time > datetime('{}','-5 "
                     "minutes') group by 1",
                     FormatUtc(NewestMs(db).value_or(0)))});
}

}  // namespace

void BenchYear(const std::string& file) {
  // Not on an hour, since a window's edges cost most when they are ragged.
  const int64_t end_ms = FloorTo(SystemClock().Now().unix_ms, kHourMs) - 23 * kMinuteMs;
  {
    Simulation simulation(file, FloorTo(end_ms - 401 * kDayMs, kDayMs), Sweep);
    simulation.RunUntil(FloorTo(end_ms - 35 * kDayMs, kDayMs), 5 * kMinuteMs, 48);
    simulation.RunUntil(FloorTo(end_ms - 14 * kDayMs, kDayMs), 20 * kSecondMs, 45);
    simulation.RunUntil(end_ms - kDayMs, 5 * kSecondMs, 180);
  }
  {
    // One more day, with upkeep after every tick as in the recorder, meets every kind of step.
    Connection db = OpenForReading(file);
    const int64_t newest_ms = NewestMs(db).value_or(0);
    Simulation simulation(file, 0, Sweep);
    simulation.RunUntil(newest_ms + kDayMs, 5 * kSecondMs, 1);
    fmt::print("longest maintenance step  {:.1f} ms ({:.1f} ms of CPU)\n",
               static_cast<double>(simulation.longest_step_us) / 1000,
               static_cast<double>(simulation.longest_step_cpu_us) / 1000);
    PrintContents(file);
  }
  PrintQueryTimes(file);
}

}  // namespace headroom
