#include "tools/top/seek.h"

#include <fmt/core.h>

#include <algorithm>

#include "queries/replay_steps.h"
#include "tools/reports/events.h"
#include "tools/top/listing.h"

namespace headroom::top {
namespace {

constexpr const char* kAtOldest = "This is the start of the recording.";

void ArriveAt(Fleet& fleet, const Edge& edge, int64_t at_ms, View& view) {
  // In a fleet, some files may go on beyond the time that all have reached.
  if (at_ms >= edge.newest_ms || at_ms == edge.live_ms) {
    view.at_ms.reset();
    view.playing = false;
    if (at_ms > edge.due_ms()) view.message = "This is the newest sample.";
    return;
  }
  const int64_t oldest_ms = OldestMomentMs(fleet);
  if (at_ms <= oldest_ms) view.message = kAtOldest;
  view.at_ms = std::max(at_ms, oldest_ms);
}

// Ticks are a few milliseconds apart from their grid, and a step should not fall just short of one.
int64_t SnapToSampleMs(Fleet& fleet, int64_t at_ms) {
  const int64_t next_ms = NextMomentMs(fleet, at_ms).value_or(at_ms);
  return next_ms - at_ms <= kCoverageToleranceMs ? next_ms : at_ms;
}

bool IsEventOfInterest(const RecordedEvent& event, const View& view) {
  if (view.detail_open && view.selected) {
    return event.container && IsSameContainer(*event.container, *view.selected);
  }
  return event.container ? PassesTypedFilter(*event.container, view.filter) : view.filter.empty();
}

// Those of the nearest time that has any. The search widens, since a file may have millions.
std::vector<RecordedEvent> NearestEvents(Fleet& fleet, const Selection& selection, const View& view,
                                         const Window& range, bool forward) {
  for (int64_t reach_ms = kMinuteMs;; reach_ms *= 8) {
    const Window window =
        forward ? Window{range.from_ms, std::min(range.to_ms, range.from_ms + reach_ms)}
                : Window{std::max(range.from_ms, range.to_ms - reach_ms), range.to_ms};
    std::vector<RecordedEvent> events = QueryEvents(fleet, window, selection, {});
    std::erase_if(events, [&](const auto& event) { return !IsEventOfInterest(event, view); });
    if (!events.empty()) {
      const int64_t nearest_ms = (forward ? events.front() : events.back()).unix_ms;
      std::erase_if(events, [&](const auto& event) { return event.unix_ms != nearest_ms; });
      return events;
    }
    if (reach_ms >= range.length_ms()) return {};
  }
}

void GoToEvent(Fleet& fleet, const Selection& selection, const Edge& edge, bool forward,
               View& view) {
  const int64_t at_ms = view.at_ms.value_or(edge.live_ms);
  // From live, an event at the newest sample is the previous one.
  const Window range = forward
                           ? Window{at_ms, edge.newest_ms}
                           : Window{OldestMomentMs(fleet) - kDayMs, at_ms - (view.at_ms ? 1 : 0)};
  const std::vector<RecordedEvent> events = NearestEvents(fleet, selection, view, range, forward);
  if (events.empty()) {
    view.message = forward ? "There is no later event." : "There is no earlier event.";
    return;
  }
  const RecordedEvent& gravest = *std::ranges::max_element(events, {}, [](const auto& event) {
    return std::pair(event.kind == "oom_kill", event.kind != "start");
  });
  view.at_ms = gravest.unix_ms;
  if (gravest.container) view.selected = *gravest.container;
  const std::string words = DescribeEvent(gravest);
  view.message =
      fmt::format("{} {}{}{}{}", gravest.kind,
                  gravest.container ? gravest.container->identity.name : gravest.node,
                  events.size() > 1 ? fmt::format(" (and {} more)", events.size() - 1) : "",
                  words.empty() ? "" : ": ", words);
}

}  // namespace

void ApplySeek(Fleet& fleet, const Selection& selection, const Edge& edge, const Seek& seek,
               View& view) {
  const int64_t at_ms = view.at_ms.value_or(edge.live_ms);
  switch (seek.kind) {
    case Seek::Kind::kSample:
      if (seek.amount > 0) {
        ArriveAt(fleet, edge, NextMomentMs(fleet, at_ms).value_or(edge.newest_ms), view);
      } else if (const std::optional<int64_t> previous_ms = PreviousMomentMs(fleet, at_ms)) {
        view.at_ms = previous_ms;
      } else {
        view.message = kAtOldest;
      }
      break;
    case Seek::Kind::kEvent:
      GoToEvent(fleet, selection, edge, seek.amount > 0, view);
      break;
    case Seek::Kind::kDuration:
      ArriveAt(fleet, edge, SnapToSampleMs(fleet, at_ms + seek.amount), view);
      break;
    case Seek::Kind::kTime:
      ArriveAt(fleet, edge, seek.amount, view);
      break;
  }
}

}  // namespace headroom::top
