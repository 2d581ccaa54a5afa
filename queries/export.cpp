#include "queries/export.h"

#include <fmt/core.h>

#include "queries/read/scan.h"

namespace headroom {
namespace {

// Returns whether any raw samples of the window have expired.
bool NoteExpiredSamples(Fleet& fleet, const Window& window) {
  const size_t notes_before = fleet.notes.size();
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    if (const std::optional<int64_t> lost_to_ms = reader.RawExpiredUpToMs(window)) {
      fleet.notes.push_back(fmt::format(
          "{}: raw samples up to {} have expired and are not exported; `headroom backup` keeps "
          "their rollups, and the view samples_5m shows them",
          reader.file().string(), FormatUtc(*lost_to_ms)));
    }
  });
  return fleet.notes.size() > notes_before;
}

}  // namespace

void ExportSamples(Fleet& fleet, const Window& window, const Selection& selection,
                   const std::function<void(const ExportedSample&)>& visit) {
  const Plan all_raw{window, {{Tier::kRaw, window}}};
  std::deque<Run> runs = CatalogueRuns(fleet, all_raw, selection);
  for (Run& run : runs) {
    if (run.StateAt(window.to_ms) == RunState::kExited) continue;
    run.container.ended_ms.reset();
    run.container.ending = {};
  }
  const bool has_expired = NoteExpiredSamples(fleet, window);
  std::vector<ExportedSample> latest(runs.size());
  size_t versions = 0;
  Scan(fleet, Subject::kContainer, all_raw, SeriesOf(runs), {.add = [&](const ScanRow& row) {
         ExportedSample& exported = latest[row.index];
         exported = {row.end_ms,
                     exported.limits == &row.limits() ? exported.version_number : versions++,
                     &runs[row.index].container, &row.limits(), row.sample};
         visit(exported);
       }});
  if (versions == 0 && !has_expired) fleet.notes.push_back(ExplainAbsence(fleet, selection));
}

}  // namespace headroom
