#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tools/top/frame.h"
#include "tools/top/view.h"

namespace headroom::top {

// The rows that pass the view's filter, in its order. They point into the frame.
struct Listing {
  std::vector<const Row*> rows;
  std::optional<size_t> selected;
};

Listing ListRows(const Frame& frame, const View& view);

// Whether each word of the filter is in the name, the workload or a label's value, in any case. A
// word may be a glob or KEY=VALUE of a label or the node, and after a `!` it must be absent.
bool PassesTypedFilter(const Container& container, const std::string& filter);

// Whether they are the same run, or one is a restart of the other.
bool IsSameContainer(const Container& a, const Container& b);

// Scrolls no further than it takes to keep the selection among `page_rows` rows.
void ScrollToSelection(View& view, const Listing& listing, size_t page_rows);

}  // namespace headroom::top
