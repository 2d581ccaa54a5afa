#include "queries/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "queries/read/scan.h"
#include "schema/model/known.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// One run, or one pod's reservation.
struct Account {
  Container* container = nullptr;
  const Limits* held = nullptr;  // At the instant, if it was running.
  bool in_ledger = false;        // At any time in the window.
  bool is_reservation = false;
  Charge charge;
  // For how long its use is known.
  int64_t cpu_covered_ms = 0;
  int64_t memory_covered_ms = 0;
  Spans charged;  // So that a time that two files have is charged once, by the better file.
  int64_t charged_ms = 0;
};

void Hold(Holding& holding, const Account& account, const Allocation& allocation) {
  const bool is_counted = !account.is_reservation && !account.container->identity.is_pause();
  holding +=
      {allocation.memory_bytes.value_or(0), allocation.vcores.value_or(0), is_counted ? 1 : 0};
}

void Post(LedgerLine& line, const Account& account) {
  if (account.held != nullptr) {
    Hold(account.held->requests.opportunistic ? line.opportunistic : line.allocated, account,
         account.held->Claimed());
  }
  line.charge.allocated_core_hours += account.charge.allocated_core_hours;
  line.charge.allocated_vcore_hours += account.charge.allocated_vcore_hours;
  line.charge.allocated_gib_hours += account.charge.allocated_gib_hours;
  AddIfKnown(line.charge.used_core_hours, account.charge.used_core_hours);
  AddIfKnown(line.charge.used_gib_hours, account.charge.used_gib_hours);
  const auto wasted = [&](double allocated, std::optional<double> used,
                          int64_t covered_ms) -> std::optional<double> {
    if (allocated == 0) return std::nullopt;
    if (account.is_reservation) return allocated;
    if (!used) return std::nullopt;
    // Unknown use is not zero use: of 10 charged hours with samples of 4, only those 4 can be
    // waste.
    const double known_share =
        std::min(1.0, RatioIfKnown(covered_ms, account.charged_ms).value_or(1));
    return std::max(0.0, (allocated * known_share) - *used);
  };
  const Charge& own = account.charge;
  AddIfKnown(line.charge.wasted_core_hours,
             wasted(own.allocated_core_hours, own.used_core_hours, account.cpu_covered_ms));
  AddIfKnown(line.charge.wasted_gib_hours,
             wasted(own.allocated_gib_hours, own.used_gib_hours, account.memory_covered_ms));
}

void ChargeAllocation(Account& account, const Limits& limits, const Spans& sampled) {
  double hours = 0;
  for (const Window& span : Without(sampled, account.charged)) {
    hours += static_cast<double>(span.length_ms()) / kHourMs;
    account.charged.push_back(span);
    account.charged_ms += span.length_ms();
  }
  account.charged = Union(std::move(account.charged));
  const Allocation allocation = limits.Allocated();
  const double vcore_hours = allocation.vcores.value_or(0) * hours;
  account.charge.allocated_vcore_hours += vcore_hours;
  account.charge.allocated_core_hours +=
      vcore_hours * (limits.requests.vcores ? limits.cores_per_vcore : 1);
  account.charge.allocated_gib_hours += allocation.memory_bytes.value_or(0) / kGiB * hours;
}

struct UseOfRun {
  Aggregate cpu, memory;
};

