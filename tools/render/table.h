#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

struct Style {
  bool colour = false;
  size_t width = 100;
};

enum class Tone : uint8_t { kPlain, kQuiet, kWarning, kAlarm, kHeading };
std::string Paint(std::string_view text, Tone tone, const Style& style);

struct Cell {
  // Any text: it is made printable here.
  Cell(std::string_view any_text = "", Tone cell_tone = Tone::kPlain);     // NOLINT(*-explicit-*)
  Cell(const std::string& any_text) : Cell(std::string_view(any_text)) {}  // NOLINT(*-explicit-*)
  Cell(const char* any_text) : Cell(std::string_view(any_text)) {}         // NOLINT(*-explicit-*)

  std::string text;
  Tone tone;
};

struct Column {
  enum class Kind : uint8_t {
    kNumber,  // Aligned right.
    kText,
    kName,       // Shortened in the middle when the table is too wide.
    kWholeName,  // First in its row, and on a line of its own when the table is too wide.
    kProse,      // Last in its row, and wrapped.
  };

  std::string heading;
  Kind kind = Kind::kNumber;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

// A column whose cells are all empty is left out.
std::string RenderTable(const Table& table, const Style& style);

// Breaks printable text at blanks into lines of at most `width`, where its words allow.
std::vector<std::string> Wrap(std::string_view text, size_t width);

}  // namespace headroom
