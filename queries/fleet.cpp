#include "queries/fleet.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <map>
#include <set>

#include "schema/db/file_state.h"
#include "schema/db/open.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> DatabasesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    const fs::path ending = entry.path().extension();
    if (ending == ".db" || ending == ".sqlite" || ending == ".sqlite3")
      files.push_back(entry.path());
  }
  if (files.empty()) {
    throw Error(fmt::format("{}: {}; give --db a recording, or a folder of them", folder.string(),
                            failure ? failure.message() : "no *.db file is in this folder"));
  }
  std::ranges::sort(files);
  return files;
}

std::optional<Recording> OpenRecording(const fs::path& file) {
  try {
    Connection db = OpenForReading(file);
    db.Run("BEGIN");
    const std::optional<int64_t> newest_ms = NewestMs(db);
    if (!newest_ms) return std::nullopt;
    const int64_t rolled_tick = RolledTick(db);
    const std::optional<int64_t> interval_ms =
        db.Int("SELECT interval_ms FROM _tick ORDER BY id DESC");
    return Recording{file, std::move(db), *newest_ms, rolled_tick, interval_ms};
  } catch (const StorageError& failure) {
    throw Error(fmt::format("cannot read {0}: {1}; try `headroom check --db {0}`", file.string(),
                            failure.what()));
  }
}

// Without those whose every node goes on in a newer file.
std::vector<const Recording*> CurrentRecordings(Fleet& fleet) {
  std::map<std::string, const Recording*> by_node;
  for (Recording& recording : fleet.recordings) {
    for (Cursor nodes = recording.db.Query("SELECT name FROM _node"); nodes.Next();) {
      const Recording*& newest = by_node[nodes.Text(0)];
      if (newest == nullptr || recording.newest_ms > newest->newest_ms) newest = &recording;
    }
  }
  std::set<const Recording*> current;
  for (const auto& [node, recording] : by_node) current.insert(recording);
  return {current.begin(), current.end()};
}

// The earliest of the files' newest samples, so that every node is in the answer. A node that is
// long gone must not hold all the others back.
int64_t CommonNewestMs(Fleet& fleet) {
  const int64_t latest_ms =
      std::ranges::max_element(fleet.recordings, {}, &Recording::newest_ms)->newest_ms;
  int64_t common_ms = latest_ms;
  for (const Recording* recording : CurrentRecordings(fleet)) {
    const int64_t behind_ms = latest_ms - recording->newest_ms;
    if (behind_ms <= kDayMs) {
      common_ms = std::min(common_ms, recording->newest_ms);
    } else {
      fleet.notes.push_back(fmt::format("{} is {} behind the newest file, and was not waited for",
                                        recording->file.string(), FormatDuration(behind_ms)));
    }
  }
  return common_ms;
}

}  // namespace

void InterruptWhen(Connection& db, const Impatience& impatience) {
  constexpr int kStepsBetweenAsking = 5000;
  sqlite3_progress_handler(
      db.handle(), kStepsBetweenAsking,
      [](void* asked) { return (*static_cast<const Impatience*>(asked))() ? 1 : 0; },
      const_cast<Impatience*>(&impatience));
}

std::vector<fs::path> DatabaseFiles(std::span<const fs::path> paths) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    std::error_code unreadable;
    for (const fs::path& file :
         fs::is_directory(path, unreadable) ? DatabasesIn(path) : std::vector{path}) {
      const fs::path real = fs::weakly_canonical(file, unreadable);
      if (seen.insert(unreadable ? file : real).second) files.push_back(file);
    }
  }
  return files;
}

Fleet OpenFleet(std::span<const fs::path> paths, const Impatience* impatience) {
  Fleet fleet;
  const std::vector<fs::path> files = DatabaseFiles(paths);
  for (const fs::path& file : files) {
    try {
      if (std::optional<Recording> recording = OpenRecording(file)) {
        if (impatience != nullptr && *impatience) InterruptWhen(recording->db, *impatience);
        fleet.recordings.push_back(std::move(*recording));
      } else {
        fleet.notes.push_back(fmt::format(
            "{0} has no samples yet: start `headroom record --db {0}`, and see `headroom check`",
            file.string()));
      }
    } catch (const Error& failure) {
      if (std::ranges::find(paths, file) != paths.end()) throw;
      fleet.notes.push_back(fmt::format("left out: {}", failure.what()));
    }
  }
  if (fleet.recordings.empty()) throw Error(fleet.notes.front());
  return fleet;
}

Window ResolveWindow(Fleet& fleet, const WindowRequest& request, int64_t now_ms) {
  const int64_t to_ms = request.until_ms ? *request.until_ms : CommonNewestMs(fleet);
  const int64_t interval_ms = fleet.recordings.front().interval_ms.value_or(0);
  const bool stale = !request.until_ms && now_ms - to_ms > kMinuteMs + (2 * interval_ms);
  if (stale) {
    fleet.notes.push_back(
        fmt::format("the newest sample is {} old, so this is how things stood then",
                    FormatDuration(now_ms - to_ms)));
  }
  const int64_t from_ms = request.since_ms.value_or(to_ms - request.length_ms);
  if (from_ms > to_ms && !request.until_ms) {
    throw NotFound(fmt::format("--since is after the newest sample, of {}: give an earlier time",
                               FormatUtc(to_ms)));
  }
  return {from_ms, to_ms};
}

}  // namespace headroom
