#include "queries/read/scan.h"

#include <algorithm>

namespace headroom {
namespace {

// The slices that one file has, by row.
struct Target {
  size_t index = 0;
  const FileSlice* slice = nullptr;
};
using Targets = std::map<int64_t, Target>;

// The plan's segments without the duplicate time. A bucket that is a duplicate in part gives way to
// what is left of the finer tiers.
std::vector<Segment> OwnedSegments(FileReader& reader, const Plan& plan, const Spans& duplicate,
                                   bool with_histograms) {
  if (duplicate.empty()) return plan.segments;
  // The first sample after a duplicate may begin within it, and can be trimmed only if read raw.
  Spans seams;
  for (const Window& span : duplicate) {
    const Window seam{span.to_ms,
                      CeilTo(span.to_ms + reader.interval_ms(), SpanMs(Tier::kFiveMinutes))};
    if (reader.IsIntact({Tier::kRaw, seam}, false)) seams.push_back(seam);
  }
  seams = Union(std::move(seams));
  std::vector<Segment> segments;
  for (const Segment& planned : plan.segments) {
    for (const Window& owned : Without({planned.window}, duplicate)) {
      for (const Window& seam : Within(seams, owned)) segments.push_back({Tier::kRaw, seam});
      for (const Window& rest : Without({owned}, seams)) {
        std::ranges::copy(SegmentsOf(rest, planned.tier, with_histograms),
                          std::back_inserter(segments));
      }
    }
  }
  std::ranges::sort(segments, {}, &Segment::window);
  return segments;
}

// All of `targets` have the same duplicate time.
void ScanTargets(FileReader& reader, Subject subject, const Plan& plan, const Spans& duplicate,
                 const Targets& targets, const Fold& fold) {
  for (const Segment& segment :
       OwnedSegments(reader, plan, duplicate, fold.projection.histograms)) {
    std::vector<int64_t> rows;
    std::vector<Target> wanted;
    for (const auto& [row, target] : targets) {
      if (!duplicate.empty() && !Overlaps(target.slice->claim.owned, segment.window)) continue;
      rows.push_back(row);
      wanted.push_back(target);
    }
    if (rows.empty()) continue;
    reader.ReadSeries(subject, segment, rows, fold.projection,
                      [&](size_t position, StoredRow& stored) {
                        const ScanRow row{stored, wanted[position].index, wanted[position].slice};
                        if (row.sample != nullptr && !duplicate.empty()) {
                          TrimDuplicateTime(*row.sample, row.end_ms, duplicate);
                        }
                        if (row.sample != nullptr || fold.projection.metrics.empty())
                          DeriveMetrics(subject, row);
                        fold.add(row);
                      });
  }
}

bool IsToldByAnotherFile(const StoredEvent& event, const Run& run, const FileSlice& slice,
                         int64_t interval_ms) {
  if (event.kind == "start") {
    return std::ranges::any_of(run.slices, [&](const FileSlice& other) {
      return other.extent.from_ms < slice.extent.from_ms;
    });
  }
  // An import may have ended a run that a later import continues.
  if (event.kind == "exit") return event.unix_ms < run.container.ended_ms.value_or(INT64_MAX);
  return IsDuplicateEvent(slice.claim, event.unix_ms, interval_ms);
}

}  // namespace

void DeriveMetrics(Subject subject, const ScanRow& row) {
  const Denominators denominators =
      subject == Subject::kContainer ? row.limits().denominators() : row.capacity().denominators();
  if (row.sample != nullptr) {
    Derive(*row.sample, denominators);
  } else if (!row.rollup->mixed_versions) {
    row.rollup->DeriveRelatives(denominators);
  }
}

void Scan(Fleet& fleet, Subject subject, const Plan& plan, std::span<const Series* const> series,
          const Fold& fold) {
  if (plan.segments.empty()) return;
  std::map<size_t, std::map<Spans, Targets>> by_file;  // And then by their duplicate time.
  for (size_t index = 0; index < series.size(); ++index) {
    for (const FileSlice& slice : series[index]->slices) {
      const bool is_a_copy = slice.claim.owned.empty() && !slice.claim.duplicate.empty();
      if (is_a_copy || (subject == Subject::kNode && !slice.node->has_samples)) continue;
      by_file[slice.file][slice.claim.duplicate][slice.row] = {index, &slice};
    }
  }
  for (const auto& entry : by_file) {
    fleet.Read(entry.first, [&](FileReader& reader) {
      for (const auto& [duplicate, targets] : entry.second) {
        ScanTargets(reader, subject, plan, duplicate, targets, fold);
      }
      if (fold.finish_file) fold.finish_file(entry.first, reader);
      const auto is_lost = [&](const Segment& segment) {
        return !reader.IsIntact(segment, fold.projection.histograms);
      };
      // Only a plan of PlanWindow has a resolution, and promises that its segments are whole.
      if (reader.has_expired_meanwhile() && plan.resolution_ms > 0 &&
          std::ranges::any_of(plan.segments, is_lost)) {
        fleet.Invalidate();
      }
    });
  }
}

EventScan::EventScan(const Window& window, const std::deque<Run>& runs,
                     std::vector<std::string> kinds)
    : window_(window), runs_(runs), kinds_(std::move(kinds)) {
  for (size_t index = 0; index < runs.size(); ++index) {
    for (const FileSlice& slice : runs[index].slices)
      slices_[slice.file][slice.row] = {index, &slice};
  }
}

void EventScan::ReadFile(size_t file, FileReader& reader, const Visitor& visit) {
  // A copy repeats its file's events, and each file has its own time for a run's start and exit.
  const auto is_first_to_tell = [&](const StoredEvent& event, std::string_view owner) {
    const int64_t unix_ms = event.kind == "start" || event.kind == "exit" ? 0 : event.unix_ms;
    return file_that_told_.try_emplace({unix_ms, event.kind, owner}, file).first->second == file;
  };
  const auto& slices = slices_[file];
  reader.VisitEvents(window_, kinds_, [&](StoredEvent& event) {
    if (!event.run_row) {
      if (is_first_to_tell(event, event.node->name)) visit(event, std::nullopt);
      return;
    }
    const auto found = slices.find(*event.run_row);
    if (found == slices.end()) return;
    const auto [index, slice] = found->second;
    const Run& run = runs_[index];
    if (run.slices.size() == 1 || (!IsToldByAnotherFile(event, run, *slice, reader.interval_ms()) &&
                                   is_first_to_tell(event, run.container.identity.container_id))) {
      visit(event, index);
    }
  });
}

}  // namespace headroom
