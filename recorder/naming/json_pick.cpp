#include "recorder/naming/json_pick.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schema/model/calendar.h"

namespace headroom {
namespace {

constexpr size_t kDeepestJson = 96;
constexpr size_t kLongestNameBytes = 512;

bool LeadsTo(std::string_view start, std::string_view path) {
  return path.starts_with(start) && (path.size() == start.size() || path[start.size()] == '|');
}

// The library's own filter takes quadratic time on a long list of objects.
class Picker : public nlohmann::json::json_sax_t {
 public:
  Picker(nlohmann::json& root, std::span<const std::string_view> fields, size_t most_values)
      : root_(root), fields_(fields), values_left_(most_values) {}

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return Add(value); }
  bool string(string_t& value) override { return Add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return Enter(nlohmann::json::value_t::object); }
  bool start_array(size_t /*size*/) override { return Enter(nlohmann::json::value_t::array); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  bool key(string_t& name) override {
    if (skipped_depth_ > 0) return true;
    key_ = name;
    path_.resize(open_.back().path_length);
    path_.append(path_.empty() ? "" : "|").append(name);
    key_is_wanted_ = std::ranges::any_of(fields_, [&](std::string_view field) {
      return LeadsTo(path_, field) || LeadsTo(field, path_);
    });
    return true;
  }

 private:
  struct Level {
    nlohmann::json* value;
    size_t path_length;
  };

  [[nodiscard]] bool IsWanted() const {
    return skipped_depth_ == 0 &&
           (open_.empty() || open_.back().value->is_array() || key_is_wanted_);
  }

  nlohmann::json& NextSlot() {
    --values_left_;
    if (open_.empty()) return root_;
    nlohmann::json& parent = *open_.back().value;
    return parent.is_array() ? parent.emplace_back() : parent[key_];
  }

  template <typename Value>
  bool Add(const Value& value) {
    if (IsWanted()) NextSlot() = value;
    return values_left_ > 0;
  }

  bool Enter(nlohmann::json::value_t type) {
    if (!IsWanted() || open_.size() == kDeepestJson) {
      ++skipped_depth_;
      return true;
    }
    nlohmann::json& slot = NextSlot();
    slot = nlohmann::json(type);
    open_.push_back({&slot, path_.size()});
    return values_left_ > 0;
  }

  bool Leave() {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
      return true;
    }
    path_.resize(open_.back().path_length);
    open_.pop_back();
    return true;
  }

  nlohmann::json& root_;
  std::span<const std::string_view> fields_;
  size_t values_left_;
  std::vector<Level> open_;
  size_t skipped_depth_ = 0;
  std::string key_;
  std::string path_;
  bool key_is_wanted_ = false;
};

std::optional<nlohmann::json> PickFields(std::string_view text,
                                         std::span<const std::string_view> fields,
                                         size_t most_values) {
  nlohmann::json root;
  Picker picker(root, fields, most_values);
  if (!nlohmann::json::sax_parse(text, &picker)) return std::nullopt;
  return std::make_optional(std::move(root));
}

}  // namespace

std::optional<nlohmann::json> PickJson(std::string_view text, JsonFields fields,
                                       size_t most_values) {
  return PickFields(text, fields, most_values);
}

std::optional<nlohmann::json> PickJson(std::string_view text, JsonFields fields,
                                       std::string_view parent,
                                       std::span<const std::string_view> inner_fields,
                                       size_t most_values) {
  std::vector<std::string> paths(fields.begin(), fields.end());
  for (const std::string_view field : inner_fields) {
    paths.emplace_back(parent).append("|").append(field);
  }
  return PickFields(text, std::vector<std::string_view>(paths.begin(), paths.end()), most_values);
}

JsonView JsonView::operator[](std::string_view key) const {
  if (value_ == nullptr || !value_->is_object()) return {};
  const auto member = value_->find(key);
  return member == value_->end() ? JsonView() : JsonView(*member);
}

bool JsonView::IsTrue() const {
  return value_ != nullptr && value_->is_boolean() && value_->get<bool>();
}

std::string_view JsonView::RawText() const {
  if (value_ == nullptr || !value_->is_string()) return {};
  return value_->get_ref<const std::string&>();
}

std::string JsonView::Text() const {
  const std::string_view whole = RawText();
  size_t length = std::min(whole.size(), kLongestNameBytes);
  // Not in the middle of a character.
  while (length < whole.size() && (static_cast<uint8_t>(whole[length]) & 0xC0U) == 0x80U) --length;
  std::string text(whole.substr(0, length));
  std::ranges::replace_if(text, [](uint8_t byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return text;
}

std::optional<double> JsonView::Number() const {
  double number = NAN;
  if (value_ != nullptr && value_->is_number()) {
    number = value_->get<double>();
  } else if (const std::string_view text = RawText(); !text.empty()) {
    if (std::from_chars(text.begin(), text.end(), number).ptr != text.end()) return std::nullopt;
  }
  // This also turns NaN away.
  return std::abs(number) < 1e15 ? std::optional(number) : std::nullopt;
}

std::optional<double> JsonView::Positive() const {
  const std::optional<double> number = Number();
  return number > 0 ? number : std::nullopt;
}

std::optional<int64_t> JsonView::Integer() const {
  const std::optional<double> number = Number();
  return number ? std::optional(static_cast<int64_t>(*number)) : std::nullopt;
}

std::vector<JsonView> JsonView::Items() const {
  std::vector<JsonView> items;
  if (value_ == nullptr) return items;
  if (value_->is_array()) {
    for (const nlohmann::json& item : *value_) items.emplace_back(item);
  } else if (value_->is_object() || !RawText().empty()) {
    items.push_back(*this);
  }
  return items;
}

std::optional<int64_t> JsonView::NanosecondsAsMs() const {
  if (value_ == nullptr || !value_->is_number_integer()) return std::nullopt;
  const int64_t time_ms = value_->get<int64_t>() / 1'000'000;
  return time_ms > 0 ? std::optional(time_ms) : std::nullopt;
}

std::optional<int64_t> JsonView::TimeMs() const { return ParseCalendarMs(RawText()); }

std::vector<std::pair<std::string_view, JsonView>> JsonView::Members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  if (value_ == nullptr || !value_->is_object()) return members;
  for (const auto& [name, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    members.emplace_back(name, JsonView(value));
  }
  return members;
}

Labels JsonView::TextMembers() const {
  Labels members;
  if (value_ == nullptr || !value_->is_object()) return members;
  for (const auto& [name, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_string()) members.emplace(name, value.get<std::string>());
  }
  return members;
}

}  // namespace headroom
