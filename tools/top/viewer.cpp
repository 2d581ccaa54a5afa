#include "tools/top/viewer.h"

#include <algorithm>
#include <utility>

namespace headroom::top {

Viewer::Viewer(ViewerOptions options, int64_t now_ms) : options_(std::move(options)) {
  Fleet fleet(options_.databases);
  FindEdgeOf(fleet, now_ms);
  // The plots start at the shortest span with enough samples to have a shape.
  constexpr int64_t kFewestPlottedSamples = 150;
  view_.plot_span = std::lower_bound(kPlotSpansMs.begin(), kPlotSpansMs.end() - 1,
                                     kFewestPlottedSamples * scene_.edge.interval_ms) -
                    kPlotSpansMs.begin();
  if (options_.at_ms) {
    ApplySeek(fleet, options_.selection, scene_.edge, {Seek::Kind::kTime, *options_.at_ms}, view_);
    // Even the newest sample stays put, if that is the time that was asked for.
    if (*options_.at_ms == scene_.edge.live_ms) view_.at_ms = options_.at_ms;
  }
  Load(fleet);
}

void Viewer::Press(const std::vector<Key>& keys, int64_t now_ms, Size size) {
  const auto catch_up = [&] {
    if (WantedFrame() == frame_request_ && WantedDetail() == detail_request_) return;
    Attempt(now_ms, [&](Fleet& fleet) { Load(fleet); });
  };
  for (const Key key : keys) {
    // Keys that pick a row must see the rows of the time that earlier keys went to.
    if (PicksRow(key) && WantedFrame() != frame_request_) catch_up();
    const KeyContext context{PicksRow(key) ? ListRows(scene_.frame, view_) : Listing{},
                             PageRows(view_, size), WantedMs(), scene_.edge.newest_ms,
                             options_.parse_time};
    const std::optional<Seek> seek = HandleKey(key, context, view_);
    if (view_.quit) return;
    if (!seek) continue;
    // A move starts from what is on the screen, even if newer samples have come since.
    Edge edge = scene_.edge;
    Attempt(now_ms, [&](Fleet& fleet) {
      edge.newest_ms = scene_.edge.newest_ms;
      ApplySeek(fleet, options_.selection, edge, *seek, view_);
    });
  }
  catch_up();
}

void Viewer::Refresh(int64_t now_ms) {
  if (!view_.playing && !HaveFilesChanged()) return;
  Attempt(now_ms, [&](Fleet& fleet) {
    if (view_.playing) {
      ApplySeek(fleet, options_.selection, scene_.edge, {Seek::Kind::kSample, 1}, view_);
    }
    Load(fleet);
  });
}

std::optional<Viewer::DetailRequest> Viewer::WantedDetail() const {
  if (!view_.detail_open || !view_.selected) return std::nullopt;
  return DetailRequest{WantedMs(), view_.selected->identity.container_id, view_.plot_span,
                       view_.plot_pair};
}

bool Viewer::HaveFilesChanged() {
  try {
    return changes_.MayHaveChanged(options_.databases);
  } catch (const Error&) {
    return true;  // Opening them meets the same failure, and shows it.
  }
}

void Viewer::FindEdgeOf(Fleet& fleet, int64_t now_ms) {
  scene_.edge = FindEdge(fleet, now_ms);
  const std::vector<std::string> notes = AllNotes(fleet);
  scene_.warning = notes.empty() ? "" : notes.front();
}

void Viewer::Load(Fleet& fleet) {
  // A file that has reached the time shown has nothing more to say about it.
  std::vector<int64_t> reached_ms;
  reached_ms.reserve(fleet.size());
  for (size_t file = 0; file < fleet.size(); ++file) {
    reached_ms.push_back(std::min(fleet.file(file).newest_ms(), WantedMs()));
  }
  if (WantedFrame() != frame_request_ || reached_ms != reached_ms_) {
    fleet.Answer([&] {
      scene_.frame = ReadFrame(fleet, options_.selection, WantedMs(), kAveragesMs[view_.average]);
    });
    if (!fleet.omissions.files.empty()) scene_.warning = AllNotes(fleet).front();
    frame_request_ = WantedFrame();
    reached_ms_ = std::move(reached_ms);
    detail_request_.reset();
    // The selection takes on a new name, an ending, or the next run after a restart.
    const Listing listing = ListRows(scene_.frame, view_);
    if (listing.selected) view_.selected = listing.rows[*listing.selected]->container;
  }
  if (WantedDetail() == detail_request_) return;
  scene_.detail.reset();
  if (view_.detail_open && view_.selected) {
    scene_.detail =
        ReadDetail(fleet, *view_.selected, {WantedMs() - kPlotSpansMs[view_.plot_span], WantedMs()},
                   kPlotPairs[view_.plot_pair]);
  }
  detail_request_ = WantedDetail();
}

void Viewer::Attempt(int64_t now_ms, const std::function<void(Fleet&)>& work) {
  try {
    Fleet fleet(options_.databases);
    FindEdgeOf(fleet, now_ms);
    work(fleet);
  } catch (const Error& failure) {
    scene_.warning = failure.what();
    // It would otherwise stand under another container's name.
    if (WantedDetail() != detail_request_) {
      scene_.detail.reset();
      detail_request_.reset();
    }
  }
}

}  // namespace headroom::top
