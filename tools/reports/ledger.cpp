#include "tools/reports/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

bool HasCharges(const Ledger& ledger) { return ledger.plan.window.length_ms() > 0; }

// Of the allocation, the use and the waste.
std::array<std::optional<double>, 3> CostsOf(const Charge& charge, const MaybeAmounts& prices) {
  return {CostOf({charge.allocated_gib_hours, charge.allocated_core_hours}, prices),
          CostOf({charge.used_gib_hours, charge.used_core_hours}, prices),
          CostOf({charge.wasted_gib_hours, charge.wasted_core_hours}, prices)};
}

Json LedgerLineJson(const Ledger& ledger, const MaybeAmounts& prices, const LedgerLine& line) {
  const auto held = [&](auto amount) {
    return line.known ? NumberJson(static_cast<double>(amount)) : Json();
  };
  Json row{{"allocated_memory_bytes", held(line.allocated.memory_bytes)},
           {"available_memory_bytes", NumberJson(line.available_memory_bytes)},
           {"allocated_vcores", held(line.allocated.vcores)},
           {"available_vcores", NumberJson(line.available_vcores)},
           {"allocated_containers", held(line.allocated.containers)},
           {"opportunistic_memory_bytes", held(line.opportunistic.memory_bytes)},
           {"opportunistic_vcores", held(line.opportunistic.vcores)},
           {"opportunistic_containers", held(line.opportunistic.containers)}};
  if (!HasCharges(ledger)) return row;
  row["allocated_core_hours"] = NumberJson(line.charge.allocated_core_hours);
  row["allocated_vcore_hours"] = NumberJson(line.charge.allocated_vcore_hours);
  row["used_core_hours"] = NumberJson(line.charge.used_core_hours);
  row["allocated_gib_hours"] = NumberJson(line.charge.allocated_gib_hours);
  row["used_gib_hours"] = NumberJson(line.charge.used_gib_hours);
  if (!HasPrices(prices)) return row;
  const auto [allocated, used, wasted] = CostsOf(line.charge, prices);
  row["allocated_cost"] = NumberJson(allocated);
  row["used_cost"] = NumberJson(used);
  row["wasted_cost"] = NumberJson(wasted);
  return row;
}

Json GroupJson(const Ledger& ledger, const MaybeAmounts& prices, const LedgerLine& line) {
  Json row{{"key", ToJson(ToScalar(line.key))}, {"subtotal", line.subtotal}};
  row.update(LedgerLineJson(ledger, prices, line));
  return row;
}

Cell AvailableCell(std::optional<double> available, Unit unit) {
  if (!available) return "";
  return {FormatValue(available, unit), *available < 0 ? Tone::kWarning : Tone::kPlain};
}

std::vector<Cell> HoldingCells(const LedgerLine& line) {
  if (!line.known) return {"?", "?", "", "?", "", ""};
  const Holding& spare = line.opportunistic;
  return {std::to_string(line.allocated.containers),
          FormatValue(line.allocated.memory_bytes, Unit::kBytes),
          AvailableCell(line.available_memory_bytes, Unit::kBytes),
          FormatValue(line.allocated.vcores, Unit::kCores),
          AvailableCell(line.available_vcores, Unit::kCores),
          spare.containers == 0 ? ""
                                : fmt::format("{} ({})", spare.containers,
                                              FormatValue(spare.memory_bytes, Unit::kBytes))};
}

std::vector<Cell> ChargeCells(const Charge& charge, const MaybeAmounts& prices) {
  std::vector<Cell> cells;
  for (const auto& [allocated, used] :
       {std::pair(charge.allocated_core_hours, charge.used_core_hours),
        std::pair(charge.allocated_gib_hours, charge.used_gib_hours)}) {
    cells.emplace_back(FormatValue(allocated, Unit::kNumber));
    cells.emplace_back(FormatValue(used, Unit::kNumber));
  }
  for (const std::optional<double> cost : CostsOf(charge, prices)) {
    cells.emplace_back(HasPrices(prices) ? FormatMoney(cost) : "");
  }
  return cells;
}

