#include "tools/top/line.h"

#include <map>

#include "schema/model/text.h"

namespace headroom::top {
namespace {

bool ContinuesCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xc0U) == 0x80; }

std::string_view TakeCharacter(std::string_view& text) {
  size_t length = 1;
  while (length < text.size() && ContinuesCharacter(text[length])) ++length;
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(length);
  return character;
}

// The longest start of the text that fits.
std::string_view HeadOf(std::string_view text, size_t columns) {
  size_t bytes = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view character = TakeCharacter(rest);
    const size_t width = DisplayWidth(character);
    if (width > columns) break;
    columns -= width;
    bytes += character.size();
  }
  return text.substr(0, bytes);
}

}  // namespace

Line& Line::Add(std::string_view text, Tone tone) {
  Cell cell(text, tone);
  if (!cells.empty() && cells.back().tone == tone) {
    cells.back().text += cell.text;
  } else {
    cells.push_back(std::move(cell));
  }
  return *this;
}

Line& Line::Add(const Line& other) {
  cells.insert(cells.end(), other.cells.begin(), other.cells.end());
  return *this;
}

Line& Line::Fit(size_t columns) {
  for (size_t index = 0; index < cells.size(); ++index) {
    std::string& text = cells[index].text;
    if (DisplayWidth(text) > columns) {
      text.resize(HeadOf(text, columns).size());
      cells.resize(index + 1);
    }
    columns -= DisplayWidth(text);
  }
  return Add(std::string(columns, ' '));
}

std::string Line::Text() const {
  std::string text;
  for (const Cell& cell : cells) text += cell.text;
  return text;
}

size_t Line::Columns() const { return DisplayWidth(Text()); }

Line LineOf(std::string_view text, Tone tone) { return {{Cell(text, tone)}}; }

std::string ToAscii(std::string_view text) {
  static const std::map<std::string_view, char> likenesses{
      {"▁", '_'}, {"▂", '_'}, {"▃", '='}, {"▄", '='}, {"▅", '='}, {"▆", '#'},
      {"▇", '#'}, {"█", '#'}, {"░", ':'}, {"─", '-'}, {"│", '|'}, {"┤", '|'},
      {"…", '~'}, {"·", '.'}, {"←", '<'}, {"→", '>'}, {"↑", '^'}, {"↓", 'v'}};
  std::string ascii;
  while (!text.empty()) {
    const std::string_view character = TakeCharacter(text);
    if (character.size() == 1) {
      ascii += character;
    } else {
      const auto likeness = likenesses.find(character);
      ascii.append(DisplayWidth(character), likeness == likenesses.end() ? '?' : likeness->second);
    }
  }
  return ascii;
}

void DropLastCharacter(std::string& text) {
  while (text.size() > 1 && ContinuesCharacter(text.back())) text.pop_back();
  if (!text.empty()) text.pop_back();
}

}  // namespace headroom::top
