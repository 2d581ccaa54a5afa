#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>

#include "recorder/os/clock.h"
#include "recorder/store/store.h"
#include "schema/db/file_state.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/measure.h"

namespace headroom {
namespace {

constexpr int kContainers = 100;
// Every container's values sweep evenly over these ranges within 180 samples. So an hour at 20 s,
// or a day at 5 minutes, fills the same histogram bins as it would at 5 s.
constexpr int kSweepSamples = 180;
constexpr double kCpuRange = 35;
constexpr double kMemoryRange = 2;

int64_t ThreadCpuUs() {
  timespec time{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) != 0) throw Error("cannot read the CPU clock");
  return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

// Containers that all use CPU, memory, disk and network at every tick, as a recorder would see
// them.
class Simulation {
 public:
  Simulation(const std::string& file, int64_t start_ms) : store_(file) {
    batch_ = {.time = {NewestMs(store_.db()).value_or(start_ms)},
              .node = "simulated",
              .capacity = {256 * kGiB, 64, 256 * kGiB, 64, ""}};
    for (int number = 0; number < kContainers; ++number) {
      const std::string name = fmt::format("service-{}", number);
      batch_.containers.push_back(
          {std::make_shared<Identity>(
               Identity{.container_id = StableHash(name), .name = name, .runtime = "docker"}),
           std::make_shared<Limits>(
               Limits{.memory_bytes = Limit::Own(8 * kGiB), .cpu_cores = Limit::Own(4)})});
    }
  }

  void RunUntil(int64_t end_ms, int64_t interval_ms, int64_t ticks_between_upkeep) {
    while (batch_.time.unix_ms + interval_ms <= end_ms) {
      const int64_t now_ms = batch_.time.unix_ms + interval_ms;
      batch_.time = {now_ms, now_ms, now_ms};
      batch_.interval_ms = interval_ms;
      for (int number = 0; number < kContainers; ++number) {
        batch_.containers[number].sample = SampleOf(number, interval_ms);
      }
      batch_.node_sample = SampleOf(kContainers, interval_ms);
      store_.Write(batch_);
      if (++ticks_ % ticks_between_upkeep == 0) Maintain();
    }
  }

  int64_t longest_step_us = 0;
  int64_t longest_step_cpu_us = 0;

 private:
  void Maintain() {
    for (bool more = true; more;) {
      const int64_t began_us = SystemClock().MonotonicUs();
      const int64_t began_cpu_us = ThreadCpuUs();
      more = store_.Maintain();
      longest_step_us = std::max(longest_step_us, SystemClock().MonotonicUs() - began_us);
      longest_step_cpu_us = std::max(longest_step_cpu_us, ThreadCpuUs() - began_cpu_us);
    }
  }

  Sample SampleOf(int number, int64_t interval_ms) {
    using enum Metric;
    const double phase =
        static_cast<double>((ticks_ * 67 + number) % kSweepSamples) / kSweepSamples;
    const double seconds = ToSeconds(interval_ms);
    const auto jitter = [&] { return std::uniform_real_distribution(0.5, 1.5)(random_); };
    const auto pages = [](double bytes) { return std::round(bytes / 4096) * 4096; };
    const double cores = 0.002 * (1 + number % 25) * std::pow(kCpuRange, phase);
    const double base_bytes = 50.0 * kMiB * (1 + number % 40);
    const double bytes = base_bytes * std::pow(kMemoryRange, phase);
    const double periods = std::round(seconds * 10 * std::min(1.0, jitter()));
    Sample sample{interval_ms, {}};
    for (const auto& [metric, amount] : std::initializer_list<std::pair<Metric, double>>{
             {kCpu, cores * seconds * 1e6},
             {kCpuSystem, cores * seconds * 2e5 * jitter()},
             {kCpuPeriods, periods},
             {kCpuThrottledPeriods, cores > 1 ? periods * jitter() / 10 : 0},
             {kMemory, pages(bytes)},
             {kMemoryUsage, pages(bytes * 1.3)},
             {kMemoryAnon, pages(bytes * 0.8)},
             {kMemoryFile, pages(bytes * 0.5)},
             {kSwap, 0},
             {kMemoryPeak, pages(base_bytes * 3)},
             {kDiskRead, phase > 0.9 ? pages(2e5 * seconds * jitter()) : 0},
             {kDiskWrite, pages(3e4 * seconds * jitter())},
             {kNetRx, 4e4 * seconds * jitter()},
             {kNetTx, 2e4 * seconds * jitter()},
             {kCpuPressure, cores * seconds * 1e4 * jitter()},
             {kMemoryPressure, 0},
             {kIoPressure, phase > 0.9 ? 1e3 * seconds * jitter() : 0},
             {kPids, 20 * jitter()},
             {kOomKills, 0}}) {
      sample.amounts.Set(metric, std::round(amount));
    }
    return sample;
  }

