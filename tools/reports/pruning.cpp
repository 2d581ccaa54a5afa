#include "tools/reports/pruning.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schema/model/text.h"

namespace headroom {
namespace {

Json PrunedTierJson(const Pruning::OfTier& each) {
  return {{"tier", each.name}, {"rows_removed", each.rows_removed}, {"rows_kept", each.rows_kept}};
}

std::string SizeSentence(const Pruning& pruning) {
  const auto size = [](int64_t bytes) { return FormatBytes(static_cast<double>(bytes)); };
  if (pruning.bytes_after) {
    return fmt::format("The file went from {} to {}.", size(pruning.bytes_before),
                       size(*pruning.bytes_after));
  }
  const int64_t room_bytes = pruning.policy.max_size_bytes - pruning.policy.WalAllowanceBytes();
  if (pruning.bytes_before <= room_bytes) {
    return fmt::format("Nothing was changed. The file takes {}, within its {}.",
                       size(pruning.bytes_before), size(pruning.policy.max_size_bytes));
  }
  return fmt::format(
      "Nothing was changed. The file takes {} and has room for {} beside its WAL, so more would go "
      "until it fits: the oldest samples first.",
      size(pruning.bytes_before), size(room_bytes));
}

}  // namespace

std::string RenderPruning(const Pruning& pruning, const Output& output) {
  const bool dry_run = !pruning.bytes_after;
  if (output.format != Format::kTable) {
    Json document{{"dry_run", dry_run},
                  {"bytes_before", pruning.bytes_before},
                  {"bytes_after", NumberJson(pruning.bytes_after)},
                  {"tiers", Json::array()}};
    for (const Pruning::OfTier& each : pruning.tiers)
      document["tiers"].push_back(PrunedTierJson(each));
    return RenderData(document, "tiers", PrunedTierJson({}), output.format);
  }
  Table table{{{"TIER", Column::Kind::kText},
               {"KEPT FOR"},
               {dry_run ? "ROWS THAT WOULD GO" : "ROWS REMOVED"},
               {"ROWS LEFT"}}};
  // The packed tier comes last in JSON, so that the others keep their places for programs.
  std::vector<Pruning::OfTier> finest_first = pruning.tiers;
  std::rotate(finest_first.begin() + 1, finest_first.end() - 1, finest_first.end());
  for (const Pruning::OfTier& each : finest_first) {
    table.rows.push_back({Cell(each.name),
                          each.age_ms >= kForever ? "forever" : FormatDuration(each.age_ms),
                          std::to_string(each.rows_removed), std::to_string(each.rows_kept)});
  }
  return RenderTable(table, output.style) +
         Join(Wrap(SizeSentence(pruning), output.style.width), "\n") + "\n";
}

}  // namespace headroom
