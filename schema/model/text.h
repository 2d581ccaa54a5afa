#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
// Takes all up to the next `separator`, and the separator, off `text`; returns the former.
std::string_view TakeUntil(std::string_view& text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);
std::string ReplaceAll(std::string text, std::string_view old_part, std::string_view new_part);

// Names from the kernel are any bytes, and SQLite's clients expect UTF-8: bad bytes become U+FFFD.
std::string ValidUtf8(std::string_view text);

// Other people's text, made safe for one line of a terminal or log: control characters,
// direction overrides and bytes that are not UTF-8 become \xNN.
std::string Printable(std::string_view text);
// One word for a shell, whatever it holds.
std::string QuoteForShell(std::string text);
// Turns each \xNN back into its byte, if that is one that the writer escapes.
std::string UnescapeBytes(std::string_view text, bool (*is_escaped)(uint8_t byte));

// The terminal columns that printable text takes.
size_t DisplayWidth(std::string_view text);
// Cuts the middle out of printable text that is too wide, since names differ most at their ends.
std::string Shorten(std::string_view text, size_t width);

// Shell patterns, in which `*` also matches a slash.
bool MatchesGlob(const std::string& pattern, const std::string& text);
// The same folder by folder: `*` stays within one, and `**` crosses any number.
bool MatchesPathGlob(std::string_view pattern, std::string_view path);

// Up to three distinct candidates that `word` may be a misspelling or a part of, best first.
std::vector<std::string> NearestWords(std::string_view word,
                                      std::span<const std::string> candidates);

}  // namespace headroom
