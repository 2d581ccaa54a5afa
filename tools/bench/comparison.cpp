#include "tools/bench/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "recorder/os/clock.h"
#include "recorder/os/http_session.h"
#include "schema/db/json_columns.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"
#include "tests/support/web.h"

namespace headroom {

Engine StartVictoriaMetrics(const PrivateNetwork& network, const std::filesystem::path& folder) {
  return {network,
          "victoria-metrics",
          folder,
          {"-retentionPeriod=100y", "-search.maxQueryDuration=10m", "-memory.allowedBytes=4GB"}};
}

void SeriesUpload::Add(const Labels& labels, std::span<const int64_t> times_ms,
                       std::span<const double> values) {
  lines_ += fmt::format(R"({{"metric":{},"timestamps":[{}],"values":[{}]}})", LabelsToJson(labels),
                        fmt::join(times_ms, ","), fmt::join(values, ","));
  lines_ += '\n';
  if (std::ssize(lines_) > 8 * kMiB) Send();
}

void SeriesUpload::Send() {
  const HttpOutcome outcome = HttpSession().Make(
      {engine_.url + "/api/v1/import", {}, lines_, 10 * kMinuteMs, "", [](std::string_view) {}});
  if (outcome.status / 100 != 2) {
    throw Error(fmt::format("the upload failed: {} {}", outcome.status, outcome.trouble));
  }
  lines_.clear();
}

void SeriesUpload::Finish() {
  Send();
  MergeFully(engine_);
}

void MergeFully(const Engine& victoria_metrics) {
  victoria_metrics.Flush();
  Fetch(victoria_metrics.url + "/internal/force_merge");
  do {
    std::this_thread::sleep_for(std::chrono::seconds(2));
  } while (Fetch(victoria_metrics.url + "/metrics").body.find("\nvm_active_force_merges 0") ==
           std::string::npos);
}

std::pair<double, double> MediansMs(int runs, const std::function<void()>& ours,
                                    const std::function<void()>& theirs) {
  std::array<std::vector<double>, 2> times_ms;
  for (int run = 0; run < 2 * runs; ++run) {
    const int64_t began_us = SystemClock().MonotonicUs();
    run % 2 == 0 ? ours() : theirs();
    times_ms[run % 2].push_back(static_cast<double>(SystemClock().MonotonicUs() - began_us) / 1000);
  }
  for (std::vector<double>& each : times_ms) std::ranges::sort(each);
  return {times_ms[0][runs / 2], times_ms[1][runs / 2]};
}

void PrintRace(std::string_view work, std::pair<double, double> medians_ms, double least_speedup) {
  const auto [ours_ms, theirs_ms] = medians_ms;
  fmt::print("{:42} {:7.1f} ms against {:8.1f} ms: {:6.1f} times as fast, target {}, {}\n", work,
             ours_ms, theirs_ms, theirs_ms / ours_ms, least_speedup,
             theirs_ms >= least_speedup * ours_ms ? "met" : "MISSED");
}

int64_t FolderBytes(const std::filesystem::path& folder) {
  int64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += static_cast<int64_t>(entry.file_size());
  }
  return bytes;
}

}  // namespace headroom
