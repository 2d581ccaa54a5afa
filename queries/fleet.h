#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/db/connection.h"
#include "schema/model/time.h"

namespace headroom {

// One file as it stood when it was opened. It holds a read transaction, which keeps the recorder's
// WAL from being reused: drop it before printing or sending the answer.
struct Recording {
  std::filesystem::path file;
  Connection db;
  int64_t newest_ms = 0;
  int64_t rolled_tick = 0;
  std::optional<int64_t> interval_ms;  // Of the tick written last, unless all have expired.
};

// The files that a query answers for. Each has at least one sample.
struct Fleet {
  std::vector<Recording> recordings;
  std::vector<std::string> notes;  // What the user should know about the answer; queries add to it.
};

// Once it returns true, the connection's queries soon throw StorageError. It must outlive them.
using Impatience = std::function<bool()>;
void InterruptWhen(Connection& db, const Impatience& impatience);

// The database files that the paths name, where a folder stands for those in it.
std::vector<std::filesystem::path> DatabaseFiles(std::span<const std::filesystem::path> paths);

// Throws Error if a named file cannot be read or none has a sample. An unreadable file in a folder
// is passed over with a note. `impatience` is for InterruptWhen.
Fleet OpenFleet(std::span<const std::filesystem::path> paths,
                const Impatience* impatience = nullptr);

struct WindowRequest {
  std::optional<int64_t> since_ms;
  std::optional<int64_t> until_ms;  // The newest sample when absent.
  int64_t length_ms = 0;            // Counts only without `since_ms`.
};

// `now_ms` is only for the note that the newest sample is not recent.
Window ResolveWindow(Fleet& fleet, const WindowRequest& request, int64_t now_ms);

}  // namespace headroom
