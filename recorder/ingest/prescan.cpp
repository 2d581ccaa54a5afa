#include "recorder/ingest/prescan.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <utility>

#include "recorder/ingest/unload.h"
#include "schema/db/layout.h"
#include "schema/db/packs.h"

namespace headroom {
namespace {

constexpr int64_t kLoneRowIntervalMs = kMinuteMs;

// The median of the times between rows, to three digits, which bounds the memory.
class StepTally {
 public:
  void Add(int64_t step_ms) {
    int64_t grain_ms = 1;
    while (step_ms >= 1000 * grain_ms) grain_ms *= 10;
    // Whole seconds are kept up to a day, so that 30m and 1h stay what they are.
    if (step_ms <= kDayMs) grain_ms = std::min(grain_ms, step_ms < kHourMs ? kSecondMs : kMinuteMs);
    ++counts_[std::min(kLongestIntervalMs, (step_ms + grain_ms / 2) / grain_ms * grain_ms)];
    ++total_;
  }
  [[nodiscard]] std::optional<int64_t> MedianMs() const {
    int64_t below = 0;
    for (const auto& [step_ms, count] : counts_) {
      below += count;
      if (below * 2 >= total_) return step_ms;
    }
    return std::nullopt;
  }

 private:
  std::map<int64_t, int64_t> counts_;
  int64_t total_ = 0;
};

struct SeriesTally {
  // As the file has it.
  int64_t row = 0;
  int64_t first_ms = 0;
  int64_t last_ms = -1;
  int64_t samples = 0;
  std::optional<int64_t> mean_interval_ms;

  std::optional<int64_t> previous_ms;
  StepTally steps;
  bool lacks_interval = false;
  int64_t rows_before = 0;   // New rows before its first.
  int64_t rows_between = 0;  // And those between its first and last that have no sample.
};

SeriesTally TallyFromFile(Connection& db, const StagedContainer& container) {
  Cursor held = db.Query(
      "SELECT t.id, first_ms, last_ms, samples, max(1, covered_ms / samples) FROM _container c"
      " CROSS JOIN _container_total t ON t.id = c.id WHERE container_id = ?",
      container.identity.container_id);
  if (!held.Next()) return {};
  return {held.Int(0), held.Int(1), held.Int(2), held.Int(3), held.MaybeInt(4)};
}

// Counts a container's samples in the file, packed or not. Throws Error for a damaged chunk.
class HeldSamples {
 public:
  explicit HeldSamples(Connection& db)
      : db_(db), has_packs_(db.Int("SELECT 1 FROM _pack").has_value()) {}

  int64_t Count(int64_t container, int64_t first_ms, int64_t last_ms) {
    int64_t samples = db_.Int(
                             "SELECT count(*) FROM _tick t CROSS JOIN _container_sample s"
                             " ON s.id = (t.id << ?) + ? WHERE t.unix_ms BETWEEN ? AND ?",
                             kSeriesIdBits, container, first_ms, last_ms)
                          .value_or(0);
    if (!has_packs_) return samples;
    const auto reader = readers_.try_emplace(container, db_, Subject::kContainer, damaged_,
                                             std::span<const Metric>(), std::vector{container});
    for (Cursor tick =
             db_.Query(fmt::format("SELECT id FROM _tick t WHERE unix_ms BETWEEN ? AND ? AND {}",
                                   kIsPackedSql),
                       first_ms, last_ms);
         tick.Next();) {
      samples += reader.first->second.Count(tick.Int(0));
    }
    if (!damaged_.empty()) {
      throw Error(DescribeDamage(db_, damaged_) +
                  ", so rows of that time cannot be compared: import them into another file");
    }
    return samples;
  }

