#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "schema/db/open.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/measure.h"

namespace headroom {
namespace {

constexpr int64_t kTraceStartS = 1'375'308'176;

// Removed with all that is in it.
struct ImportScratch {
  ImportScratch() { std::filesystem::create_directory(path); }
  ImportScratch(const ImportScratch&) = delete;
  ImportScratch& operator=(const ImportScratch&) = delete;
  ~ImportScratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("headroom-import-bench-{}", getpid());
};

// As in the Bitbrains trace, values are means of 15 readings, so most have every digit; half of the
// rates are zero; and a machine is resized about 17 times a month.
void WriteGwaTraces(const std::filesystem::path& folder, int64_t days) {
  std::filesystem::create_directory(folder);
  std::mt19937 random(1);
  std::lognormal_distribution<double> spread(0, 0.8);
  const auto around = [&](double usual) { return std::round(usual * spread(random) * 15) / 15; };
  const auto rate = [&] { return random() % 2 == 0 ? 0 : around(40); };
  for (int machine = 0; machine < 60; ++machine) {
    std::ofstream file(folder / fmt::format("{}.csv", machine));
    file << "Timestamp [ms];\tCPU cores;\tCPU capacity provisioned [MHZ];\tCPU usage [MHZ];\t"
            "CPU usage [%];\tMemory capacity provisioned [KB];\tMemory usage [KB];\t"
            "Disk read throughput [KB/s];\tDisk write throughput [KB/s];\t"
            "Network received throughput [KB/s];\tNetwork transmitted throughput [KB/s]\r\n";
    const int cores = 1 << (machine % 4);
    for (int64_t row = 0; row < days * 288; ++row) {
      const double percent = std::min(100.0, around(1 + (machine % 20)));
      file << fmt::format("{};\t{};\t{};\t{};\t{};\t{}.0;\t{}", kTraceStartS + (row * 300), cores,
                          cores * 2925.99945, cores * 29.2599945 * percent, percent,
                          (4 + ((row + machine) / 500 % 2)) * kMiB, around(4e5));
      for (int column = 0; column < 4; ++column) file << fmt::format(";\t{}", rate());
      file << "\r\n";
    }
  }
}

void WriteNativeCsv(const std::filesystem::path& path) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> spread(0, 0.5);
  std::ofstream file(path);
  file << "time,name,cpu_cores,memory_bytes,memory_limit_bytes\n";
  for (int64_t row = 0; row < 1'000'000; ++row) {
    const double cores = spread(random);
    file << fmt::format("{},service-{},{:.4f},{:.0f},{}\n",
                        FormatUtc((kTraceStartS + (row / 100 * 15)) * kSecondMs), row % 100, cores,
                        spread(random) * kGiB, 8 * kGiB);
  }
}

void MeasureImport(std::string_view title, std::vector<std::string> words,
                   const std::filesystem::path& scratch) {
  const std::filesystem::path database = scratch / "output" / "imported.db";
  words.insert(words.begin(), {HEADROOM_BINARY, "import", "--db", database});
  std::vector<Cost> runs(7);
  for (Cost& run : runs) {
    std::filesystem::remove_all(database.parent_path());
    std::filesystem::create_directory(database.parent_path());
    run = MeasureCommand(words);
  }
  std::ranges::sort(runs, {}, &Cost::cpu_ms);
  const Cost& median = runs[runs.size() / 2];
  const int64_t rows =
      OpenForReading(database).Int("SELECT sum(samples) FROM containers").value_or(0);
  fmt::print(
      "{}: {} rows, {:.2f} s of CPU ({:.2f} to {:.2f}), {:.0f} rows per CPU second, {:.2f} s in "
      "all, peak {}\n",
      title, rows, median.cpu_ms / 1000, runs.front().cpu_ms / 1000, runs.back().cpu_ms / 1000,
      static_cast<double>(rows) * 1000 / median.cpu_ms, median.wall_ms / 1000,
      FormatBytes(static_cast<double>(median.peak_rss_bytes)));
}

}  // namespace

void BenchImport(const std::vector<std::string>& arguments) {
  const ImportScratch scratch;
  if (!arguments.empty()) {
    MeasureImport("the given input", arguments, scratch.path);
    return;
  }
  const std::filesystem::path input = scratch.path / "input";
  WriteNativeCsv(input);
  MeasureImport("CSV of 100 containers at 15 s", {input}, scratch.path);
  for (const int64_t days : {30, 120}) {
    std::filesystem::remove_all(input);
    WriteGwaTraces(input, days);
    MeasureImport(fmt::format("GWA traces of 60 machines for {} days", days),
                  {input, "--from", "gwa"}, scratch.path);
  }
}

}  // namespace headroom
