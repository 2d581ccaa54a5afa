#include "recorder/ingest/docker_stats/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "recorder/ingest/docker_stats/host_memory.h"
#include "recorder/ingest/docker_stats/log.h"
#include "schema/db/open.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::array kDockerTotals{Metric::kNetRx, Metric::kNetTx, Metric::kDiskRead,
                                   Metric::kDiskWrite};

}  // namespace

HeldDockerRuns ReadHeldDockerRuns(const std::filesystem::path& database) {
  HeldDockerRuns held;
  if (SizesOf(database).file_bytes == 0) return held;
  Connection db = OpenForReading(database, Views::kSkipped);
  for (Cursor runs = db.Query(
           "SELECT n.name, c.name, coalesce(c.runtime_id, ''), t.first_ms, c.container_id, "
           "t.last_ms"
           " FROM _container c JOIN _node n ON n.id = c.node JOIN _container_total t ON t.id = c.id"
           " WHERE c.runtime = 'docker'");
       runs.Next();) {
    held[{runs.Text(0), runs.Text(1), runs.Text(2)}][runs.Int(3)] = {runs.Text(4), runs.Int(5)};
  }
  return held;
}

void DockerStatsSource::Read(const InputFile& file, const ImportProgress& progress) {
  ReadDockerStatsLog(file, options_, progress, staging_.notes,
                     [this](DockerReading& reading) { Add(reading); });
}

void DockerStatsSource::Add(DockerReading& reading) {
  constexpr size_t kShortIdBytes = 12;
  const auto [entry, is_new] = track_of_.try_emplace(
      {reading.node, reading.name, ValidUtf8(reading.id.substr(0, kShortIdBytes))},
      static_cast<uint32_t>(tracks_.size()));
  if (is_new) tracks_.push_back({entry->first});
  RequireImportableCount(tracks_.size());
  StagedRow& row = reading.row;
  row.series = entry->second;
  if (reading.is_stopped()) {
    row.known = {};
    row.Set(Slot::kSwitchedOff, 1.0);
  } else if (row.Get(SlotFor(Metric::kMemory)) == 0 && row.Get(Slot::kMemoryLimit) <= 0) {
    // Without the memory controller, as on a Raspberry Pi, Docker shows 0B / 0B.
    row.Forget(SlotFor(Metric::kMemory));
    row.Forget(Slot::kMemoryLimit);
  }
  double& largest_bytes = largest_limit_bytes_[reading.node];
  largest_bytes = std::max(largest_bytes, row.Get(Slot::kMemoryLimit).value_or(0));
  readings_.Add(row);
}

std::map<std::string, double> DockerStatsSource::SettleHostMemory() {
  std::map<std::string, double> host_bytes;
  std::vector<std::string> guesses;
  for (const auto& [node, largest_bytes] : largest_limit_bytes_) {
    if (options_.node_memory_bytes) {
      host_bytes[node] = static_cast<double>(*options_.node_memory_bytes);
    } else if (const std::optional<double> guess_bytes = GuessHostBytes(largest_bytes)) {
      host_bytes[node] = *guess_bytes;
      guesses.push_back(FormatBytes(*guess_bytes));
    }
  }
  if (!guesses.empty()) {
    staging_.notes.push_back(fmt::format(
        "guessed that a limit of {} is the host's memory, which Docker shows where none is set: "
        "--node-memory corrects that",
        Shorten(Join(guesses, " or "), 60)));
  }
  return host_bytes;
}

void DockerStatsSource::Finish(const HeldDockerRuns& held) {
  const std::map<std::string, double> host_bytes = SettleHostMemory();
  readings_.ForEach([&](StagedRow row) {
    const auto host = host_bytes.find(tracks_[row.series].container.node);
    if (host != host_bytes.end() &&
        IsHostsMemory(row.Get(Slot::kMemoryLimit).value_or(0), host->second)) {
      row.Set(Slot::kMemoryLimit, 0.0);
    }
    Stage(row, held);
  });
  if (staging_.rows().size() > 0) return;
  throw Error(
      "the input has no row of a running container, such as 'web 0.27% 889MiB / 2GiB': check "
      "--from, "
      "and that a log of other columns has a header");
}

void DockerStatsSource::EndRun(Track& track, int64_t unix_ms) {
  if (track.series) {
    StagedRow row{.unix_ms = unix_ms, .series = *track.series};
    row.Set(Slot::kSwitchedOff, 1.0);
    staging_.Add(row);
  }
  track.series.reset();
  track.has_ended = true;
  for (auto& [metric, total] : track.totals) total.bytes = 0;
}

uint32_t DockerStatsSource::SeriesAt(Track& track, int64_t unix_ms, const HeldDockerRuns& held) {
  const DockerContainer& container = track.container;
  std::string container_id = track.series ? track.container_id : "";
  if (const auto runs = held.find(container); runs != held.end()) {
    const auto later = runs->second.upper_bound(unix_ms);
    // A log's first row continues the run that an earlier log left off.
    const bool is_first = !track.series && !track.has_ended;
    if (later != runs->second.begin() &&
        (is_first || unix_ms <= std::prev(later)->second.last_ms)) {
      container_id = std::prev(later)->second.container_id;
    }
  }
  if (track.series && container_id == track.container_id) return *track.series;
  if (container_id.empty()) {
    container_id = StableHash(fmt::format("docker-stats\n{}\n{}\n{}\n{}", container.node,
                                          container.name, container.id, unix_ms));
  }
  track.container_id = container_id;
  // Its start was seen only if the run before it was seen to end.
  const std::optional<int64_t> started_ms = track.has_ended ? std::optional(unix_ms) : std::nullopt;
  track.series = staging_.Enter({.container_id = container_id,
                                 .name = container.name,
                                 .runtime = "docker",
                                 .runtime_id = container.id,
                                 .memory_basis = "working_set",
                                 .started_ms = started_ms},
                                container.node);
  return *track.series;
}

void DockerStatsSource::Stage(StagedRow row, const HeldDockerRuns& held) {
  Track& track = tracks_[row.series];
  if (row.Has(Slot::kSwitchedOff) && row.known.size() == 1) {
    EndRun(track, row.unix_ms);
    for (const Metric metric : kDockerTotals) track.totals[metric] = {row.unix_ms, 0};
    return;
  }
  row.Forget(Slot::kSwitchedOff);
  // The totals start again from zero with each run.
  const bool has_restarted = std::ranges::any_of(track.totals, [&](const auto& entry) {
    return row.Get(SlotForSumOf(entry.first)).value_or(HUGE_VAL) < entry.second.bytes;
  });
  if (has_restarted) EndRun(track, row.unix_ms);
  for (const Metric metric : kDockerTotals) {
    const std::optional<double> bytes = row.Get(SlotForSumOf(metric));
    if (!bytes) continue;
    row.Forget(SlotForSumOf(metric));
    if (const auto before = track.totals.find(metric); before != track.totals.end()) {
      row.Set(SlotFor(metric),
              (*bytes - before->second.bytes) / ToSeconds(row.unix_ms - before->second.unix_ms));
    }
    track.totals[metric] = {row.unix_ms, *bytes};
  }
  if (options_.interval_ms) row.Set(Slot::kIntervalMs, static_cast<double>(*options_.interval_ms));
  row.series = SeriesAt(track, row.unix_ms, held);
  staging_.Add(row);
}

}  // namespace headroom
