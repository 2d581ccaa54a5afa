#include "recorder/naming/safe_labels.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kMostOwnerLabels = 32;
constexpr size_t kLongestLabelBytes = 128;

constexpr auto kBookkeepingPrefixes = std::to_array<std::string_view>(
    {"annotation.", "com.docker.", "desktop.docker.io/", "io.buildah.", "io.kubernetes.",
     "org.label-schema.", "org.opencontainers.", "traefik."});
constexpr auto kGroupingKeys = std::to_array<std::string_view>(
    {"com.docker.compose.project", "com.docker.compose.service", "com.docker.stack.namespace",
     "com.docker.swarm.service.name"});
constexpr auto kSensitiveWords = std::to_array<std::string_view>(
    {"api-key", "api_key", "apikey", "access-key", "access_key", "args", "authorization",
     "basicauth", "cmd", "command", "credential", "entrypoint", "last-applied", "passw", "private",
     "secret", "token"});

bool IsPlainLabelText(std::string_view text, std::string_view punctuation) {
  return text.size() <= kLongestLabelBytes && std::ranges::all_of(text, [&](char character) {
           const auto byte = static_cast<uint8_t>(character);
           return byte >= 0x80 || std::isalnum(byte) != 0 ||
                  punctuation.find(character) != std::string_view::npos;
         });
}

bool IsGroupingKey(const std::string& key) {
  const std::string lower = ToLower(key);
  const auto begins = [&](std::string_view prefix) { return lower.starts_with(prefix); };
  const auto holds = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  return !key.empty() && IsPlainLabelText(key, "._-/") &&
         std::ranges::none_of(kBookkeepingPrefixes, begins) &&
         std::ranges::none_of(kSensitiveWords, holds);
}

// One word, or words without the dashes, slashes and signs of a command line.
bool IsGroupingValue(std::string_view value) {
  return value.find("://") == std::string_view::npos &&
         (IsPlainLabelText(value, "._-/:@+,") || IsPlainLabelText(value, " .,&"));
}

}  // namespace

Labels SafeLabels(const Labels& offered) {
  Labels kept;
  // These come first, so that no number of others crowds them out.
  for (const std::string_view key : kGroupingKeys) {
    const auto label = offered.find(key);
    if (label != offered.end() && IsGroupingValue(label->second)) kept.insert(*label);
  }
  for (const auto& [key, value] : offered) {
    if (kept.size() == kMostOwnerLabels) break;
    if (IsGroupingKey(key) && IsGroupingValue(value)) kept.emplace(key, value);
  }
  return kept;
}

}  // namespace headroom
