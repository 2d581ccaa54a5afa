#include "queries/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "queries/coverage.h"
#include "queries/usage.h"
#include "schema/db/spells.h"
#include "schema/model/known.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// One run, joined across files.
struct Account {
  Container container;
  std::optional<Limits> held;  // At the instant, if it was alive.
  bool in_ledger = false;      // At any time in the window.
  Charge charge;
  Spans charged;  // Where files overlap, the first that has a time answers for it.
};

void Hold(Holding& holding, const Allocation& allocation) {
  holding += {allocation.memory_bytes.value_or(0), allocation.vcores.value_or(0), 1};
}

void Post(LedgerLine& line, const Account& account) {
  if (account.held) {
    Hold(account.held->requests.opportunistic ? line.opportunistic : line.allocated,
         account.held->Claimed());
  }
  line.charge.allocated_core_hours += account.charge.allocated_core_hours;
  line.charge.allocated_vcore_hours += account.charge.allocated_vcore_hours;
  line.charge.allocated_gib_hours += account.charge.allocated_gib_hours;
  AddIfKnown(line.charge.used_core_hours, account.charge.used_core_hours);
  AddIfKnown(line.charge.used_gib_hours, account.charge.used_gib_hours);
}

void ChargeAllocation(Account& account, const Limits& limits, const Spans& sampled) {
  double hours = 0;
  for (const Window& span : Without(sampled, account.charged)) {
    hours += static_cast<double>(span.length_ms()) / kHourMs;
    account.charged.push_back(span);
  }
  account.charged = Union(std::move(account.charged));
  const Allocation allocation = limits.Allocated();
  const double vcore_hours = allocation.vcores.value_or(0) * hours;
  account.charge.allocated_vcore_hours += vcore_hours;
  account.charge.allocated_core_hours +=
      vcore_hours * (limits.requests.vcores ? limits.cores_per_vcore : 1);
  account.charge.allocated_gib_hours += allocation.memory_bytes.value_or(0) / kGiB * hours;
}

void ChargeUse(Charge& charge, const Summary& summary) {
  const double hour_s = ToSeconds(kHourMs);
  AddIfKnown(charge.used_core_hours, RatioIfKnown(summary.Total(Metric::kCpu), hour_s));
  AddIfKnown(charge.used_gib_hours, RatioIfKnown(summary.Total(Metric::kMemory), hour_s * kGiB));
}

// What a unit's process trees used is charged to them, and so not to the unit.
void MoveUse(Charge& unit, const Charge& tree) {
  for (const auto hours : {&Charge::used_core_hours, &Charge::used_gib_hours}) {
    if (unit.*hours)
      unit.*hours = std::max(0.0, (unit.*hours).value_or(0) - (tree.*hours).value_or(0));
  }
}

void AddAvailability(LedgerLine& line, const std::vector<const LedgerNode*>& nodes) {
  line.known = std::ranges::any_of(nodes, &LedgerNode::sampled);
  if (!line.known) return;
  line.available_memory_bytes = line.available_vcores = 0;
  const auto add = [](std::optional<double>& sum, std::optional<double> capacity, double taken) {
    sum = sum && capacity ? std::optional(*sum + *capacity - taken) : std::nullopt;
  };
  for (const LedgerNode* node : nodes) {
    if (!node->sampled) continue;
    add(line.available_memory_bytes, node->capacity.allocatable_memory_bytes,
        node->allocated.memory_bytes);
    add(line.available_vcores, node->capacity.total_vcores, node->allocated.vcores);
  }
}

class Bookkeeper {
 public:
  explicit Bookkeeper(const Plan& plan) : plan_(plan), at_ms_(plan.window.to_ms) {}

  void Read(const Portion& portion) {
    Recording& recording = portion.recording();
    std::map<int64_t, NodeInFile> nodes;
    for (Cursor rows = recording.db.Query("SELECT id, name FROM _node"); rows.Next();) {
      nodes[rows.Int(0)] = ReadNode(recording, rows.Int(0), rows.Text(1));
    }
    std::map<int64_t, Account*> by_row;
    const auto account_of = [&](int64_t row) -> Account& {
      Account*& account = by_row[row];
      if (account != nullptr) return *account;
      const Container container = portion.ContainerAt(row);
      account = &accounts_[container.identity.container_id];
      account->container = container;
      return *account;
    };
    for (Cursor spell = recording.db.Query(
             fmt::format(
                 "SELECT l.container, c.node, l.from_ms, l.to_ms, {} FROM"
                 " _container_spell l CROSS JOIN _container c ON c.id = l.container"
                 " WHERE (l.to_ms IS NULL OR l.to_ms >= ?) AND l.from_ms < ? ORDER BY 1, l.spell",
                 LimitsColumns()),
             plan_.window.from_ms, at_ms_);
         spell.Next();) {
      const NodeInFile& node = nodes[spell.Int(1)];
      const Window valid{spell.Int(2), spell.MaybeInt(3).value_or(INT64_MAX)};
      const bool spans_instant = node.covers_instant && valid.Holds(at_ms_);
      const Spans sampled = Within(node.covered, valid);
      if (!spans_instant && sampled.empty()) continue;
      Account& account = account_of(spell.Int(0));
      const int64_t ended_ms = account.container.ended_ms.value_or(INT64_MAX);
      const bool is_over =
          ended_ms < at_ms_ || (ended_ms == at_ms_ && at_ms_ >= recording.newest_ms);
      const Limits limits = LimitsAt(spell, 4);
      if (!IsInLedger(account.container.identity.runtime, limits)) continue;
      account.in_ledger = true;
      if (spans_instant && !is_over) account.held = limits;
      ChargeAllocation(account, limits, sampled);
    }
    for (auto& [row, usage] : MeasureUsage(portion, Percentiles::kNotWanted)) {
      ChargeUse(account_of(row).charge, usage.summary);
    }
  }

