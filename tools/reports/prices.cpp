#include "tools/reports/prices.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tools/render/units.h"
#include "tools/reports/answer.h"

namespace headroom {
namespace {

std::string WithThousands(std::string digits) {
  for (size_t at = std::min(digits.find('.'), digits.size()); at > 3; at -= 3) {
    digits.insert(at - 3, 1, ',');
  }
  return digits;
}

}  // namespace

std::string FormatFigure(std::optional<double> number) {
  const std::string text = FormatValue(number, Unit::kNumber);
  return number >= 1000 ? WithThousands(text) : text;
}

std::string FormatMoney(std::optional<double> cost) {
  return cost ? WithThousands(fmt::format("{:.2f}", *cost)) : "?";
}

std::string DescribePrices(const MaybeAmounts& prices) {
  const auto words = [](std::optional<double> price) {
    return price ? fmt::format("{}", *price) : "nothing";
  };
  return fmt::format("{} for a GiB-hour and {} for a core-hour", words(prices.memory),
                     words(prices.cpu));
}

Json PricesJson(const MaybeAmounts& prices) {
  return {{"gib_hour", NumberJson(prices.memory)}, {"core_hour", NumberJson(prices.cpu)}};
}

}  // namespace headroom
