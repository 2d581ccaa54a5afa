#include "tools/reports/export.h"

#include "recorder/os/clock.h"
#include "schema/model/quantity.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

constexpr int64_t kExportAllMs = 100'000 * kDayMs;
constexpr size_t kExportBlockBytes = 64 * kKiB;

int RunExport(const Arguments& arguments) {
  ExportWriter writer(arguments.Choice("format", {"csv", "jsonl", "json"}) == "csv"
                          ? ExportFormat::kCsv
                          : ExportFormat::kJsonLines);
  const Selection selection = SelectionOf(arguments);
  const int64_t now_ms = SystemClock().Now().unix_ms;
  WindowRequest request = WindowRequestOf(arguments, kExportAllMs, now_ms);
  std::string block = writer.Header();
  // What is written cannot be taken back, so a file that fails on the way is exported in part.
  Fleet fleet = OpenFleet(arguments);
  // Other commands end at the present of the live nodes, but this one is to leave nothing out.
  if (!request.until_ms && !arguments.Has("window") && fleet.newest_ms() >= request.since_ms) {
    request.until_ms = fleet.newest_ms();
  }
  ExportSamples(fleet, ResolveWindow(fleet, request, now_ms), selection,
                [&](const ExportedSample& sample) {
                  writer.Append(sample, block);
                  if (block.size() < kExportBlockBytes) return;
                  Print(block);
                  block.clear();
                });
  fleet.CloseFiles();
  LogNotes(arguments, fleet);
  Print(block);
  return 0;
}

}  // namespace

Command ExportCommand() {
  return {"export",
          "[NAME...]",
          "Write raw samples as CSV or JSON lines, which import reads back",
          {{"api --window 1h", "its samples, as CSV"}},
          Concatenate({QueryOptions("all"), {{"format", "FORMAT", "csv (default) or jsonl"}}}),
          RunExport};
}

}  // namespace headroom
