#include "recorder/naming/path_words.h"

#include <charconv>

#include "schema/model/text.h"

namespace headroom {

bool ConsistsOf(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string_view Between(std::string_view text, std::string_view prefix, std::string_view suffix) {
  if (!text.starts_with(prefix)) return {};
  text.remove_prefix(prefix.size());
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : "";
}

std::optional<int64_t> ParseDigits(std::string_view text) {
  int64_t number = 0;
  if (!ConsistsOf(text, kDecimalDigits)) return std::nullopt;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

bool DropLastPart(std::string_view& name, std::string_view characters, size_t least, size_t most) {
  const size_t dash = name.rfind('-');
  if (dash == std::string_view::npos || dash == 0) return false;
  const std::string_view part = name.substr(dash + 1);
  if (part.size() < least || part.size() > most || !ConsistsOf(part, characters)) return false;
  name = name.substr(0, dash);
  return true;
}

bool DropScheduledTime(std::string_view& name) { return DropLastPart(name, kDecimalDigits, 8, 10); }

std::string_view HexIdAfter(std::string_view prefix, std::string_view leaf) {
  const std::string_view id = Between(leaf, prefix, leaf.ends_with(".scope") ? ".scope" : "");
  return id.size() == 64 && ConsistsOf(id, "0123456789abcdef") ? id : "";
}

Classification UnnamedContainer(std::string_view runtime, std::string_view id) {
  return {.description = {.runtime = std::string(runtime),
                          .runtime_id = std::string(id),
                          .name = std::string(id.substr(0, 12))}};
}

std::optional<int64_t> UidInPath(std::string_view path) {
  // The outermost counts, since a user can name the cgroups within their own.
  while (!path.empty()) {
    const std::string_view folder = TakeUntil(path, '/');
    for (const std::string_view digits :
         {Between(folder, "user-", ".slice"), Between(folder, "user@", ".service"),
          Between(folder, "uid_", "")}) {
      if (const std::optional<int64_t> uid = ParseDigits(digits)) return uid;
    }
  }
  return std::nullopt;
}

}  // namespace headroom
