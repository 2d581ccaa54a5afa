#include "schema/model/text.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <utf8proc.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <numeric>
#include <set>

namespace headroom {
namespace {

bool DisturbsTerminal(int32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Takes one character off `text`, or one byte that is not UTF-8, for which `code` is negative.
std::string_view TakeCharacter(std::string_view& text, int32_t& code) {
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  const std::string_view bytes = text.substr(0, std::max<utf8proc_ssize_t>(1, length));
  text.remove_prefix(bytes.size());
  return bytes;
}

struct Character {
  std::string_view bytes;
  int width = -1;  // Negative for what must not reach a terminal.
};

std::vector<Character> CharactersOf(std::string_view text) {
  std::vector<Character> characters;
  for (int32_t code = 0; !text.empty();) {
    const std::string_view bytes = TakeCharacter(text, code);
    characters.push_back({bytes, DisturbsTerminal(code) ? -1 : utf8proc_charwidth(code)});
  }
  return characters;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == b[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, diagonal + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

bool IsPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string ReplaceAll(std::string text, std::string_view old_part, std::string_view new_part) {
  boost::algorithm::replace_all(text, old_part, new_part);
  return text;
}

std::string QuoteForShell(std::string text) {
  return "'" + ReplaceAll(std::move(text), "'", R"('\'')") + "'";
}

std::string UnescapeBytes(std::string_view text, bool (*is_escaped)(uint8_t byte)) {
  std::string plain;
  while (!text.empty()) {
    uint8_t byte = 0;
    const bool escaped =
        text.size() >= 4 && text.starts_with("\\x") &&
        std::from_chars(text.begin() + 2, text.begin() + 4, byte, 16).ptr == text.begin() + 4 &&
        is_escaped(byte);
    plain += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 4 : 1);
  }
  return plain;
}

std::string ValidUtf8(std::string_view text) {
  std::string valid;
  for (int32_t code = 0; !text.empty();) {
    const std::string_view bytes = TakeCharacter(text, code);
    valid += code < 0 ? "\uFFFD" : bytes;
  }
  return valid;
}

std::string Printable(std::string_view text) {
  if (IsPlainAscii(text)) return std::string(text);
  std::string printable;
  for (const auto& [bytes, width] : CharactersOf(text)) {
    if (width >= 0) {
      printable += bytes;
      continue;
    }
    for (const char byte : bytes) printable += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  }
  return printable;
}

size_t DisplayWidth(std::string_view text) {
  if (IsPlainAscii(text)) return text.size();
  size_t width = 0;
  for (const Character& character : CharactersOf(text)) width += std::abs(character.width);
  return width;
}

std::string Shorten(std::string_view text, size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  const std::vector<Character> characters = CharactersOf(text);
  std::string head;
  std::string tail;
  size_t used = 1;
  for (size_t taken = 0; taken < characters.size(); ++taken) {
    const bool from_front = taken % 2 == 0;
    const Character& next =
        characters[from_front ? taken / 2 : characters.size() - 1 - (taken / 2)];
    used += std::abs(next.width);
    if (used > width) break;
    from_front ? head.append(next.bytes) : tail.insert(0, next.bytes);
  }
  return head + "…" + tail;
}

bool MatchesGlob(const std::string& pattern, const std::string& text) {
  // Backslashes are ordinary: systemd's unit names are full of them.
  return fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0;
}

bool MatchesPathGlob(std::string_view pattern, std::string_view path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  std::string_view later_patterns = pattern;
  std::string_view later_folders = path;
  const std::string head(TakeUntil(later_patterns, '/'));
  const std::string folder(TakeUntil(later_folders, '/'));
  if (head == "**") {
    return later_patterns.empty() || MatchesPathGlob(later_patterns, path) ||
           MatchesPathGlob(pattern, later_folders);
  }
  // Within a name, as in `lab**` or `**.scope`, it crosses folders too.
  if (head.find("**") != std::string::npos) {
    return MatchesGlob(std::string(pattern), std::string(path));
  }
  return MatchesGlob(head, folder) && MatchesPathGlob(later_patterns, later_folders);
}

std::vector<std::string> NearestWords(std::string_view word,
                                      std::span<const std::string> candidates) {
  const std::string wanted = ToLower(word);
  std::set<std::pair<size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string lower = ToLower(candidate);
    const size_t distance =
        lower.find(wanted) != std::string::npos ? 1 : EditDistance(wanted, lower);
    if (distance <= std::max<size_t>(2, wanted.size() / 2)) ranked.emplace(distance, candidate);
  }
  std::vector<std::string> nearest;
  for (const auto& [distance, candidate] : ranked) {
    if (nearest.size() < 3) nearest.push_back(candidate);
  }
  return nearest;
}

}  // namespace headroom
