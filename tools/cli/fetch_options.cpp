#include "tools/cli/fetch_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/clock.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "tools/cli/pushing_options.h"
#include "tools/metrics/series.h"

namespace headroom {
namespace {

// Takes a value off the text, up to its closing quotation mark or else the next comma. A shell
// often removes the quotation marks.
std::optional<std::string> TakeQuotedValue(std::string_view& text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    const std::string value(Trim(TakeUntil(text, ',')));
    return fmt::format("\"{}\"", ReplaceAll(ReplaceAll(value, "\\", "\\\\"), "\"", "\\\""));
  }
  size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
  if (end >= text.size()) return std::nullopt;
  const std::string value(text.substr(0, end + 1));
  text.remove_prefix(end + 1);
  return Trim(TakeUntil(text, ',')).empty() ? std::optional(value) : std::nullopt;
}

// From `{a="1",b=~"2|3"}` or `a=1`, to matchers that are each followed by a comma.
std::string MatchersOf(const Arguments& arguments) {
  std::string matchers;
  for (const std::string& given : arguments.All("match")) {
    std::string_view text = Trim(given);
    if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
    do {
      const size_t sign = std::min(text.size(), text.find_first_of("=!"));
      const std::string label(Trim(text.substr(0, sign)));
      const std::string_view two = text.substr(sign, 2);
      const std::string relation(two == "=~" || two == "!~" || two == "!=" ? two
                                                                           : two.substr(0, 1));
      text = Trim(text.substr(sign + relation.size()));
      const std::optional<std::string> value = TakeQuotedValue(text);
      if (label.empty() || LabelName(label) != label || label == "__name__" || relation.empty() ||
          relation == "!" || !value) {
        throw UsageError(fmt::format(
            R"(--match takes labels and values, such as 'cluster="prod",namespace=~"a|b"', not '{}')",
            given));
      }
      matchers += fmt::format("{}{}{},", label, relation, *value);
    } while (!Trim(text).empty());
  }
  return matchers;
}

}  // namespace

Options EngineAccessOptions() {
  return {{"header", "NAME=VALUE", "Send this to the engine, such as X-Scope-OrgID=team-a", true},
          {"token-file", "FILE", "Send it the bearer token in this file"},
          {"ca-file", "FILE", "Trust these certificates, in place of the system's"}};
}

Option MatchOption() {
  return {"match", "MATCHERS", R"(Ask the engine only for these series, such as 'cluster="prod"')",
          true};
}

Options FetchOptions() {
  return {
      {"since", "TIME", "The start of what to fetch from a URL (default: 14 days before --until)"},
      {"until", "TIME", "Its end (default: now)"},
      {"summarize", "", "Have the engine reduce the samples to hours, and fetch only what is new"},
      {"step", "DURATION", "Keep one sample in each such span (default: every sample)"},
      MatchOption()};
}

FetchRequest FetchRequestOf(const Arguments& arguments, const Window& window) {
  FetchRequest request{
      .window = {window.from_ms, std::min(window.to_ms, SystemClock().Now().unix_ms)},
      .matchers = MatchersOf(arguments),
      .headers = HttpHeadersOf(arguments, "header"),
      .token_file = arguments.File("token-file"),
      .ca_file = arguments.File("ca-file")};
  if (request.window.length_ms() <= 0)
    throw UsageError("--since must be in the past, and before --until");
  for (const char* option : {"since", "until", "at", "window"}) {
    request.window_as_given += arguments.Text(option).value_or("") + "\n";
  }
  return request;
}

FetchRequest FetchRequestOf(const Arguments& arguments) {
  const int64_t now_ms = SystemClock().Now().unix_ms;
  const int64_t until_ms = arguments.TimeMs("until", now_ms).value_or(now_ms);
  FetchRequest request = FetchRequestOf(
      arguments, {arguments.TimeMs("since", now_ms).value_or(until_ms - (14 * kDayMs)), until_ms});
  request.step_ms = arguments.DurationMs("step", kSecondMs);
  request.summarize = arguments.Has("summarize");
  if (request.step_ms > kDayMs) arguments.Reject("step", "from 1s to 1d");
  if (request.step_ms > request.window.length_ms()) {
    throw UsageError("--since must be at least one --step before --until");
  }
  if (request.step_ms && request.summarize) {
    throw UsageError("--summarize keeps hours, and --step samples: give one of them");
  }
  return request;
}

}  // namespace headroom
