#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "schema/model/identity.h"
#include "tests/support/engine.h"

namespace headroom {

// What the comparisons with VictoriaMetrics and Prometheus share.

// VictoriaMetrics with its cache off, and no limit that a benchmark's data would meet.
Engine StartVictoriaMetrics(const PrivateNetwork& network, const std::filesystem::path& folder);

// Sends series to its /api/v1/import, a few megabytes at a time.
class SeriesUpload {
 public:
  explicit SeriesUpload(const Engine& engine) : engine_(engine) {}

  void Add(const Labels& labels, std::span<const int64_t> times_ms, std::span<const double> values);
  // Also has it merge its files, which is when it is smallest and fastest.
  void Finish();

 private:
  void Send();

  const Engine& engine_;
  std::string lines_;
};
void MergeFully(const Engine& victoria_metrics);

// Runs the two in turns, and gives the median wall time of each.
std::pair<double, double> MediansMs(int runs, const std::function<void()>& ours,
                                    const std::function<void()>& theirs);
// One line with both times, their ratio, and whether ours is at least `least_speedup` times faster.
void PrintRace(std::string_view work, std::pair<double, double> medians_ms, double least_speedup);

int64_t FolderBytes(const std::filesystem::path& folder);

}  // namespace headroom
