#include "tools/top/listing.h"

#include <algorithm>
#include <tuple>

#include "schema/model/text.h"
#include "tools/top/columns.h"

namespace headroom::top {
namespace {

// Greater is further up. Unknown figures come last in either direction.
struct SortKey {
  bool known = true;
  std::tuple<bool, bool, double, double, double> weight;
  std::string text;  // Sorts upwards.
  const Row* row = nullptr;
};

SortKey SortKeyOf(const Row& row, std::optional<size_t> sort_column) {
  using enum Metric;
  if (sort_column) {
    const ListColumn& column = ListColumns()[*sort_column];
    const std::string text = column.is_text() ? ToLower(column.CellOf(row).text) : "";
    const std::optional<double> number = column.NumberOf(row);
    return {number || !text.empty(), {false, false, number.value_or(0), 0, 0}, text, &row};
  }
  // The order of `status`, over the figures on the screen.
  const auto figure = [&](Metric metric) { return row.use.Get(metric).value_or(0); };
  const bool killed =
      figure(kOomKills) > 0 || (row.state == RunState::kExited && row.container.ending.oom_killed);
  const double strain =
      std::max({figure(kMemoryUsedRatio), figure(kCpuUsedRatio), figure(kCpuThrottledRatio)});
  return {true, {killed, row.running(), strain, figure(kCpu), figure(kMemory)}, "", &row};
}

bool ComesBefore(const SortKey& a, const SortKey& b, bool reversed) {
  if (a.known != b.known) return a.known;
  if (a.weight != b.weight) return (a.weight > b.weight) != reversed;
  if (a.text != b.text) return (a.text < b.text) != reversed;
  const Identity& first = a.row->container.identity;
  const Identity& second = b.row->container.identity;
  return std::tie(first.name, first.container_id) < std::tie(second.name, second.container_id);
}

bool Mentions(const Container& container, const std::string& word) {
  const Identity& identity = container.identity;
  if (const size_t equals = word.find('='); equals != std::string::npos) {
    std::string key = word.substr(0, equals);
    for (const auto& [label, value] : identity.labels) {
      if (ToLower(label) == key) key = label;
    }
    // The list follows the typing, so the start of a value is enough.
    const std::string value = ToLower(container.ValueOf(key));
    return !value.empty() && MatchesGlob(word.substr(equals + 1) + "*", value);
  }
  const auto holds_word = [&](const std::string& text) {
    const std::string lower = ToLower(text);
    return lower.find(word) != std::string::npos || MatchesGlob(word, lower);
  };
  return holds_word(identity.name) || holds_word(identity.workload) ||
         std::ranges::any_of(identity.labels, holds_word, &Labels::value_type::second);
}

std::optional<size_t> PlaceOfSelected(const std::vector<const Row*>& rows,
                                      const Container& selected) {
  std::optional<size_t> other_run;
  for (size_t place = 0; place < rows.size(); ++place) {
    const Container& container = rows[place]->container;
    if (container.identity.container_id == selected.identity.container_id) return place;
    if (IsSameContainer(container, selected) && (!other_run || rows[place]->running())) {
      other_run = place;
    }
  }
  return other_run;
}

}  // namespace

bool PassesTypedFilter(const Container& container, const std::string& filter) {
  for (std::string_view rest = filter; !rest.empty();) {
    std::string_view word = TakeUntil(rest, ' ');
    const bool excluded = word.starts_with('!');
    if (excluded) word.remove_prefix(1);
    if (!word.empty() && Mentions(container, ToLower(word)) == excluded) return false;
  }
  return true;
}

bool IsSameContainer(const Container& a, const Container& b) {
  if (a.identity.container_id == b.identity.container_id) return true;
  return a.identity.name == b.identity.name && a.node == b.node &&
         OverlapMs(a.LifeUpTo(INT64_MAX), b.LifeUpTo(INT64_MAX)) <= kMinuteMs &&
         (a.ended_ms || b.ended_ms);
}

Listing ListRows(const Frame& frame, const View& view) {
  std::vector<SortKey> keys;
  for (const Row& row : frame.rows) {
    if (!PassesTypedFilter(row.container, view.filter)) continue;
    keys.push_back(SortKeyOf(row, view.sort_column));
  }
  std::ranges::sort(
      keys, [&](const SortKey& a, const SortKey& b) { return ComesBefore(a, b, view.reversed); });
  Listing listing;
  for (const SortKey& key : keys) listing.rows.push_back(key.row);
  if (view.selected) listing.selected = PlaceOfSelected(listing.rows, *view.selected);
  return listing;
}

void ScrollToSelection(View& view, const Listing& listing, size_t page_rows) {
  if (listing.selected) {
    view.cursor_row = *listing.selected;
    const size_t lowest_first = view.cursor_row + 1 - std::min(view.cursor_row + 1, page_rows);
    view.first_row = std::min(std::max(view.first_row, lowest_first), view.cursor_row);
  }
  const size_t count = listing.rows.size();
  view.first_row = std::min(view.first_row, count - std::min(count, page_rows));
}

}  // namespace headroom::top
