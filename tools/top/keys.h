#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/top/listing.h"
#include "tools/top/seek.h"
#include "tools/top/view.h"

namespace headroom::top {

// A byte of typed text, or one of these.
using Key = int;
inline constexpr Key kTab = '\t';
inline constexpr Key kEnter = '\n';
inline constexpr Key kEraseLine = 0x15;
inline constexpr Key kEscape = 0x1b;
inline constexpr Key kBackspace = 0x7f;
inline constexpr Key kUp = 0x100;
inline constexpr Key kDown = 0x101;
inline constexpr Key kLeft = 0x102;
inline constexpr Key kRight = 0x103;
inline constexpr Key kPageUp = 0x104;
inline constexpr Key kPageDown = 0x105;
inline constexpr Key kHome = 0x106;
inline constexpr Key kEnd = 0x107;

// Reads a time as --at does, given the time that counts as now.
using TimeParser = std::function<std::optional<int64_t>(std::string_view, int64_t)>;

// What is on the screen when a key is pressed.
struct KeyContext {
  Listing listing;
  size_t page_rows = 1;
  int64_t shown_ms = 0;
  int64_t newest_ms = 0;
  TimeParser parse_time;
};

// Drops what the terminal sent for keys that $TERM does not describe: Ctrl-Left ends in a D.
std::vector<Key> WithoutEscapeSequences(const std::vector<Key>& keys);

// Whether the key needs the context's listing, which takes a sort to make.
bool PicksRow(Key key);

// Changes the view, but leaves a move through time to the caller.
std::optional<Seek> HandleKey(Key key, const KeyContext& context, View& view);

}  // namespace headroom::top
