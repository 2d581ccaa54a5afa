#include "tools/top/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "schema/model/text.h"
#include "tools/top/columns.h"
#include "tools/top/line.h"

namespace headroom::top {
namespace {

constexpr size_t kLongestTypedBytes = 200;

// How far a key moves in a list; nothing for other keys.
std::optional<int64_t> RowsMovedBy(Key key, size_t page_rows) {
  const auto page = static_cast<int64_t>(std::max<size_t>(1, page_rows));
  const std::map<Key, int64_t> moves{{kUp, -1},          {'k', -1},        {kDown, 1},
                                     {'j', 1},           {kPageUp, -page}, {kPageDown, page},
                                     {kHome, INT32_MIN}, {kEnd, INT32_MAX}};
  return moves.contains(key) ? std::optional(moves.at(key)) : std::nullopt;
}

std::optional<Seek> SeekOf(Key key) {
  using enum Seek::Kind;
  static const std::map<Key, Seek> travels{
      {kLeft, {kSample, -1}},       {kRight, {kSample, 1}},         {'e', {kEvent, -1}},
      {'E', {kEvent, 1}},           {'m', {kDuration, -kMinuteMs}}, {'M', {kDuration, kMinuteMs}},
      {'h', {kDuration, -kHourMs}}, {'H', {kDuration, kHourMs}},    {'d', {kDuration, -kDayMs}},
      {'D', {kDuration, kDayMs}},   {'b', {kTime, INT64_MIN}}};
  return travels.contains(key) ? std::optional(travels.at(key)) : std::nullopt;
}

void MoveSelection(int64_t by_rows, const Listing& listing, View& view) {
  if (listing.rows.empty()) return;
  // With nothing selected on the screen, the first step only shows where the cursor is.
  if (!listing.selected && std::abs(by_rows) == 1) by_rows = 0;
  const size_t from_row =
      listing.selected.value_or(view.selected ? view.cursor_row : view.first_row);
  const int64_t row = std::clamp<int64_t>(static_cast<int64_t>(from_row) + by_rows, 0,
                                          std::ssize(listing.rows) - 1);
  view.selected = listing.rows[row]->container;
}

// Goes round the columns, with "worst first" between the last and the first.
void MoveSortColumn(bool rightwards, View& view) {
  const size_t places = ListColumns().size() + 1;
  const size_t place =
      (view.sort_column.value_or(places - 1) + (rightwards ? 1 : places - 1)) % places;
  view.sort_column = place + 1 < places ? std::optional(place) : std::nullopt;
  view.reversed = false;
}

void Dismiss(View& view) {
  if (view.detail_open) {
    view.detail_open = false;
  } else if (!view.filter.empty()) {
    view.filter.clear();
  } else {
    view.selected.reset();
    view.first_row = 0;
  }
}

void EditText(Key key, std::string& text) {
  if (key == kBackspace) {
    DropLastCharacter(text);
  } else if (key == kEraseLine || key == kEscape) {
    text.clear();
  } else if (key >= ' ' && key <= UINT8_MAX && text.size() < kLongestTypedBytes) {
    text += static_cast<char>(key);
  }
}

std::optional<Seek> SeekToTypedTime(const KeyContext& context, View& view) {
  const std::string_view typed = Trim(view.typed_time);
  if (typed.empty()) return std::nullopt;
  // A copy's "now" is its newest sample, and 03:12 is the one nearest to the time shown.
  const int64_t now_ms = typed.find(':') == std::string_view::npos
                             ? context.newest_ms
                             : std::min(context.newest_ms, context.shown_ms + (12 * kHourMs));
  if (const std::optional<int64_t> at_ms = context.parse_time(typed, now_ms)) {
    return Seek{Seek::Kind::kTime, *at_ms};
  }
  view.message = fmt::format("'{}' is not a time: try 03:12, 2026-03-01 03:12 or 2h", typed);
  return std::nullopt;
}

std::optional<Seek> HandlePromptKey(Key key, const KeyContext& context, View& view) {
  const bool asks_time = view.prompt == Prompt::kTime;
  EditText(key, asks_time ? view.typed_time : view.filter);
  if (key != kEnter && key != kEscape) return std::nullopt;
  view.prompt = Prompt::kNone;
  return asks_time ? SeekToTypedTime(context, view) : std::nullopt;
}

void HandleViewKey(Key key, const KeyContext& context, View& view) {
  switch (key) {
    case 'q':
      view.quit = true;
      break;
    case '?':
      view.help_line = 0;
      break;
    case kEscape:
      Dismiss(view);
      break;
    case '/':
      view.prompt = Prompt::kFilter;
      break;
    case 't':
      view.prompt = Prompt::kTime;
      view.typed_time.clear();
      break;
    case 'l':
      view.at_ms.reset();
      view.playing = false;
      break;
    case ' ':
      view.playing = view.at_ms && !view.playing;
      view.at_ms = view.at_ms.value_or(context.shown_ms);
      break;
    case 'a':
      view.average = (view.average + 1) % kAveragesMs.size();
      break;
    case '<':
    case '>':
      MoveSortColumn(key == '>', view);
      break;
    case 'r':
      view.reversed = !view.reversed;
      break;
    case kEnter:
      if (!view.detail_open) MoveSelection(0, context.listing, view);
      view.detail_open = !view.detail_open && view.selected;
      view.shows_processes = false;
      break;
    case 'p':
      view.shows_processes = !view.detail_open || !view.shows_processes;
      if (!view.detail_open) MoveSelection(0, context.listing, view);
      view.detail_open = view.selected.has_value();
      break;
    case kTab:
      if (!std::exchange(view.shows_processes, false))
        view.plot_pair = (view.plot_pair + 1) % kPlotPairs.size();
      break;
    case '+':
    case '=':
      view.plot_span -= view.plot_span > 0 ? 1 : 0;
      break;
    case '-':
      view.plot_span = std::min(view.plot_span + 1, kPlotSpansMs.size() - 1);
      break;
    default:
      break;
  }
}

}  // namespace

std::vector<Key> WithoutEscapeSequences(const std::vector<Key>& keys) {
  std::vector<Key> kept;
  for (size_t index = 0; index < keys.size(); ++index) {
    const Key next = index + 1 < keys.size() ? keys[index + 1] : 0;
    if (keys[index] != kEscape || (next != '[' && next != 'O')) {
      kept.push_back(keys[index]);
      continue;
    }
    // Its parameters are digits and punctuation, and the first other byte ends it.
    index += 2;
    while (index < keys.size() && keys[index] < '@') ++index;
  }
  return kept;
}

bool PicksRow(Key key) { return key == kEnter || key == 'p' || RowsMovedBy(key, 1); }

std::optional<Seek> HandleKey(Key key, const KeyContext& context, View& view) {
  view.message.clear();
  if (view.prompt != Prompt::kNone) return HandlePromptKey(key, context, view);
  const std::optional<int64_t> by_rows = RowsMovedBy(key, context.page_rows);
  if (view.help_line) {
    const int64_t line = static_cast<int64_t>(*view.help_line) + by_rows.value_or(0);
    view.help_line = by_rows ? std::optional<size_t>(std::max<int64_t>(0, line)) : std::nullopt;
    return std::nullopt;
  }
  if (const std::optional<Seek> seek = SeekOf(key)) {
    view.playing = false;
    return seek;
  }
  if (by_rows) {
    MoveSelection(*by_rows, context.listing, view);
  } else {
    HandleViewKey(key, context, view);
  }
  return std::nullopt;
}

}  // namespace headroom::top
