#include "tools/cli/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/cli/parse_time.h"

namespace headroom {
namespace {

template <typename Parse, typename Accept>
auto Parsed(const Arguments& arguments, const std::string& name, const Parse& parse,
            const Accept& accept, const std::string& expected) -> decltype(parse("")) {
  const std::optional<std::string> text = arguments.Text(name);
  if (!text) return std::nullopt;
  const auto value = parse(*text);
  if (!value || !accept(*value)) arguments.Reject(name, expected);
  return value;
}

bool IsPositive(double number) { return number > 0; }

}  // namespace

std::vector<std::string> Arguments::All(const std::string& name) const {
  return Has(name) ? values.at(name) : std::vector<std::string>();
}

std::optional<std::string> Arguments::Text(const std::string& name) const {
  return Has(name) ? std::optional(values.at(name).back()) : std::nullopt;
}

std::string Arguments::File(const std::string& name) const {
  if (Text(name) == "") Reject(name, "a file's name");
  return Text(name).value_or("");
}

std::string Arguments::Choice(const std::string& name,
                              const std::vector<std::string>& choices) const {
  std::string choice = ToLower(Text(name).value_or(choices.front()));
  if (std::ranges::find(choices, choice) == choices.end())
    Reject(name, "one of " + Join(choices, ", "));
  return choice;
}

std::optional<int64_t> Arguments::DurationMs(const std::string& name, int64_t least_ms) const {
  return Parsed(
      *this, name, ParseDurationMs, [&](int64_t given_ms) { return given_ms >= least_ms; },
      "a duration such as 30s, 5m, 2h or 7d" +
          (least_ms > 1 ? ", of at least " + FormatDuration(least_ms) : ""));
}

std::optional<int64_t> Arguments::SizeBytes(const std::string& name, int64_t least_bytes) const {
  return Parsed(
      *this, name, [](std::string_view text) { return ParseSizeBytes(text); },
      [&](int64_t bytes) { return bytes >= least_bytes; },
      "a size such as 512Mi or 4G" +
          (least_bytes > 1 ? ", of at least " + FormatBytes(static_cast<double>(least_bytes))
                           : ""));
}

std::optional<double> Arguments::Cores(const std::string& name) const {
  return Parsed(*this, name, ParseCores, IsPositive, "a number of CPUs such as 1.5 or 500m");
}

std::optional<double> Arguments::Number(const std::string& name) const {
  return Parsed(*this, name, ParseNumber, IsPositive, "a number above zero");
}

std::optional<int64_t> Arguments::TimeMs(const std::string& name, int64_t now_ms) const {
  return Parsed(
      *this, name, [&](std::string_view text) { return ParseTimeMs(text, now_ms); },
      [](int64_t /*unix_ms*/) { return true; },
      "a time such as 2026-03-01T03:12, 03:12, Unix seconds, or 2h for two hours ago");
}

std::vector<std::pair<std::string, std::string>> Arguments::Pairs(const std::string& name) const {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& text : All(name)) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError(fmt::format("--{} takes KEY=VALUE, not '{}'", name, text));
    }
    pairs.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  return pairs;
}

void Arguments::Reject(const std::string& name, const std::string& expected) const {
  throw UsageError(fmt::format("--{} takes {}, not '{}'", name, expected, Text(name).value_or("")));
}

}  // namespace headroom
