#include "tools/reports/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

bool HasCharges(const Ledger& ledger) { return ledger.plan.window.length_ms() > 0; }

Json LedgerLineJson(const Ledger& ledger, const LedgerLine& line) {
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
  return row;
}

Json GroupJson(const Ledger& ledger, const LedgerLine& line) {
  Json row{{"key", ToJson(ToScalar(line.key))}, {"subtotal", line.subtotal}};
  row.update(LedgerLineJson(ledger, line));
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

std::vector<Cell> ChargeCells(const Charge& charge) {
  std::vector<Cell> cells;
  for (const auto& [allocated, used] :
       {std::pair(charge.allocated_core_hours, charge.used_core_hours),
        std::pair(charge.allocated_gib_hours, charge.used_gib_hours)}) {
    cells.emplace_back(FormatValue(allocated, Unit::kNumber));
    cells.emplace_back(FormatValue(used, Unit::kNumber));
  }
  return cells;
}

std::string LedgerTable(const Ledger& ledger, const Style& style) {
  Table table{{{Printable(ledger.by), Column::Kind::kName}}};
  std::ranges::transform(table.columns[0].heading, table.columns[0].heading.begin(), ::toupper);
  const std::vector<Column> figures =
      HasCharges(ledger) ? std::vector<Column>{{"CORE-HOURS ALLOCATED"},
                                               {"USED"},
                                               {"GIB-HOURS ALLOCATED"},
                                               {"USED"}}
                         : std::vector<Column>{{"CONTAINERS"}, {"MEMORY"},    {"AVAILABLE"},
                                               {"VCORES"},     {"AVAILABLE"}, {"OPPORTUNISTIC"}};
  table.columns.insert(table.columns.end(), figures.begin(), figures.end());
  const auto add = [&](const Cell& label, const LedgerLine& line) {
    std::vector<Cell>& row =
        table.rows.emplace_back(HasCharges(ledger) ? ChargeCells(line.charge) : HoldingCells(line));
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
  return Paint(heading, Tone::kQuiet, style) + "\n" + RenderTable(table, style);
}

}  // namespace

std::string RenderLedger(const Ledger& ledger, const Output& output) {
  if (output.format == Format::kTable) return LedgerTable(ledger, output.style);
  Json document = WindowJson(ledger.plan);
  document["total"] = LedgerLineJson(ledger, ledger.total);
  Json groups = Json::array();
  for (const LedgerLine& line : ledger.groups) groups.push_back(GroupJson(ledger, line));
  if (output.format == Format::kCsv && ledger.by.empty())
    groups.push_back(GroupJson(ledger, ledger.total));
  document["groups"] = std::move(groups);
  Json& nodes = document["nodes"] = Json::array();
  for (const LedgerNode& node : ledger.nodes) {
    nodes.push_back({{"node", node.node},
                     {"sampled", node.sampled},
                     {"coverage", HasCharges(ledger) ? NumberJson(node.coverage) : Json()}});
  }
  return RenderData(document, "groups", GroupJson(ledger, {}), output.format);
}

}  // namespace headroom
