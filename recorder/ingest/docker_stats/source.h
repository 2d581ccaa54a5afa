#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recorder/ingest/docker_stats/reading.h"
#include "recorder/ingest/input_file.h"
#include "recorder/ingest/options.h"
#include "recorder/ingest/staging.h"

namespace headroom {

struct DockerContainer {
  std::string node;
  std::string name;
  std::string id;  // Docker's. It stays through a restart, and is empty if the log lacks it.

  auto operator<=>(const DockerContainer&) const = default;
};

// A log does not say when a run started, so its rows are matched by time with the runs of earlier
// imports. Otherwise two logs that overlap could put one row in two runs.
struct HeldDockerRun {
  std::string container_id;
  int64_t last_ms = 0;
};
// Each container's, by the time of their first row.
using HeldDockerRuns = std::map<DockerContainer, std::map<int64_t, HeldDockerRun>>;
HeldDockerRuns ReadHeldDockerRuns(const std::filesystem::path& database);

// Stages logs of `docker stats` or `podman stats`, which may come in any order.
class DockerStatsSource {
 public:
  DockerStatsSource(const ImportOptions& options, Staging& staging)
      : options_(options), staging_(staging), readings_(staging.scratch_folder()) {}

  // These throw Error.
  void Read(const InputFile& file, const ImportProgress& progress);
  void Finish(const HeldDockerRuns& held);

 private:
  struct Total {
    int64_t unix_ms = 0;
    double bytes = 0;
  };
  // One container, as its readings go by in order of time.
  struct Track {
    DockerContainer container;
    std::optional<uint32_t> series;  // Of its current run.
    std::string container_id;
    bool has_ended = false;  // Its last run is known to be over.
    std::map<Metric, Total> totals;
  };

  void Add(DockerReading& reading);
  std::map<std::string, double> SettleHostMemory();
  void Stage(StagedRow row, const HeldDockerRuns& held);
  void EndRun(Track& track, int64_t unix_ms);
  uint32_t SeriesAt(Track& track, int64_t unix_ms, const HeldDockerRuns& held);

  const ImportOptions& options_;
  Staging& staging_;
  RowSorter readings_;  // Their series is a place in `tracks_`.
  std::vector<Track> tracks_;
  std::map<DockerContainer, uint32_t> track_of_;
  std::map<std::string, double> largest_limit_bytes_;  // By node.
};

}  // namespace headroom
