#include "queries/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "queries/portion.h"
#include "schema/db/spells.h"

namespace headroom {
namespace {

struct ExportedRun {
  Container container;
  std::optional<int64_t> spell;
  size_t spell_number = 0;
  Limits limits;
};

void NoteExpiredSamples(Fleet& fleet, Recording& recording, const Window& window) {
  if (IsIntact(fleet, {Tier::kRaw, window}, false)) return;
  const std::optional<int64_t> lost_to_ms = recording.db.Int(
      "SELECT max(thinned_ms) FROM _bucket WHERE thinned_ms > ? AND unix_ms - span_ms < ?",
      window.from_ms, window.to_ms);
  if (!lost_to_ms) return;
  fleet.notes.push_back(fmt::format(
      "{}: raw samples up to {} have expired and are not exported; `headroom backup` keeps their "
      "rollups, and the view samples_5m shows them",
      recording.file.string(), FormatUtc(std::min(*lost_to_ms, window.to_ms))));
}

Container AsOfWindowEnd(Container container, const Recording& recording, const Window& window) {
  // As in `status`, an end is noticed a tick later unless nothing follows.
  if (container.ended_ms > window.to_ms ||
      (container.ended_ms == window.to_ms && window.to_ms < recording.newest_ms)) {
    container.ended_ms.reset();
    container.ending = {};
  }
  return container;
}

}  // namespace

void ExportSamples(Fleet& fleet, const Window& window, const Selection& selection,
                   const std::function<void(const ExportedSample&)>& visit) {
  const std::vector<Members> selected = Select(fleet, selection);
  const Plan all_raw{window, {{Tier::kRaw, window}}};
  size_t spells = 0;
  for (const Portion& portion : Apportion(fleet, Subject::kContainer, all_raw, selected)) {
    Recording& recording = portion.recording();
    NoteExpiredSamples(fleet, recording, window);
    std::map<int64_t, ExportedRun> runs;
    ScanVisitor visitor;
    visitor.on_sample = [&](int64_t /*tick*/, int64_t unix_ms, const SampleRow& row) {
      const auto [entry, is_new] = runs.try_emplace(row.member);
      ExportedRun& run = entry->second;
      if (is_new) run.container = AsOfWindowEnd(portion.ContainerAt(row.member), recording, window);
      if (run.spell != row.spell) {
        run.spell = row.spell;
        run.spell_number = spells++;
        run.limits = ReadLimits(recording.db, row.member, row.spell);
      }
      visit({unix_ms, run.spell_number, &run.container, &run.limits, &row.sample});
    };
    portion.Scan(visitor);
  }
  if (spells == 0 && IsIntact(fleet, {Tier::kRaw, window}, false))
    fleet.notes.push_back(ExplainAbsence(fleet, selection));
}

}  // namespace headroom
