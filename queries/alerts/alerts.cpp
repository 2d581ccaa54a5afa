#include "queries/alerts/alerts.h"

#include <algorithm>
#include <tuple>

#include "queries/read/present.h"

namespace headroom {
namespace {

// How long before a window an episode's last firing can be, for it to last into the window.
constexpr int64_t kAlertLookbackMs = GrowthWatch::kLongestSpanMs / 2;
constexpr int64_t kStrainLookbackMs = 10 * kMinuteMs;

}  // namespace

void AlertScan::Advance(Fleet& fleet, const Window& window) {
  using enum AlertKind;
  window_ = window;
  const bool is_first = !std::exchange(has_begun_, true);
  const int64_t strain_ms = kStrainLookbackMs + std::max(rules_.Widest(kThrottled).for_ms,
                                                         rules_.Widest(kMemoryPressure).for_ms);
  for (auto run = runs_.begin(); run != runs_.end();) {
    const bool has_episodes = run->second.watch.ForgetUpTo(window.from_ms - kLateEventMs);
    run = has_episodes || run->second.strained_ms > window.from_ms - strain_ms ? std::next(run)
                                                                               : runs_.erase(run);
  }
  if (is_first) FindStrainedRuns(fleet, {window.from_ms - kAlertLookbackMs, window.from_ms}, true);
  FindStrainedRuns(fleet, {window.from_ms - (is_first ? strain_ms : 0), window.to_ms}, false);
  FeedRuns(fleet);
  FeedNodes(fleet);

  const int64_t death_ms =
      2 * std::max(rules_.Widest(kOomKill).within_ms, rules_.Widest(kCrashLoop).within_ms);
  const int64_t oldest_ms = window.from_ms - std::max(kAlertLookbackMs, death_ms);
  for (const RecordedEvent& event :
       QueryEvents(fleet, {is_first ? oldest_ms : window.from_ms - kLateEventMs, window.to_ms},
                   selection_, {"oom_kill", "exit"})) {
    deaths_.Add(event);
  }
  deaths_.Forget(window.from_ms - death_ms, oldest_ms);
}

void AlertScan::FindStrainedRuns(Fleet& fleet, const Window& window, bool only_by_memory) {
  using enum AlertKind;
  const StrainThresholds thresholds{
      rules_.Widest(kMemoryLimitSoon).above_ratio, rules_.Widest(kPidsLimitSoon).above_ratio,
      rules_.Widest(kThrottled).above_ratio, rules_.Widest(kMemoryPressure).above_ratio};
  const auto note = [&](std::string container_id, bool by_memory) {
    if (only_by_memory && !by_memory) return;
    const Watch fresh(Subject::kContainer, by_memory);
    WatchedRun& run = runs_.try_emplace(std::move(container_id), WatchedRun{fresh}).first->second;
    if (by_memory && !run.watch.follows_memory()) run.watch = fresh;
    run.strained_ms = window.to_ms;
  };
  const Plan plan = PlanWindow(fleet, window, {});
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    for (const Segment& segment : plan.segments)
      reader.VisitStrainedRuns(segment, thresholds, note);
  });
}

void AlertScan::FeedRuns(Fleet& fleet) {
  Selection strained = selection_;
  for (const auto& [container_id, run] : runs_) strained.container_ids.push_back(container_id);
  if (runs_.empty()) return;
  const std::deque<Run> runs = CatalogueRuns(fleet, {window_}, strained);
  std::vector<Watch*> watches;
  for (const Run& run : runs) {
    watches.push_back(&runs_.at(run.container.identity.container_id).watch);
    watches.back()->Describe(run.container, rules_);
  }
  Watch::Feed(fleet, Subject::kContainer, window_, SeriesOf(runs), watches);
}

