#include "tools/metrics/series.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "schema/model/text.h"

namespace headroom {
namespace {

// Mimir and VictoriaMetrics take 30 labels for a series unless told otherwise.
constexpr size_t kMostOwnersLabels = 14;

Labels LabelsOf(const Container& container) {
  const Identity& identity = container.identity;
  Labels labels{
      {"container_id", identity.container_id},
      {"id", identity.cgroup.empty() || identity.cgroup.starts_with('/') ? identity.cgroup
                                                                         : "/" + identity.cgroup},
      {"name", identity.name},
      {"node", ValidUtf8(container.node)},
      {"parent_id", identity.parent_id},
      {"runtime", identity.runtime},
      {"workload", identity.workload}};
  // Dashboards sum over image!="" to count nothing twice. So all have an image but a process tree
  // within a recorded cgroup.
  if (identity.parent_id.empty()) {
    labels["image"] = identity.image.empty() ? "unknown" : identity.image;
  }
  const bool in_pod = identity.labels.contains("pod") && identity.labels.contains("namespace");
  size_t owners_labels = 0;
  for (const auto& [key, value] : identity.labels) {
    if (in_pod && (key == "namespace" || key == "pod" || key == "container")) {
      labels[key] = value;
    } else if (++owners_labels <= kMostOwnersLabels) {
      labels.try_emplace("container_label_" + LabelName(key), value);
    }
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

SeriesGroup WithValues(SeriesGroup group, const Facts& facts) {
  const TailedSeries& use = *facts.use;
  group.interval_ms = use.sample.interval_ms;
  group.values.reserve(Families().size());
  for (const Family& family : Families()) {
    group.values.push_back(family.ValueFor(group.key.first, facts));
    group.counted_from_zero.push_back(family.kind == Family::Kind::kCounter && family.metric &&
                                      use.BeginsToCount(*family.metric));
  }
  return group;
}

}  // namespace

std::string LabelName(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<uint8_t>(c)) == 0; }, '_');
  return name;
}

std::vector<SeriesGroup> SeriesReader::Read(const Tailer& tailer) {
  std::vector<SeriesGroup> groups;
  AddContainers(tailer, groups);
  AddNodes(tailer, Holder::kRootCgroup, groups);
  AddNodes(tailer, Holder::kMachine, groups);
  return groups;
}

const SeriesReader::Described& SeriesReader::Describe(int64_t row, const TailedSeries& use) {
  const auto [entry, is_new] = described_.try_emplace(row);
  Described& described = entry->second;
  if (is_new) {
    described.container = file_.ReadContainer(row);
    described.labels = std::make_shared<const Labels>(LabelsOf(described.container));
  }
  if (std::exchange(described.version, use.version) != use.version) {
    described.limits = file_.ReadLimits(row, use.version);
  }
  return described;
}

void SeriesReader::AddContainers(const Tailer& tailer, std::vector<SeriesGroup>& groups) {
  std::set<std::string_view> in_ledger;
  for (const auto& [row, use] : tailer.containers()) {
    if (use.gone) continue;
    const Described& described = Describe(row, use);
    const Identity& identity = described.container.identity;
    if (IsInLedger(identity.runtime, described.limits)) in_ledger.insert(identity.container_id);
  }
  for (const auto& [row, use] : tailer.containers()) {
    if (use.gone && use.totals.Get(Metric::kOomKills).value_or(0) == 0) continue;
    const Described& described = Describe(row, use);
    const Identity& identity = described.container.identity;
    if (identity.container_id.empty()) continue;  // Retention has just removed it.
    const Facts facts{
        &use, &described.container, &described.limits,
        in_ledger.contains(identity.parent_id) ? Allocation{} : described.limits.Allocated()};
    const auto node = tailer.nodes().find(use.node);
    const bool lingers = use.gone && node != tailer.nodes().end();
    groups.push_back(WithValues({{Holder::kContainer, row},
                                 described.container.node,
                                 described.labels,
                                 lingers ? node->second.newest_ms : use.unix_ms},
                                facts));
  }
}

void SeriesReader::AddNodes(const Tailer& tailer, Holder holder, std::vector<SeriesGroup>& groups) {
  for (const auto& [row, node] : tailer.nodes()) {
    const std::string& name = file_.Nodes().at(row).name;
    const Capacity& capacity = VersionNumbered(file_.Nodes().at(row).capacities, node.use.version);
    Labels labels{{"node", ValidUtf8(name)}};
    if (holder == Holder::kRootCgroup) {
      labels["id"] = "/";
    } else if (!capacity.partition.empty()) {
      labels["partition"] = ValidUtf8(capacity.partition);
    }
    groups.push_back(WithValues({{holder, row},
                                 name,
                                 std::make_shared<const Labels>(std::move(labels)),
                                 node.use.tick == 0 ? node.newest_ms : node.use.unix_ms},
                                {.use = &node.use, .node = &node, .capacity = &capacity}));
  }
}

}  // namespace headroom