  Store store_;
  Batch batch_;
  int64_t ticks_ = 0;
  std::mt19937_64 random_{1};
};

void PrintContents(const std::string& file) {
  Connection db = OpenForReading(file);
  const FileSizes sizes = SizesOf(file);
  fmt::print("file and WAL  {:.0f} MB, with {} days of hourly rollups\n",
             static_cast<double>(sizes.file_bytes + sizes.wal_bytes) / 1e6,
             db.Int("SELECT count(*) / 24 FROM _bucket WHERE span_ms = 3600000").value_or(0));
  std::vector<std::pair<std::string, int64_t>> tables;
  for (Cursor rows = db.Query("SELECT name, pgsize FROM dbstat('main', 1) WHERE pgsize > 1e7");
       rows.Next();) {
    tables.emplace_back(rows.Text(0), rows.Int(1));
  }
  for (const auto& [table, bytes] : tables) {
    const int64_t rows = db.Int("SELECT count(*) FROM " + table).value_or(1);
    fmt::print("  {:24} {:4} MB, {:4} bytes a row\n", table, bytes / 1'000'000, bytes / rows);
  }
  for (const std::string table : {"_container_histogram_1h", "_container_histogram_1d"}) {
    const auto bins = [&](std::string_view place) {
      Cursor row = db.Query(fmt::format("SELECT cpu, memory FROM {} ORDER BY id {}", table, place));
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
  for (const std::string window : {"5m", "1d", "30d"}) {
    print("status, 100 containers, " + window,
          {HEADROOM_BINARY, "status", "--db", file, "--window", window});
  }
  // The newest sample stands in for 'now', which the simulation has left behind.
  Connection db = OpenForReading(file);
  print("sqlite3, mean CPU by name, 5 minutes",
        {"sqlite3", "-readonly", file,
         fmt::format("select name, avg(cpu_cores) from samples where time > datetime('{}','-5 "
                     "minutes') group by 1",
                     db.Text("SELECT max(time) FROM _tick"))});
}

}  // namespace

void BenchYear(const std::string& file) {
  // Not on an hour, since a window's edges cost most when they are ragged.
  const int64_t end_ms = FloorTo(SystemClock().Now().unix_ms, kHourMs) - 23 * kMinuteMs;
  {
    Simulation simulation(file, FloorTo(end_ms - 401 * kDayMs, kDayMs));
    simulation.RunUntil(FloorTo(end_ms - 35 * kDayMs, kDayMs), 5 * kMinuteMs, 48);
    simulation.RunUntil(FloorTo(end_ms - 2 * kDayMs, kDayMs), 20 * kSecondMs, 45);
    simulation.RunUntil(end_ms - kDayMs, 5 * kSecondMs, 1);
  }
  {
    // One more day, with upkeep after every tick as in the recorder, meets every kind of step.
    Connection db = OpenForReading(file);
    const int64_t newest_ms = NewestMs(db).value_or(0);
    Simulation simulation(file, 0);
    simulation.RunUntil(newest_ms + kDayMs, 5 * kSecondMs, 1);
    fmt::print("longest maintenance step  {:.1f} ms ({:.1f} ms of CPU)\n",
               static_cast<double>(simulation.longest_step_us) / 1000,
               static_cast<double>(simulation.longest_step_cpu_us) / 1000);
    PrintContents(file);
  }
  PrintQueryTimes(file);
}

}  // namespace headroom
