#include "queries/web/search.h"

#include <algorithm>

#include "schema/model/text.h"

namespace headroom {

Search::Search(std::string_view text) : words_(1) {
  bool is_quoted = false;
  for (const char c : ToLower(text)) {
    if (c == '"') {
      is_quoted = !is_quoted;
    } else if (c == ' ' && !is_quoted) {
      words_.emplace_back();
    } else {
      words_.back() += c;
    }
  }
  std::erase(words_, "");
}

bool Search::Finds(const Container& container) const {
  if (words_.empty()) return true;
  const Identity& identity = container.identity;
  std::vector<std::pair<std::string, std::string>> fields;
  for (const char* key : {"workload", "node", "partition", "runtime"})
    fields.emplace_back(key, ToLower(container.ValueOf(key)));
  fields.emplace_back("name", ToLower(identity.name));
  fields.emplace_back("image", ToLower(identity.image));
  for (const auto& [key, value] : identity.labels)
    fields.emplace_back(ToLower(key), ToLower(value));
  return std::ranges::all_of(words_, [&](const std::string& word) {
    std::string_view rest = word;
    const std::string_view key = TakeUntil(rest, '=');
    const std::string pattern(rest);
    const auto matches = [&](const auto& field) {
      const std::string& value = field.second;
      if (value.empty()) return false;
      return value.find(word) != std::string::npos || MatchesGlob(word, value) ||
             (field.first == key && (pattern == value || MatchesGlob(pattern, value)));
    };
    // A short word would be the start of some id by chance.
    constexpr size_t kShortestId = 6;
    return std::ranges::any_of(fields, matches) ||
           (word.size() >= kShortestId &&
            (identity.container_id.starts_with(word) || identity.runtime_id.starts_with(word)));
  });
}

}  // namespace headroom
