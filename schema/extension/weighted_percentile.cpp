#include <algorithm>
#include <cmath>
#include <new>
#include <utility>
#include <vector>

#include "schema/extension/extension.h"
#include "schema/extension/sqlite_api.h"

namespace headroom {
namespace {

struct WeightedValues {
  double percent = 0;
  std::vector<std::pair<double, double>> values;  // Each with its weight.
};

bool IsNumber(sqlite3_value* value) {
  const int type = sqlite3_value_numeric_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

void AddWeightedValue(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto refuse = [&](const char* rule) { sqlite3_result_error(context, rule, -1); };
  const double percent = sqlite3_value_double(arguments[2]);
  if (!IsNumber(arguments[2]) || percent < 0 || percent > 100) {
    refuse("weighted_percentile(value, weight, percent) takes a percent from 0 to 100");
    return;
  }
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL ||
      sqlite3_value_type(arguments[1]) == SQLITE_NULL) {
    return;
  }
  const double weight = sqlite3_value_double(arguments[1]);
  if (!IsNumber(arguments[0]) || !IsNumber(arguments[1]) || weight < 0 || std::isinf(weight)) {
    refuse("weighted_percentile(value, weight, percent) takes numbers, and weights of 0 or more");
    return;
  }
  auto** state = static_cast<WeightedValues**>(sqlite3_aggregate_context(context, sizeof(void*)));
  try {
    if (state == nullptr) throw std::bad_alloc();
    if (*state == nullptr) *state = new WeightedValues{percent};
    if ((*state)->percent != percent) {
      refuse("weighted_percentile(value, weight, percent) takes the same percent in all rows");
    } else if (weight > 0) {
      (*state)->values.emplace_back(sqlite3_value_double(arguments[0]), weight);
    }
  } catch (const std::bad_alloc&) {
    sqlite3_result_error_nomem(context);
  }
}

// The least value with that share of the weight at or below it, as in `headroom status`.
void GivePercentile(sqlite3_context* context) {
  const auto* state = static_cast<WeightedValues* const*>(sqlite3_aggregate_context(context, 0));
  const std::unique_ptr<WeightedValues> all(state == nullptr ? nullptr : *state);
  if (!all) return;
  std::ranges::sort(all->values);
  double total = 0;
  for (const auto& [value, weight] : all->values) total += weight;
  // Weights such as 0.1 are not exact, and their sum must not fall a rounding error short.
  const double wanted = total * all->percent / 100 * (1 - 1e-12);
  double below = 0;
  for (const auto& [value, weight] : all->values) {
    below += weight;
    if (below < wanted) continue;
    sqlite3_result_double(context, value);
    return;
  }
}

}  // namespace

void AddWeightedPercentile(sqlite3* db) {
  if (sqlite3_create_function(db, "weighted_percentile", 3,
                              SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, nullptr,
                              nullptr, AddWeightedValue, GivePercentile) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(db));
  }
}

}  // namespace headroom
