#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/chunk/chunk.h"

namespace headroom {

// A pack is a range of up to kMostChunkRows ticks, with one chunk for each container or node that
// has samples in them. A chunk's first column is the tick's id, and the others are those of the
// table of samples.
//
// This holds some decoded chunks of one pack, and gives their samples tick by tick.
class OpenPack {
 public:
  struct Row {
    uint32_t series_id = 0;
    uint32_t chunk = 0;
    uint32_t position = 0;
  };

  // `columns` has the names of the columns after the first, with commas between them.
  OpenPack(int64_t first_tick, std::string_view columns);

  // In order of series. Returns false for a damaged chunk, which is left out.
  bool Add(int64_t series_id, std::string_view bytes);

  // Nothing for a metric that is newer than the pack.
  [[nodiscard]] std::optional<size_t> ColumnNamed(std::string_view name) const;
  // In order of series.
  [[nodiscard]] std::span<const Row> RowsOf(int64_t tick) const;
  std::optional<double> At(const Row& row, size_t column) {
    return chunks_[row.chunk].At(column, row.position);
  }

 private:
  int64_t first_tick_;
  std::vector<std::string> columns_;
  std::deque<Chunk> chunks_;
  std::vector<std::vector<Row>> rows_by_tick_;
};

}  // namespace headroom
