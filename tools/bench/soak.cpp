#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "recorder/os/clock.h"
#include "schema/db/open.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/collect_lab.h"

namespace headroom {
namespace {

constexpr int64_t kSoakAlive = 36;
constexpr int64_t kSoakChurnMs = 200;
constexpr int64_t kSoakChurnsPerReading = 25;
constexpr int64_t kSoakLines = 20;

struct SoakReading {
  double rss_mib = 0;
  double descriptors = 0;
  double file_mib = 0;  // With the WAL.
};

SoakReading TakeSoakReading(const Contender& recorder, const CgroupLab& lab) {
  const FileSizes sizes = SizesOf(lab.database());
  return {static_cast<double>(recorder.RssBytes()) / kMiB,
          static_cast<double>(recorder.OpenFiles().size()),
          static_cast<double>(sizes.file_bytes + sizes.wal_bytes) / kMiB};
}

// Each throws if it fails.
void RunSoakReaders(const CgroupLab& lab) {
  MeasureCommand({HEADROOM_BINARY, "status", "--db", lab.database(), "--window", "10s"});
  const std::string sql =
      "SELECT name, avg(cpu_cores) FROM samples"
      " WHERE time > datetime('now', '-10 seconds') GROUP BY name";
  MeasureCommand({"sqlite3", "-readonly", "-cmd", ".timeout 5000", lab.database(), sql});
}

// Caches and the file fill up in the first half. The last quarter's highest may then exceed that of
// the quarter before by a little, since all of them swing with retention and churn.
bool JudgeFlatness(std::string_view name, std::span<const SoakReading> readings,
                   double SoakReading::* figure) {
  constexpr double kMostGrowth = 1.03;
  const size_t quarter = readings.size() / 4;
  const auto highest = [&](std::span<const SoakReading> part) {
    return std::ranges::max(part, {}, figure).*figure;
  };
  const double before = highest(readings.last(2 * quarter).first(quarter));
  const double after = highest(readings.last(quarter));
  const bool flat = after <= before * kMostGrowth;
  fmt::print("{:<18} at most {:.2f} in the third quarter and {:.2f} in the last: {}\n", name,
             before, after, flat ? "flat" : "GROWING");
  return flat;
}

}  // namespace

bool BenchSoak(int64_t minutes, const std::vector<std::string>& record_options) {
  if (minutes < 1) throw Error("the soak needs at least a minute");
  CgroupLab lab(kSecondMs);
  while (lab.size() < kSoakAlive) lab.AddContainer();
  std::vector<std::string> options{"--interval",  "100ms", "--retain-raw", "30s",
                                   "--retain-5m", "5m",    "--retain-1h",  "1h",
                                   "--max-size",  "3Mi"};
  options.insert(options.end(), record_options.begin(), record_options.end());
  const std::vector<std::string> command = lab.RecordCommand(options);
  Contender recorder([&] { BecomeCommand(command); });

  const int64_t began_us = SystemClock().MonotonicUs();
  std::vector<SoakReading> readings;
  int64_t lines = 0;
  fmt::print("minute  RSS MiB  descriptors  file MiB  CPU s\n");
  while (lines < kSoakLines) {
    for (int64_t churn = 0; churn < kSoakChurnsPerReading; ++churn) {
      lab.RemoveOldestContainer();
      lab.AddContainer();
      PauseMs(kSoakChurnMs);
    }
    const double cpu_s = recorder.CpuUs() / 1e6;
    const SoakReading& reading = readings.emplace_back(TakeSoakReading(recorder, lab));
    RunSoakReaders(lab);
    const int64_t elapsed_ms = (SystemClock().MonotonicUs() - began_us) / 1000;
    const int64_t lines_due = elapsed_ms * kSoakLines / (minutes * kMinuteMs);
    if (std::exchange(lines, lines_due) == lines_due) continue;
    fmt::print("{:6.1f}  {:7.2f}  {:11.0f}  {:8.2f}  {:5.1f}\n",
               static_cast<double>(elapsed_ms) / kMinuteMs, reading.rss_mib, reading.descriptors,
               reading.file_mib, cpu_s);
    std::ignore = std::fflush(stdout);
  }
  recorder.Stop();
  MeasureCommand({HEADROOM_BINARY, "check", "--db", lab.database()});
  const int64_t errors =
      OpenForReading(lab.database()).Int("SELECT max(errors) FROM recorder_health").value_or(0);
  fmt::print("{} containers came and went; {} failed writes; `check` passed\n",
             std::ssize(readings) * kSoakChurnsPerReading, errors);
  const std::array flat{JudgeFlatness("RSS, MiB", readings, &SoakReading::rss_mib),
                        JudgeFlatness("descriptors", readings, &SoakReading::descriptors),
                        JudgeFlatness("file and WAL, MiB", readings, &SoakReading::file_mib)};
  return errors == 0 && std::ranges::all_of(flat, std::identity());
}

}  // namespace headroom