void AlertScan::FeedNodes(Fleet& fleet) {
  if (!selection_.CoversNodes()) return;
  std::deque<Node> nodes = CatalogueNodes(fleet, {window_});
  std::erase_if(nodes, [&](const Node& node) {
    return !selection_.AdmitsNode(node.name, node.CapacityAt(window_.to_ms).partition) ||
           std::ranges::none_of(node.slices,
                                [](const FileSlice& slice) { return slice.node->has_samples; });
  });
  std::vector<Watch*> watches;
  for (const Node& node : nodes) {
    WatchedNode& watched = nodes_[node.name];
    watched.node = {.node = node.name, .partition = node.CapacityAt(window_.to_ms).partition};
    int64_t recorded_ms = kAllTime.from_ms;
    for (const FileSlice& slice : node.slices) {
      const FileReader& file = fleet.file(slice.file);
      // A `run` goes on writing when the recorder has stopped.
      const RecorderTick own{slice.node->newest_ms, slice.node->interval_ms};
      const RecorderTick last = file.is_imported() ? own : file.recorder_tick().value_or(own);
      if (!slice.node->has_samples || last.unix_ms < recorded_ms) continue;
      recorded_ms = last.unix_ms;
      watched.interval_ms = last.interval_ms;
      watched.is_recording = !file.is_imported();
    }
    watched.sampled = Within(node.sampled, {kAllTime.from_ms, recorded_ms});
    watched.watch.ForgetUpTo(window_.from_ms - kLateEventMs);
    watched.watch.Describe(watched.node, rules_);
    watches.push_back(&watched.watch);
  }
  Watch::Feed(fleet, Subject::kNode, window_, SeriesOf(nodes), watches);
}

void AlertScan::AddOutages(const WatchedNode& node, int64_t now_ms,
                           std::vector<Alert>& alerts) const {
  const AlertSettings settings = rules_.For(AlertKind::kRecorderStopped, node.node);
  const int64_t patience_ms = std::max(settings.for_ms, StaleAfterMs(node.interval_ms));
  const int64_t at_ms = node.is_recording ? now_ms : window_.to_ms;
  for (size_t index = 0; settings.is_on && index < node.sampled.size(); ++index) {
    const int64_t resumed_ms =
        index + 1 < node.sampled.size() ? node.sampled[index + 1].from_ms : INT64_MAX;
    const AlertFigures gap{{node.sampled[index].to_ms, std::min(resumed_ms, at_ms)}};
    if (gap.span.length_ms() <= patience_ms) continue;
    alerts.push_back({{gap.span.from_ms + patience_ms, resumed_ms, gap, gap},
                      AlertKind::kRecorderStopped,
                      node.node});
  }
}

std::vector<Alert> AlertScan::Alerts(int64_t since_ms, int64_t now_ms) const {
  std::vector<Alert> alerts;
  for (const auto& [container_id, run] : runs_) run.watch.AddAlerts(alerts);
  for (const auto& [name, node] : nodes_) {
    node.watch.AddAlerts(alerts);
    AddOutages(node, now_ms, alerts);
  }
  deaths_.AddAlerts(rules_, alerts);
  std::erase_if(alerts, [&](const Alert& alert) { return alert.until_ms < since_ms; });
  for (Alert& alert : alerts) alert.is_resolved = alert.until_ms <= window_.to_ms;
  std::ranges::sort(alerts, {}, [](const Alert& alert) {
    return std::tuple(alert.from_ms, alert.kind, alert.key());
  });
  return alerts;
}

void AddTimeLeft(Fleet& fleet, Status& status) {
  const AlertRules rules;
  std::map<std::string, ContainerStatus*> near_limit;
  Selection selection;
  for (ContainerStatus& each : status.containers) {
    if (!each.running() || each.usage.summary.Max(Metric::kMemoryUsedRatio).value_or(0) <
                               rules.Widest(AlertKind::kMemoryLimitSoon).above_ratio)
      continue;
    near_limit[each.container.identity.container_id] = &each;
    selection.container_ids.push_back(each.container.identity.container_id);
  }
  if (near_limit.empty()) return;
  const Window instant{status.plan.window.to_ms, status.plan.window.to_ms};
  const std::deque<Run> runs = CatalogueRuns(fleet, {instant}, selection);
  std::deque<Watch> watches;
  std::vector<Watch*> fed;
  for (const Run& run : runs) {
    fed.push_back(&watches.emplace_back(Subject::kContainer, true));
    fed.back()->Describe(run.container, rules);
  }
  Watch::Feed(fleet, Subject::kContainer, instant, SeriesOf(runs), fed);
  for (size_t index = 0; index < runs.size(); ++index) {
    near_limit.at(runs[index].container.identity.container_id)->memory_time_left_ms =
        watches[index].TimeLeftMs();
  }
}

}  // namespace headroom
