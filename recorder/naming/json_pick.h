#pragma once

#include <cstddef>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/model/identity.h"

namespace headroom {

// Paths of keys such as "Config|Labels", each with all beneath it. Lists take no part in a path.
using JsonFields = std::initializer_list<std::string_view>;

// Parses other people's JSON, keeping only `fields`, so that an environment or a command line is
// never even built. Nothing if it is malformed or more than `most_values` would be kept.
std::optional<nlohmann::json> PickJson(std::string_view text, JsonFields fields,
                                       size_t most_values = 500'000);

// The same, with each of `inner_fields` taken as lying beneath `parent`.
std::optional<nlohmann::json> PickJson(std::string_view text, JsonFields fields,
                                       std::string_view parent,
                                       std::span<const std::string_view> inner_fields,
                                       size_t most_values);

// Reads a value of any shape: what is missing or of another type is empty. It does not own it.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const nlohmann::json& value) : value_(&value) {}

  JsonView operator[](std::string_view key) const;
  [[nodiscard]] bool exists() const { return value_ != nullptr; }
  [[nodiscard]] bool IsTrue() const;
  [[nodiscard]] std::string_view RawText() const;
  // Cut to the length of a long name, and without control characters.
  [[nodiscard]] std::string Text() const;
  // Also one that is written as a string.
  [[nodiscard]] std::optional<double> Number() const;
  [[nodiscard]] std::optional<double> Positive() const;
  [[nodiscard]] std::optional<int64_t> Integer() const;
  // A list's elements. A lone object or string is a list of one.
  [[nodiscard]] std::vector<JsonView> Items() const;
  // A count of nanoseconds since 1970.
  [[nodiscard]] std::optional<int64_t> NanosecondsAsMs() const;
  // Written as in RFC 3339.
  [[nodiscard]] std::optional<int64_t> TimeMs() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonView>> Members() const;
  // An object's members that are strings, unchecked.
  [[nodiscard]] Labels TextMembers() const;

 private:
  const nlohmann::json* value_ = nullptr;
};

}  // namespace headroom