 private:
  Connection& db_;
  bool has_packs_;
  DamagedChunks damaged_;
  std::map<int64_t, SampleReader> readers_;
};

// An engine's series may have been imported before at a query's steps, and must not count twice.
bool HasSampleNear(HeldSamples& held, const SeriesTally& tally, int64_t unix_ms) {
  const int64_t reach_ms = tally.mean_interval_ms.value_or(0) * 3 / 4;
  return held.Count(tally.row, unix_ms - reach_ms, unix_ms + reach_ms) > 0;
}

void NoteRepeats(const RowSorter::Repeats& repeats, ImportResult& result) {
  result.rows_repeated = repeats.rows;
  if (repeats.differing == 0) return;
  result.notes.push_back(fmt::format(
      "{} of the repeated rows had other values, and the greater were kept: if they are different "
      "containers, tell them apart with --column name=HEADER or label.KEY=HEADER",
      repeats.differing));
}

void SettleIntervals(std::span<const SeriesTally> tallies, std::span<PrescannedSeries> prescanned,
                     ImportResult& result) {
  StepTally usual;
  for (const SeriesTally& tally : tallies) {
    if (const std::optional<int64_t> step_ms = tally.steps.MedianMs()) usual.Add(*step_ms);
  }
  bool guessed = false;
  for (size_t series = 0; series < tallies.size(); ++series) {
    const SeriesTally& tally = tallies[series];
    std::optional<int64_t> step_ms = tally.steps.MedianMs();
    if (!step_ms) step_ms = tally.mean_interval_ms ? tally.mean_interval_ms : usual.MedianMs();
    guessed = guessed || (!step_ms && tally.lacks_interval);
    prescanned[series].usual_interval_ms = step_ms.value_or(kLoneRowIntervalMs);
  }
  if (!guessed) return;
  result.notes.push_back(fmt::format(
      "no container has two rows, so each row was taken to cover {}: --interval sets it",
      FormatDuration(kLoneRowIntervalMs)));
}

void UnloadOvertaken(Connection& db, std::span<const SeriesTally> tallies,
                     std::span<PrescannedSeries> prescanned, Staging& staging,
                     ImportResult& result) {
  std::map<int64_t, uint32_t> overtaken;
  int64_t too_early = 0;
  for (uint32_t series = 0; series < tallies.size(); ++series) {
    const SeriesTally& tally = tallies[series];
    prescanned[series].held_to_ms = tally.last_ms;
    if (tally.rows_before + tally.rows_between == 0) continue;
    if (!staging.is_summary &&
        HeldSamples(db).Count(tally.row, tally.first_ms, tally.last_ms) == tally.samples) {
      overtaken[tally.row] = series;
      prescanned[series].held_to_ms = -1;
      prescanned[series].first_ms = tally.first_ms;
    } else {
      result.rows_held += tally.rows_between;  // In the rollups, as far as can be told.
      too_early += tally.rows_before;
    }
  }
  if (too_early > 0) {
    throw Error(
        fmt::format("{} rows are older than samples of their containers that are held only as "
                    "rollups: import them "
                    "into a new file, and merge both with --from headroom",
                    too_early));
  }
  UnloadContainers(db, overtaken, staging);
}

}  // namespace

std::vector<PrescannedSeries> PrescanStaged(Connection& db, Staging& staging,
                                            const ImportProgress& progress, ImportResult& result) {
  std::vector<SeriesTally> tallies;
  for (const StagedContainer& each : staging.containers()) {
    tallies.push_back(TallyFromFile(db, each));
  }
  std::vector<PrescannedSeries> prescanned(tallies.size());
  HeldSamples in_file(db);
  int64_t seen = 0;
  const RowSorter::Repeats repeats = staging.rows().ForEach([&](const StagedRow& row) {
    if (++seen % 4096 == 0) {
      progress("sorting", static_cast<double>(seen) / static_cast<double>(staging.rows().size()));
    }
    if (row.Has(Slot::kSwitchedOff)) return;
    SeriesTally& tally = tallies[row.series];
    if (const std::optional<double> given_ms = row.Get(Slot::kIntervalMs)) {
      tally.steps.Add(std::llround(*given_ms));
    } else {
      tally.lacks_interval = true;
      if (tally.previous_ms) tally.steps.Add(row.unix_ms - *tally.previous_ms);
    }
    const std::optional<int64_t> before_ms = std::exchange(tally.previous_ms, row.unix_ms);
    std::optional<int64_t>& first_ms = prescanned[row.series].first_ms;
    if (!IsHeld(row, tally.last_ms)) {
      first_ms = first_ms.value_or(row.unix_ms);
    } else if (row.unix_ms < tally.first_ms) {
      ++tally.rows_before;
    } else if (in_file.Count(tally.row, row.unix_ms, row.unix_ms) > 0) {
      ++result.rows_held;
    } else if (staging.containers()[row.series].is_scraped() &&
               HasSampleNear(in_file, tally, row.unix_ms)) {
      ++result.rows_held;
      Spans& held = prescanned[row.series].held_at_other_times;
      if (held.empty() || held.back().to_ms != before_ms) held.push_back({row.unix_ms - 1});
      held.back().to_ms = row.unix_ms;
    } else {
      ++tally.rows_between;
    }
  });
  NoteRepeats(repeats, result);
  SettleIntervals(tallies, prescanned, result);
  UnloadOvertaken(db, tallies, prescanned, staging, result);
  return prescanned;
}

}  // namespace headroom
