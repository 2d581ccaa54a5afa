#include "schema/chunk/open_pack.h"

#include <algorithm>

namespace headroom {

OpenPack::OpenPack(int64_t first_tick, std::string_view columns)
    : first_tick_(first_tick), columns_{"tick", ""} {
  for (const char letter : columns) {
    if (letter == ',') {
      columns_.emplace_back();
    } else {
      columns_.back() += letter;
    }
  }
}

bool OpenPack::Add(int64_t series_id, std::string_view bytes) {
  std::optional<Chunk> chunk = Chunk::Decode(bytes, columns_.size());
  if (!chunk) return false;
  std::vector<size_t> offsets(chunk->rows());
  for (size_t row = 0; row < offsets.size(); ++row) {
    const double offset = chunk->At(0, row).value_or(-1) - static_cast<double>(first_tick_);
    const bool is_in_pack = offset >= 0 && offset < kMostChunkRows;
    if (!is_in_pack) return false;
    offsets[row] = static_cast<size_t>(offset);
    if (row > 0 && offsets[row] <= offsets[row - 1]) return false;
  }
  rows_by_tick_.resize(std::max(rows_by_tick_.size(), offsets.back() + 1));
  for (uint32_t row = 0; row < offsets.size(); ++row) {
    rows_by_tick_[offsets[row]].push_back(
        {static_cast<uint32_t>(series_id), static_cast<uint32_t>(chunks_.size()), row});
  }
  chunks_.push_back(std::move(*chunk));
  return true;
}

std::optional<size_t> OpenPack::ColumnNamed(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name);
  if (found == columns_.end()) return std::nullopt;
  return found - columns_.begin();
}

std::span<const OpenPack::Row> OpenPack::RowsOf(int64_t tick) const {
  if (tick < first_tick_ || tick - first_tick_ >= std::ssize(rows_by_tick_)) return {};
  return rows_by_tick_[tick - first_tick_];
}

}  // namespace headroom
