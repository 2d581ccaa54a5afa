#include "queries/read/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <unordered_map>

namespace headroom {
namespace {

// Reading so many runs that lie outside the window costs less than finding those within it.
constexpr size_t kFewRuns = 20;

void ClaimSlices(const Fleet& fleet, const Plan& plan, Series& series) {
  if (series.slices.size() == 1) return;
  // An old copy may still have raw samples that a later copy has lost.
  const bool is_all_raw = plan.segments.size() == 1 && plan.segments.front().tier == Tier::kRaw;
  Spans taken;
  for (FileSlice& slice : series.slices) {
    Window held = slice.extent;
    const FileReader& file = fleet.file(slice.file);
    if (is_all_raw)
      held.from_ms = std::max(held.from_ms, file.raw_times().from_ms - file.interval_ms());
    slice.claim = ClaimTime(Within(slice.node->sampled, held), taken);
    AddSpans(taken, slice.claim.owned);
  }
}

// Null unless the slice's file saw the run alive at that time.
const Limits* HeldAt(const FileSlice& slice, int64_t at_ms) {
  const StoredNode& node = *slice.node;
  const bool is_watched = at_ms > node.newest_ms || node.IsSampledAt(at_ms);
  if (!is_watched || (slice.is_open && at_ms > slice.extent.to_ms + slice.stands_ms))
    return nullptr;
  for (const Versioned<Limits>& version : std::views::reverse(slice.limits)) {
    if (version.valid.Holds(at_ms)) return version.value.get();
  }
  // After the clock is set back, a run has samples from before its first limits.
  if (slice.limits.empty()) return nullptr;
  const int64_t first_ms = slice.limits.front().valid.from_ms;
  return at_ms <= first_ms && (slice.extent.Holds(at_ms) || first_ms > node.newest_ms)
             ? slice.limits.front().value.get()
             : nullptr;
}

// The rows of one file that the selection may take. `named` is null without names.
std::vector<int64_t> CandidateRows(FileReader& reader, Window window, const Selection& selection,
                                   const std::set<int64_t>* named, RunsWanted wanted) {
  Selection by_node{.filters = selection.filters};
  std::erase_if(by_node.filters, [](const auto& filter) { return filter.first != "node"; });
  const auto is_admitted = [&](const auto& node) {
    return by_node.AdmitsNode(node.second.name, "");
  };
  if ((named != nullptr && named->empty()) || std::ranges::none_of(reader.Nodes(), is_admitted))
    return {};
  std::vector<int64_t> rows;
  if (!selection.container_ids.empty()) {
    for (const std::string& container_id : selection.container_ids) {
      if (const std::optional<int64_t> row = reader.FindRun(container_id)) rows.push_back(*row);
    }
  } else if (named != nullptr && named->size() <= kFewRuns) {
    rows.assign(named->begin(), named->end());
  } else {
    std::ranges::set_union(
        wanted == RunsWanted::kWithEvents
            ? std::vector<int64_t>()
            : reader.RunsIn({std::max(window.from_ms, selection.ended_since_ms), window.to_ms}),
        wanted == RunsWanted::kLiving ? std::vector<int64_t>()
                                      : reader.RunsWithEventsIn(window, selection.event_kinds),
        std::back_inserter(rows));
  }
  if (named != nullptr) std::erase_if(rows, [&](int64_t row) { return !named->contains(row); });
  return rows;
}

const FileSlice& LastSlice(const Run& run) { return run.slices[run.last_slice]; }

// The file that has a run's last sample knows best who the run is and how it ended. An older copy
// has not seen the end, and an import may have ended a run that a later import continues.
void JoinRun(Run& run, Container container, FileSlice slice) {
  const std::optional<int64_t> started_ms =
      run.slices.empty()
          ? container.identity.started_ms
          : std::min(run.container.identity.started_ms, container.identity.started_ms);
  const auto end_of = [](const FileSlice& each) {
    return std::pair(each.extent.to_ms, !each.is_open);
  };
  if (run.slices.empty() || end_of(slice) > end_of(LastSlice(run))) {
    run.last_slice = run.slices.size();
    run.container = std::move(container);
  }
  run.slices.push_back(std::move(slice));
  run.container.identity.started_ms = started_ms;
}

// The next file that took over a node after this one's last sample of it. A file of `run` or
// `watch` alone takes over nothing, since it lists only its own trees.
std::optional<size_t> SuccessorOf(const Fleet& fleet, const Node& node, const FileSlice& own) {
  std::optional<std::pair<int64_t, size_t>> earliest;
  for (const FileSlice& other : node.slices) {
    const StoredNode& next = *other.node;
    const bool lists_all = next.has_samples || (fleet.file(other.file).is_imported() &&
                                                fleet.file(own.file).is_imported());
    if (other.file == own.file || !lists_all || next.sampled.empty()) continue;
    const std::pair start(next.sampled.front().from_ms, other.file);
    if (start.first + kCoverageToleranceMs < own.node->newest_ms) continue;
    earliest = std::min(earliest.value_or(start), start);
  }
  return earliest ? std::optional(earliest->second) : std::nullopt;
}

// A run that one file leaves open has ended if the node's next file does not have it.
void EndAbandonedRuns(Fleet& fleet, const std::map<std::string_view, const Node*>& nodes,
                      std::deque<Run>& runs) {
  std::map<const StoredNode*, std::optional<size_t>> successors;
  std::map<size_t, std::vector<Run*>> by_successor;
  for (Run& run : runs) {
    const FileSlice& last = LastSlice(run);
    if (!last.is_open) continue;
    const auto [successor, is_new] = successors.try_emplace(last.node);
    if (is_new) successor->second = SuccessorOf(fleet, *nodes.at(last.node->name), last);
    if (const std::optional<size_t> file = successor->second) by_successor[*file].push_back(&run);
  }
  for (const auto& [file, open_runs] : by_successor) {
    fleet.Read(file, [&runs = open_runs](FileReader& reader) {
      for (Run* run : runs) {
        if (reader.FindRun(run->container.identity.container_id)) continue;
        run->container.ended_ms = LastSlice(*run).extent.to_ms;
      }
    });
  }
}

}  // namespace

RunState Run::StateAt(int64_t at_ms) const {
  const int64_t ended_ms = container.ended_ms.value_or(INT64_MAX);
  if (ended_ms < at_ms || (ended_ms == at_ms && at_ms >= node_newest_ms)) return RunState::kExited;
  const auto holds = [&](const FileSlice& slice) { return HeldAt(slice, at_ms) != nullptr; };
  return std::ranges::any_of(slices, holds) ? RunState::kRunning : RunState::kUnknown;
}

const Limits& Run::LimitsAt(int64_t at_ms) const {
  const Versioned<Limits>* latest = nullptr;
  for (const FileSlice& slice : slices) {
    if (const Limits* held = HeldAt(slice, at_ms)) return *held;
    for (const Versioned<Limits>& version : slice.limits) {
      const int64_t from_ms = version.valid.from_ms;
      if (from_ms < at_ms && (latest == nullptr || from_ms >= latest->valid.from_ms))
        latest = &version;
    }
  }
  return latest != nullptr ? *latest->value : VersionNumbered(slices.front().limits, INT64_MIN);
}

int64_t Run::KnownUntilMs() const {
  const FileSlice& last = LastSlice(*this);
  return container.ended_ms.value_or(last.extent.to_ms + last.stands_ms - kTickDelayMs);
}

bool Node::IsSampledAt(int64_t at_ms) const {
  return std::ranges::any_of(
      slices, [&](const FileSlice& slice) { return slice.node->IsSampledAt(at_ms); });
}

const Capacity& Node::CapacityAt(int64_t at_ms) const {
  const FileSlice& slice = *std::ranges::max_element(slices, {}, [&](const FileSlice& each) {
    const Spans& spans = each.node->sampled;
    const auto later = std::ranges::lower_bound(spans, at_ms, {}, &Window::from_ms);
    return later == spans.begin() ? kAllTime.from_ms : std::min(at_ms, std::prev(later)->to_ms);
  });
  for (const Versioned<Capacity>& version : std::views::reverse(slice.node->capacities)) {
    if (version.valid.from_ms < at_ms) return *version.value;
  }
  return VersionNumbered(slice.node->capacities, INT64_MIN);
}

std::deque<Node> CatalogueNodes(Fleet& fleet, const Plan& plan) {
  std::map<std::string, Node> by_name;
  for (const size_t file : fleet.ByRank()) {
    fleet.Read(file, [&](FileReader& reader) {
      for (const auto& [row, stored] : reader.Nodes()) {
        Node& node = by_name[stored.name];
        node.slices.push_back(
            {{.row = row, .node = &stored, .extent = stored.has_samples ? kAllTime : Window{}},
             file});
        node.sampled.insert(node.sampled.end(), stored.sampled.begin(), stored.sampled.end());
        node.newest_ms = std::max(node.newest_ms, stored.newest_ms);
      }
    });
  }
  std::deque<Node> nodes;
  for (auto& [name, node] : by_name) {
    node.name = name;
    node.sampled = Union(std::move(node.sampled));
    ClaimSlices(fleet, plan, node);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

std::deque<Run> CatalogueRuns(Fleet& fleet, const Plan& plan, const Selection& selection,
                              RunsWanted wanted) {
  const NamedRuns named =
      selection.names.empty() ? NamedRuns{} : FindNamedRuns(fleet, selection.names);
  const std::deque<Node> all_nodes = CatalogueNodes(fleet, plan);
  std::map<std::string_view, const Node*> nodes;
  for (const Node& node : all_nodes) nodes[node.name] = &node;
  std::deque<Run> runs;
  std::unordered_map<std::string, Run*> by_id;
  for (const size_t file : fleet.ByRank()) {
    fleet.Read(file, [&](FileReader& reader) {
      // To tell which events are duplicates, we need the runs of the better file, events or not.
      const bool is_shared = std::ranges::any_of(reader.Nodes(), [&](const auto& entry) {
        return nodes.at(entry.second.name)->slices.size() > 1;
      });
      for (const int64_t row : CandidateRows(
               reader, plan.window, selection, named.rows.empty() ? nullptr : &named.rows[file],
               is_shared && wanted != RunsWanted::kLiving ? RunsWanted::kLivingOrWithEvents
                                                          : wanted)) {
        Container container = reader.ReadContainer(row);
        const Node& node = *nodes.at(container.node);
        // Another file of the node may know the run better, so the filters wait for the join.
        if (node.slices.size() == 1 && !selection.Passes(container)) continue;
        FileSlice slice{reader.ReadRunSeries(row), file};
        Run* alone = nullptr;
        Run*& run = fleet.size() == 1 ? alone : by_id[container.identity.container_id];
        if (run == nullptr) run = &runs.emplace_back();
        run->node_newest_ms = std::max(run->node_newest_ms, node.newest_ms);
        JoinRun(*run, std::move(container), std::move(slice));
      }
    });
  }
  if (fleet.size() == 1) return runs;
  EndAbandonedRuns(fleet, nodes, runs);
  std::erase_if(runs, [&](const Run& run) { return !selection.Passes(run.container); });
  for (Run& run : runs) ClaimSlices(fleet, plan, run);
  return runs;
}

std::vector<ReservationPeriod> ReadReservations(Fleet& fleet, const Window& window) {
  std::vector<ReservationPeriod> periods;
  for (const size_t file : fleet.ByRank()) {
    fleet.Read(file, [&](FileReader& reader) {
      std::ranges::move(reader.ReadReservations(window), std::back_inserter(periods));
    });
  }
  return periods;
}

std::string ExplainAbsence(Fleet& fleet, const Selection& selection) {
  std::optional<int64_t> latest_ms;
  if (selection.names.empty() && selection.filters.empty()) {
    fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
      const std::optional<Window> lives = reader.LivesOfRuns();
      if (lives) latest_ms = std::max(latest_ms, std::optional(lives->to_ms));
    });
  } else {
    for (const Run& run : CatalogueRuns(fleet, {kAllTime}, selection)) {
      latest_ms = std::max(
          latest_ms, std::optional(run.container.ended_ms.value_or(LastSlice(run).extent.to_ms)));
    }
  }
  if (latest_ms) {
    return fmt::format("no samples in this window; for the latest, try --at {}",
                       FormatUtc(*latest_ms));
  }
  if (!selection.filters.empty()) return "no container passes every --filter";
  if (fleet.All([](const FileReader& file) { return file.is_imported(); })) {
    return "what was imported has machines and no containers: `headroom node` shows those";
  }
  return "no container has been recorded: `headroom check` says what is found here, "
         "`record --cgroup GLOB` adds cgroups, and `headroom node` shows the machine";
}

}  // namespace headroom