  Ledger Close(const Selection& selection, const std::string& by) {
    Ledger ledger{.plan = plan_, .by = by};
    std::map<std::string, LedgerLine> groups;
    for (auto& [container_id, account] : accounts_) {
      std::string& parent_id = account.container.identity.parent_id;
      const auto unit = accounts_.find(parent_id);
      if (unit == accounts_.end() || unit->second.in_ledger) continue;
      MoveUse(unit->second.charge, account.charge);
      parent_id.clear();
    }
    for (auto& [container_id, account] : accounts_) {
      Container& container = account.container;
      LedgerNode& node = nodes_[container.node].status;
      if (!container.identity.labels.contains("partition"))
        container.partition = node.capacity.partition;
      const auto parent = accounts_.find(container.identity.parent_id);
      if (parent == accounts_.end() && account.held)
        Hold(node.allocated, account.held->Allocated());
      if (!selection.PassesFilters(container) ||
          (parent != accounts_.end() && selection.PassesFilters(parent->second.container))) {
        continue;
      }
      Post(ledger.total, account);
      if (by.empty()) continue;
      const std::string key = container.ValueOf(by);
      Post(groups[key], account);
      for (size_t dot = key.find('.', 1); by == "queue" && dot != std::string::npos;
           dot = key.find('.', dot + 1)) {
        LedgerLine& parent_queue = groups[key.substr(0, dot)];
        parent_queue.subtotal = true;
        Post(parent_queue, account);
      }
    }
    AddNodes(ledger, selection, groups);
    for (auto& [key, line] : groups) {
      line.key = key;
      ledger.groups.push_back(std::move(line));
    }
    // A queue's children follow it directly, and the unlabelled come last.
    std::ranges::sort(ledger.groups, {}, [](const LedgerLine& line) {
      return std::pair(line.key.empty(), ReplaceAll(line.key, ".", "\x01"));
    });
    return ledger;
  }

 private:
  struct NodeInFile {
    bool covers_instant = false;
    Spans covered;
  };
  struct JoinedNode {
    LedgerNode status;
    Spans covered;
  };

  NodeInFile ReadNode(Recording& recording, int64_t row, const std::string& name) {
    const auto [entry, is_new] = nodes_.try_emplace(name);
    auto& [status, covered] = entry->second;
    // A live recorder's newest sample stands until the next one is due.
    const int64_t seen_ms = at_ms_ - recording.newest_ms <= recording.interval_ms.value_or(0)
                                ? std::min(at_ms_, recording.newest_ms)
                                : at_ms_;
    NodeInFile node{!CoverageOf(recording, row, {seen_ms - 1, seen_ms}).empty(),
                    CoverageOf(recording, row, plan_.window)};
    covered.insert(covered.end(), node.covered.begin(), node.covered.end());
    covered = Union(std::move(covered));
    status.node = name;
    const bool is_first_at_instant = node.covers_instant && !status.sampled;
    status.sampled = status.sampled || node.covers_instant;
    if (is_new || is_first_at_instant) {
      const std::optional<int64_t> spell = recording.db.Int(
          "SELECT max(spell) FROM _node_spell WHERE node = ? AND from_ms < ?", row, at_ms_);
      status.capacity = ReadCapacity(recording.db, row, spell.value_or(0));
    }
    return node;
  }

  void AddNodes(Ledger& ledger, const Selection& selection,
                std::map<std::string, LedgerLine>& groups) {
    std::vector<const LedgerNode*> all;
    std::map<std::string, std::vector<const LedgerNode*>> by_key;
    for (auto& [name, node] : nodes_) {
      LedgerNode& status = node.status;
      if (!selection.AdmitsNode(name, status.capacity.partition)) continue;
      status.coverage = ShareOfWindow(plan_.window, node.covered);
      ledger.nodes.push_back(status);
      all.push_back(&status);
      if (ledger.by == "node") by_key[name].push_back(&status);
      if (ledger.by == "partition") by_key[status.capacity.partition].push_back(&status);
    }
    AddAvailability(ledger.total, all);
    for (auto& [key, line] : groups) line.known = ledger.total.known;
    for (const auto& [key, nodes] : by_key) AddAvailability(groups[key], nodes);
  }

  const Plan& plan_;
  int64_t at_ms_;
  std::map<std::string, Account> accounts_;
  std::map<std::string, JoinedNode> nodes_;
};

}  // namespace

Ledger QueryLedger(Fleet& fleet, const Window& window, const Selection& selection,
                   const std::string& by) {
  const Plan plan = window.length_ms() > 0 ? PlanWindow(fleet, window, {}) : Plan{.window = window};
  Bookkeeper bookkeeper(plan);
  for (const Portion& portion : Apportion(fleet, Subject::kContainer, plan))
    bookkeeper.Read(portion);
  Ledger ledger = bookkeeper.Close(selection, by);
  std::vector<std::string> unknown;
  for (const LedgerNode& node : ledger.nodes) {
    if (!node.sampled) unknown.push_back(node.node);
  }
  if (!unknown.empty()) {
    fleet.notes.push_back(
        fmt::format("not sampled at {}, so what was allocated there is unknown: {}",
                    FormatUtc(plan.window.to_ms), Join(unknown, ", ")));
  }
  if (ledger.groups.size() == 1 && ledger.groups.front().key.empty()) {
    fleet.notes.push_back(fmt::format("no container has a value for '{}'", by));
  }
  return ledger;
}

}  // namespace headroom