Charge ChargeFor(const UseOfRun& use) {
  const double hour_s = ToSeconds(kHourMs);
  return {.used_core_hours = RatioIfKnown(use.cpu.Total(Metric::kCpu), hour_s),
          .used_gib_hours = RatioIfKnown(use.memory.Total(Metric::kMemory), hour_s * kGiB)};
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
  Bookkeeper(Fleet& fleet, const Plan& plan)
      : plan_(plan),
        at_ms_(plan.window.to_ms),
        runs_(CatalogueRuns(fleet, plan, {})),
        reservations_(ReadReservations(fleet, plan.window)) {
    for (const Node& node : CatalogueNodes(fleet, plan)) {
      nodes_[node.name] = {node.name, node.IsSampledAt(at_ms_),
                           ShareOfWindow(plan.window, node.sampled), node.CapacityAt(at_ms_)};
    }
    std::vector<UseOfRun> uses(runs_.size());
    Scan(fleet, Subject::kContainer, plan, SeriesOf(runs_),
         {{{Metric::kCpu, Metric::kMemory}}, [&](const ScanRow& row) {
            uses[row.index].cpu.Merge(row.Of(Metric::kCpu));
            uses[row.index].memory.Merge(row.Of(Metric::kMemory));
          }});
    for (size_t index = 0; index < runs_.size(); ++index) AddRun(runs_[index], uses[index]);
    for (ReservationPeriod& period : reservations_) AddReservation(period);
  }

  Ledger Close(const Selection& selection, const std::string& by) {
    Ledger ledger{.plan = plan_, .by = by};
    std::map<std::string, LedgerLine> groups;
    for (auto& [container_id, account] : accounts_) {
      std::string& parent_id = account.container->identity.parent_id;
      const auto unit = accounts_.find(parent_id);
      if (unit == accounts_.end() || unit->second.in_ledger) continue;
      MoveUse(unit->second.charge, account.charge);
      parent_id.clear();
    }
    for (auto& [container_id, account] : accounts_) {
      Container& container = *account.container;
      LedgerNode& node = nodes_[container.node];
      if (!container.identity.labels.contains("partition"))
        container.partition = node.capacity.partition;
      const auto parent = accounts_.find(container.identity.parent_id);
      if (parent == accounts_.end() && account.held != nullptr)
        Hold(node.allocated, account, account.held->Allocated());
      if (!selection.Passes(container) ||
          (parent != accounts_.end() && selection.Passes(*parent->second.container))) {
        continue;
      }
      Post(ledger.total, account);
      if (by.empty()) continue;
      const std::string key = container.ValueOf(by);
      // A pause container holds nothing, and gets no line of its own.
      if (container.identity.is_pause() &&
          (by == "name" || by == "workload" || by == "container" || by == "image"))
        continue;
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
  void AddRun(Run& run, const UseOfRun& use) {
    Account account{.container = &run.container,
                    .charge = ChargeFor(use),
                    .cpu_covered_ms = use.cpu.covered_ms,
                    .memory_covered_ms = use.memory.covered_ms};
    const std::string& runtime = run.container.identity.runtime;
    const bool is_running = run.StateAt(at_ms_) == RunState::kRunning;
    bool is_seen = is_running || account.charge.used_core_hours || account.charge.used_gib_hours;
    if (is_running && IsInLedger(runtime, run.LimitsAt(at_ms_)))
      account.held = &run.LimitsAt(at_ms_);
    account.in_ledger = account.held != nullptr;
    for (const FileSlice& slice : run.slices) {
      const Window lived{plan_.window.from_ms, std::min(at_ms_, run.KnownUntilMs())};
      for (const Versioned<Limits>& version : slice.limits) {
        const Spans sampled = Within(slice.node->sampled, Intersection(version.valid, lived));
        if (sampled.empty()) continue;
        is_seen = true;
        if (!IsInLedger(runtime, *version.value)) continue;
        account.in_ledger = true;
        ChargeAllocation(account, *version.value, sampled);
      }
    }
    if (is_seen) accounts_[run.container.identity.container_id] = std::move(account);
  }

  void AddReservation(ReservationPeriod& period) {
    Account& account = accounts_[period.pod.node + "/" + period.pod.identity.container_id];
    account.container = &period.pod;
    account.is_reservation = true;
    if (account.held == nullptr && period.IsHeldAt(at_ms_)) account.held = &period.limits;
    ChargeAllocation(account, period.limits,
                     Within(period.node->sampled, Intersection(period.valid, plan_.window)));
  }

  void AddNodes(Ledger& ledger, const Selection& selection,
                std::map<std::string, LedgerLine>& groups) {
    std::vector<const LedgerNode*> all;
    std::map<std::string, std::vector<const LedgerNode*>> by_key;
    for (auto& [name, status] : nodes_) {
      if (!selection.AdmitsNode(name, status.capacity.partition)) continue;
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
  std::deque<Run> runs_;
  std::vector<ReservationPeriod> reservations_;
  std::map<std::string, Account> accounts_;
  std::map<std::string, LedgerNode> nodes_;
};

}  // namespace

Ledger QueryLedger(Fleet& fleet, const Window& window, const Selection& selection,
                   const std::string& by) {
  const Plan plan =
      window.length_ms() > 0 ? PlanWindow(fleet, window, {}) : PlanWithoutSamples(fleet, window);
  Ledger ledger = Bookkeeper(fleet, plan).Close(selection, by);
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
