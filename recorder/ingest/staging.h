#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "recorder/ingest/row_sorter.h"
#include "schema/model/batch.h"

namespace headroom {

struct StagedContainer {
  Identity identity;
  std::string node;
  std::optional<int64_t> ended_ms;
  Ending ending;
  // Where its samples keep no step with others': the silence after which it has ended.
  std::optional<int64_t> lease_ms;
  std::shared_ptr<const Limits> limits_if_unsampled;  // Of a run that only its ending tells of.

  // Whether it came from another exporter's series in Prometheus, since only those get a lease.
  // Their times are a scrape's or a query step's, so two imports of one run need not agree on them.
  [[nodiscard]] bool is_scraped() const { return lease_ms.has_value(); }
};

// All that an import has read. The database is touched only once this is complete.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& scratch_folder)
      : scratch_folder_(scratch_folder), rows_(scratch_folder), node_rows_(scratch_folder) {}

  // Returns its series. Without a container_id, its node, name, workload and labels make one.
  uint32_t Enter(Identity identity, const std::string& node);
  // What the row says about the run as a whole moves to its container.
  void Add(StagedRow& row);

  // Returns its series in `node_rows`.
  uint32_t EnterNode(const std::string& name);

  // A number that stands for text in a slot.
  double Intern(const std::string& text);
  [[nodiscard]] std::string TextOf(std::optional<double> interned) const;

  [[nodiscard]] const std::filesystem::path& scratch_folder() const { return scratch_folder_; }
  [[nodiscard]] const std::vector<StagedContainer>& containers() const { return containers_; }
  StagedContainer& container(uint32_t series) { return containers_[series]; }
  RowSorter& rows() { return rows_; }
  [[nodiscard]] const std::vector<std::string>& nodes() const { return nodes_; }
  RowSorter& node_rows() { return node_rows_; }

  std::vector<std::string> notes;  // For the user.
  bool is_summary = false;         // Only the hourly and daily rollups of its rows are kept.

 private:
  std::filesystem::path scratch_folder_;
  RowSorter rows_;
  RowSorter node_rows_;
  std::vector<StagedContainer> containers_;  // By series.
  std::vector<std::string> nodes_;           // The same.
  std::unordered_map<std::string, uint32_t> series_of_node_;
  std::unordered_map<std::string, uint32_t> series_of_;
  std::map<std::string, size_t> interned_;
  std::vector<std::string> texts_;
};

// Throws Error if one import has more containers than it may.
void RequireImportableCount(size_t containers);

// Whether a series whose samples are stored up to that time has the row, or a part of its hour.
bool IsHeld(const StagedRow& row, int64_t held_to_ms);
// Time stamps jitter, so a sample may begin a quarter of its length after the last one ended.
inline bool FollowsWithoutGap(int64_t last_ms, const Window& sample) {
  return (sample.from_ms - last_ms) * 4 <= sample.length_ms();
}

// Between a row's slots and what the store keeps.
Limits LimitsOf(const StagedRow& row, const Staging& staging);
void SetLimits(const Limits& limits, Staging& staging, StagedRow& row);
Sample SampleOf(const StagedRow& row, int64_t interval_ms);
void SetSample(const Sample& sample, StagedRow& row);

}  // namespace headroom
