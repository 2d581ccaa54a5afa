#include "queries/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "schema/db/spells.h"

namespace headroom {
namespace {

struct ExportedRun {
  Container container;
  std::optional<int64_t> spell;
  size_t spell_number = 0;
  Limits limits;
  std::vector<Window> in_earlier_files;
  Window written{INT64_MAX, INT64_MIN};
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
  std::map<std::string, std::vector<Window>> written;  // By container_id.
  size_t spells = 0;
  for (size_t index = 0; index < selected.size(); ++index) {
    Recording& recording = fleet.recordings[index];
    NoteExpiredSamples(fleet, recording, window);
    std::map<int64_t, ExportedRun> runs;
    ScanVisitor visitor;
    visitor.on_sample = [&](int64_t /*tick*/, int64_t unix_ms, const SampleRow& row) {
      const auto [entry, is_new] = runs.try_emplace(row.member);
      ExportedRun& run = entry->second;
      if (is_new) {
        run.container = AsOfWindowEnd(ReadContainer(recording.db, row.member), recording, window);
        run.in_earlier_files = written[run.container.identity.container_id];
      }
      const auto holds_it = [&](const Window& span) { return span.Holds(unix_ms); };
      if (std::ranges::any_of(run.in_earlier_files, holds_it)) return;
      if (run.spell != row.spell) {
        run.spell = row.spell;
        run.spell_number = spells++;
        run.limits = ReadLimits(recording.db, row.member, row.spell);
      }
      run.written = {std::min(run.written.from_ms, unix_ms - 1), unix_ms};
      visit({unix_ms, run.spell_number, &run.container, &run.limits, &row.sample});
    };
    Scan(recording, Subject::kContainer, std::array{Piece{Tier::kRaw, window}}, selected[index],
         visitor);
    for (const auto& [row, run] : runs) {
      written[run.container.identity.container_id].push_back(run.written);
    }
  }
  if (spells == 0 && IsIntact(fleet, {Tier::kRaw, window}, false))
    fleet.notes.push_back(ExplainAbsence(fleet, selection));
}

}  // namespace headroom
