#include <charconv>

#include "recorder/ingest/table/cell_number.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/ingest/table/columns.h"
#include "recorder/naming/pod_resources.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"
#include "tools/cli/parse_time.h"

namespace headroom {
namespace {

bool ReadsAsAmount(std::string_view text) {
  bool understood = false;
  for (const std::optional<double> amount :
       {std::optional<double>(ParseSizeBytes(text)), std::optional<double>(ParseDurationMs(text)),
        ParseCores(text), ParseKubernetesQuantity(text)}) {
    RequireAmount(amount, "a quantity");
    understood = understood || amount;
  }
  if (const std::optional<int64_t> duration_ms = ParseDurationMs(text)) {
    Require(ParseDurationMs(FormatDuration(*duration_ms)).has_value(), "a duration reads back");
  }
  return understood;
}

bool ReadsAsCellNumber(std::string_view text) {
  const std::optional<double> with_comma = ParseCellNumber(text, [] { return ','; });
  Require(std::isfinite(with_comma.value_or(0)), "a number is finite");
  const std::optional<double> number = ParseCellNumber(text, [] { return '.'; });
  double plain = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), plain);
  if (number && failure == std::errc() && end == text.end()) {
    Require(*number == plain, "a plain number reads as the library reads it");
  }
  return number.has_value();
}

bool ReadsAsTime(std::string_view text) {
  constexpr int64_t kNowMs = 1'772'366'400'000;
  const std::optional<int64_t> typed_ms = ParseTimeMs(text, kNowMs);
  try {
    const int64_t cell_ms = ParseCellTimeMs(text, Zone{.local = true}, [&] {
      return DateOrderShownBy(text).value_or(DateOrder::kYearFirst);
    });
    Require(ParseTimeMs(FormatUtc(cell_ms), kNowMs) == cell_ms, "a time reads back");
    return true;
  } catch (const BadCell&) {
    return typed_ms.has_value();
  }
}

bool ReadsAsLabelsOrMapping(std::string_view text) {
  Require(DisplayWidth(Shorten(Printable(text), 20)) <= 20, "shortened text fits");
  try {
    const bool has_labels = !ParseCellLabels(RequireUtf8(UnguardCell(text))).empty();
    Require(std::isfinite(ParseColumnMapping(std::string(text)).factor), "a factor is finite");
    return has_labels;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

// Each line is one value, as it would be typed or stand in a cell.
bool FuzzQuantity(std::string_view input) {
  bool all_understood = true;
  while (!input.empty()) {
    const std::string_view text = TakeUntil(input, '\n');
    const std::array readings{ReadsAsAmount(text), ReadsAsCellNumber(text), ReadsAsTime(text),
                              ReadsAsLabelsOrMapping(text)};
    all_understood = all_understood && readings != decltype(readings){};
  }
  return all_understood;
}

}  // namespace headroom
