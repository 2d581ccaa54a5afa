#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tools/render/table.h"

namespace headroom::top {

struct Size {
  size_t columns = 80;
  size_t lines = 24;
};

// One line of the screen. Cells make any text printable, so nothing else can reach the terminal.
struct Line {
  std::vector<Cell> cells;
  bool highlighted = false;

  Line& Add(std::string_view text, Tone tone = Tone::kPlain);
  Line& Add(const Line& other);
  // Cuts its end off, or pads it with blanks.
  Line& Fit(size_t columns);

  [[nodiscard]] std::string Text() const;
  [[nodiscard]] size_t Columns() const;
};
using Lines = std::vector<Line>;

Line LineOf(std::string_view text, Tone tone = Tone::kPlain);

// Printable text in as many columns of ASCII, for a locale that is not UTF-8.
std::string ToAscii(std::string_view text);

// Takes the last UTF-8 character off.
void DropLastCharacter(std::string& text);

}  // namespace headroom::top
