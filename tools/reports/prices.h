#pragma once

#include <optional>
#include <string>

#include "queries/capacity/types.h"
#include "schema/model/json.h"

namespace headroom {

// "12,345", or three digits of a small number.
std::string FormatFigure(std::optional<double> number);
// "1,234.50"
std::string FormatMoney(std::optional<double> cost);

// Prices are of a GiB-hour and a core-hour.
inline bool HasPrices(const MaybeAmounts& prices) { return prices.memory || prices.cpu; }
// "0.004 for a GiB-hour and 0.03 for a core-hour"
std::string DescribePrices(const MaybeAmounts& prices);
Json PricesJson(const MaybeAmounts& prices);

}  // namespace headroom