std::string LedgerTable(const Ledger& ledger, const MaybeAmounts& prices, const Style& style) {
  Table table{{{Printable(ledger.by), Column::Kind::kName}}};
  std::ranges::transform(table.columns[0].heading, table.columns[0].heading.begin(), ::toupper);
  const std::vector<Column> figures =
      HasCharges(ledger) ? std::vector<Column>{{"CORE-HOURS ALLOCATED"},
                                               {"USED"},
                                               {"GIB-HOURS ALLOCATED"},
                                               {"USED"},
                                               {"COST"},
                                               {"OF USE"},
                                               {"OF WASTE"}}
                         : std::vector<Column>{{"CONTAINERS"}, {"MEMORY"},    {"AVAILABLE"},
                                               {"VCORES"},     {"AVAILABLE"}, {"OPPORTUNISTIC"}};
  table.columns.insert(table.columns.end(), figures.begin(), figures.end());
  const auto add = [&](const Cell& label, const LedgerLine& line) {
    std::vector<Cell>& row = table.rows.emplace_back(
        HasCharges(ledger) ? ChargeCells(line.charge, prices) : HoldingCells(line));
    row.insert(row.begin(), label);
  };
  for (const LedgerLine& line : ledger.groups) {
    add(line.key.empty() ? Cell("(unlabelled)", Tone::kQuiet)
                         : Cell(line.key + (line.subtotal ? " (subtotal)" : "")),
        line);
  }
  add({"Total", Tone::kHeading}, ledger.total);

  double coverage = 0;
  for (const LedgerNode& node : ledger.nodes)
    coverage += node.coverage / static_cast<double>(ledger.nodes.size());
  const std::string nodes = Counted(static_cast<double>(ledger.nodes.size()), "node");
  const std::string heading =
      HasCharges(ledger)
          ? fmt::format("{}, {}, {} sampled", FormatWindow(ledger.plan.window), nodes,
                        FormatValue(coverage, Unit::kRatio))
          : fmt::format("At {}, {} of {} sampled",
                        FormatLocal(ledger.plan.window.to_ms, "%F %T %Z"),
                        std::ranges::count_if(ledger.nodes, &LedgerNode::sampled), nodes);
  const std::string legend =
      fmt::format("COST is that of the allocation, at {}.", DescribePrices(prices));
  return Paint(heading, Tone::kQuiet, style) + "\n" +
         OmissionsHeading(ledger.plan.omissions, style) + RenderTable(table, style) +
         (HasCharges(ledger) && HasPrices(prices) ? Paint(legend, Tone::kQuiet, style) + "\n" : "");
}

}  // namespace

std::string RenderLedger(const Ledger& ledger, const MaybeAmounts& prices, const Output& output) {
  if (output.format == Format::kTable) return LedgerTable(ledger, prices, output.style);
  Json document = WindowJson(ledger.plan);
  if (HasPrices(prices)) document["prices"] = PricesJson(prices);
  document["total"] = LedgerLineJson(ledger, prices, ledger.total);
  Json groups = Json::array();
  for (const LedgerLine& line : ledger.groups) groups.push_back(GroupJson(ledger, prices, line));
  if (output.format == Format::kCsv && ledger.by.empty())
    groups.push_back(GroupJson(ledger, prices, ledger.total));
  document["groups"] = std::move(groups);
  Json& nodes = document["nodes"] = Json::array();
  for (const LedgerNode& node : ledger.nodes) {
    nodes.push_back({{"node", node.node},
                     {"sampled", node.sampled},
                     {"coverage", HasCharges(ledger) ? NumberJson(node.coverage) : Json()}});
  }
  return RenderData(document, "groups", GroupJson(ledger, prices, {}), output.format);
}

}  // namespace headroom
