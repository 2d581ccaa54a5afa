#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "queries/read/records.h"
#include "schema/db/file_state.h"
#include "schema/db/packs.h"
#include "schema/db/totals_row.h"

namespace headroom {

// Once it returns true, reading soon throws StorageError.
using CancellationCheck = std::function<bool()>;

// Reads one file of any format, and holds all the SQL with which queries read. While open it holds
// a read transaction, which keeps the recorder's WAL from being reused: close or drop it before
// printing or sending the answer. Throws StorageError.
class FileReader {
 public:
  // Throws Error if the file is not a database that this program can read.
  explicit FileReader(std::filesystem::path file, CancellationCheck is_cancelled = {});
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;

  // Frees the descriptors and the cache. The next call that needs the file opens it again.
  void Close();
  // The same, after noting what planning asks of every file, which saves most of those openings.
  void Suspend();

  // As of the first opening. A file without samples has a newest tick of 0.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const TickMark& newest_tick() const { return newest_tick_; }
  [[nodiscard]] int64_t newest_ms() const { return rank_.newest_ms; }
  [[nodiscard]] int64_t interval_ms() const { return rank_.interval_ms; }
  [[nodiscard]] const FileRank& rank() const { return rank_; }
  [[nodiscard]] bool is_imported() const { return is_imported_; }
  [[nodiscard]] const std::optional<RecorderTick>& recorder_tick() const { return recorder_tick_; }
  // The times of its first and last tick. A clock that was ahead leaves ticks after the newest.
  [[nodiscard]] const Window& raw_times() const { return raw_times_; }
  // Whether retention removed samples while the file was closed.
  [[nodiscard]] bool has_expired_meanwhile() const { return has_expired_meanwhile_; }

  // A sentence, if some packed samples that were asked for could not be read.
  [[nodiscard]] const std::string& damage() const { return damage_; }

  // Nodes and runs: file_reader_runs.cpp.

  const std::map<int64_t, StoredNode>& Nodes();  // By row.
  // The rows of the runs that lived or have a sample in the window, in order.
  std::vector<int64_t> RunsIn(const Window& window);
  std::vector<int64_t> RunsWithEventsIn(const Window& window, std::span<const std::string> kinds);
  std::optional<int64_t> FindRun(const std::string& container_id);
  void VisitRunNames(const std::function<void(const RunNames&)>& visit);
  // An empty container if there is no such row.
  Container ReadContainer(int64_t row);
  StoredSeries ReadRunSeries(int64_t row);
  Limits ReadLimits(int64_t row, int64_t version);
  // From the earliest start to the latest end, of the runs that had not ended before `alive_ms`.
  std::optional<Window> LivesOfRuns(int64_t alive_ms = kAllTime.from_ms);
  // By node, without systemd's units.
  std::map<std::string, Outcomes> CountOutcomes();
  void VisitEvents(const Window& window, std::span<const std::string> kinds,
                   const std::function<void(StoredEvent&)>& visit);
  std::vector<ReservationPeriod> ReadReservations(const Window& window);

  // Samples and rollups: file_reader_series.cpp.

  // `position` is the series' place in `rows`.
  using RowVisitor = std::function<void(size_t position, StoredRow& row)>;
  // Visits each sample of the segment once: by itself, or within a rollup row. `rows` is in order.
  void ReadSeries(Subject subject, const Segment& segment, std::span<const int64_t> rows,
                  const Projection& projection, const RowVisitor& visit);
  // Visits the newest sample in a bucket, or the finest bucket around it that has not expired.
  void ReadNewest(Subject subject, const Segment& bucket, int64_t row, const RowVisitor& visit);
  // `rows` is in order, or empty for all.
  void ReadSamples(Subject subject, int64_t tick, const std::vector<int64_t>& rows,
                   const std::function<void(SampleRow&)>& visit);
  std::optional<RolledTotals> ReadTotals(Subject subject, int64_t row);
  int64_t CountSamples(Subject subject, const Window& window, int64_t at_most);
  std::optional<StoredProcessList> ReadProcessList(int64_t row, const Window& window, Pick pick);
  // Sifts the segment within SQLite, which costs a fraction of reading it. It may visit a run
  // twice, or one that was not strained, but misses none.
  void VisitStrainedRuns(
      const Segment& segment, const StrainThresholds& thresholds,
      const std::function<void(std::string container_id, bool by_memory)>& visit);

  // Time: file_reader.cpp.

  // Whether none of the tier's data in the segment has expired.
  bool IsIntact(const Segment& segment, bool with_histograms);
  bool HasPackedSamples(const Window& window);
  std::optional<int64_t> RawExpiredUpToMs(const Window& window);
  // Of the last tick up to the time, or 0.
  int64_t IntervalAtMs(int64_t at_ms);
  // `run` beside a recorder has an interval of its own. With no tick near, the answer is 0.
  int64_t LongestIntervalNearMs(int64_t at_ms);
  // The time of a tick, or the end of a bucket.
  std::optional<int64_t> FirstAfterMs(Tier tier, int64_t at_ms);
  std::optional<int64_t> LastUpToMs(Tier tier, int64_t at_ms);
  // For each node with a tick in the window, the times of its first and its last.
  std::vector<Window> TickTimesOfNodes(const Window& window);

  // The rollups hold exactly the ticks up to this id.
  int64_t RolledTick();
  std::optional<StoredTick> TickAfter(int64_t id);
  // The tick itself. If it has expired or the file was replaced, the last that is no later.
  TickMark FindTick(const TickMark& mark);
  // The id of the last tick before this one that is further than `apart_ms` from it, or 0.
  int64_t TickWellBefore(const TickMark& mark, int64_t apart_ms);
  std::optional<RecorderTick> RecorderTickUpTo(int64_t id);

 private:
  // What lets a closed file answer most of a planner's questions.
  struct Outline {
    std::map<Tier, int64_t> expired_up_to_ms;  // By the tier that lost rows.
    int64_t histograms_expired_up_to_ms = 0;
    int64_t first_day_ms = 0;
    std::optional<int64_t> steady_since_ms;  // All ticks since have the last one's interval.
  };

  Connection& Open();
  Connection& db();
  const StoredNode& NodeAt(int64_t row);
  std::shared_ptr<const Limits> Interned(Limits limits);
  std::vector<MetricInfo> Project(Subject subject, const Projection& projection);
  void NoteDamage();

  std::filesystem::path file_;
  CancellationCheck is_cancelled_;
  std::optional<Connection> db_;
  DamagedChunks damaged_chunks_;
  size_t described_chunks_ = 0;
  std::string damage_;
  // ReadSamples goes tick by tick, so it keeps its packs decoded. By subject, and whether for all.
  std::map<std::pair<Subject, bool>, SampleReader> tick_readers_;
  TickMark newest_tick_;
  FileRank rank_;
  bool is_imported_ = false;
  bool has_reservations_ = false;
  bool has_expired_meanwhile_ = false;
  std::optional<RecorderTick> recorder_tick_;
  Window raw_times_;
  int64_t last_interval_ms_ = 0;
  int64_t rolled_tick_ = 0;
  std::optional<Window> unrolled_times_;
  std::optional<Outline> outline_;
  std::optional<std::map<int64_t, StoredNode>> nodes_;
  std::map<Metric, bool> has_any_count_;
  // Runs of a workload mostly have the same limits, and there may be 200,000 of them.
  std::map<std::pair<double, double>, std::shared_ptr<const Limits>> interned_limits_;
};

}  // namespace headroom
