#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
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
};

// All that an import has read. The database is touched only once this is complete.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& scratch_folder)
      : scratch_folder_(scratch_folder), rows_(scratch_folder) {}

  // Returns its series. Without a container_id, its node, name, workload and labels make one.
  uint32_t Enter(Identity identity, const std::string& node);
  // What the row says about the run as a whole moves to its container.
  void Add(StagedRow& row);

  // A number that stands for text in a slot.
  double Intern(const std::string& text);
  [[nodiscard]] std::string TextOf(std::optional<double> interned) const;

  [[nodiscard]] const std::filesystem::path& scratch_folder() const { return scratch_folder_; }
  [[nodiscard]] const std::vector<StagedContainer>& containers() const { return containers_; }
  RowSorter& rows() { return rows_; }

  std::vector<std::string> notes;  // For the user.

 private:
  std::filesystem::path scratch_folder_;
  RowSorter rows_;
  std::vector<StagedContainer> containers_;  // By series.
  std::unordered_map<std::string, uint32_t> series_of_;
  std::map<std::string, size_t> interned_;
  std::vector<std::string> texts_;
};

// Between a row's slots and what the store keeps.
Limits LimitsOf(const StagedRow& row, const Staging& staging);
void SetLimits(const Limits& limits, Staging& staging, StagedRow& row);
Sample SampleOf(const StagedRow& row, int64_t interval_ms);
void SetSample(const Sample& sample, StagedRow& row);

}  // namespace headroom
