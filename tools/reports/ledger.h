#pragma once

#include <string>

#include "queries/ledger.h"
#include "tools/reports/answer.h"
#include "tools/reports/prices.h"

namespace headroom {

// CSV has the groups, or the total when there is no grouping.
std::string RenderLedger(const Ledger& ledger, const MaybeAmounts& prices, const Output& output);

}  // namespace headroom
