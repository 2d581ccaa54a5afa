#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tools/render/table.h"
#include "tools/top/frame.h"

namespace headroom::top {

struct ListColumn {
  enum class Kind : uint8_t { kName, kNode, kUse, kLimit, kState };

  std::string_view heading;
  std::string_view sort_label;
  Kind kind = Kind::kUse;
  Metric metric = Metric::kCpu;  // Its own, or the one that it limits.
  size_t width = 0;              // Zero for text, which takes what it needs.
  int rank = 0;                  // The lower ranks are the first to get room.
  double warning = 0;            // From here on it is coloured; zero is never.
  double alarm = 0;

  [[nodiscard]] bool is_text() const { return kind != Kind::kUse && kind != Kind::kLimit; }
  // Absent for text, and for what is unknown or unlimited.
  [[nodiscard]] std::optional<double> NumberOf(const Row& row) const;
  [[nodiscard]] Cell CellOf(const Row& row) const;
};

// From left to right.
std::span<const ListColumn> ListColumns();

}  // namespace headroom::top
