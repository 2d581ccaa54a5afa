#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "recorder/ingest/staged_row.h"
#include "recorder/os/descriptor.h"
#include "schema/model/quantity.h"

namespace headroom {

// Puts any number of rows in order of time and series, in a fixed amount of memory: what does not
// fit goes to a scratch file in sorted runs.
class RowSorter {
 public:
  struct Repeats {
    int64_t rows = 0;
    int64_t differing = 0;
  };

  explicit RowSorter(std::filesystem::path scratch_folder, size_t memory_bytes = 4 * kMiB);

  void Add(const StagedRow& row);
  // Rows of one series and time come as one, with the greatest value of each slot, so that the
  // order of the input does not matter. It may be called again, also after adding more.
  Repeats ForEach(const std::function<void(const StagedRow&)>& visit);
  [[nodiscard]] int64_t size() const { return size_; }

 private:
  struct Key {
    int64_t unix_ms = 0;
    uint32_t series = 0;
    uint32_t place = 0;  // In `pending_`; while merging, the run's number.

    auto operator<=>(const Key&) const = default;
  };

  void Spill();
  void ForEachPacked(const std::function<void(const char*)>& visit);

  std::filesystem::path scratch_folder_;
  size_t memory_bytes_;
  std::string pending_;
  std::vector<Key> keys_;
  Descriptor scratch_;
  std::vector<int64_t> run_bounds_{0};
  int64_t size_ = 0;
};

}  // namespace headroom
