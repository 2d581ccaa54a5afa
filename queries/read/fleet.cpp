#include "queries/read/fleet.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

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

}  // namespace

// An open file takes three descriptors and up to 0.7 MiB, and a server runs four queries at once.
size_t MostOpenFiles() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<size_t>(descriptors.rlim_cur / 16, 1, 64);
}

std::vector<fs::path> DatabaseFiles(std::span<const fs::path> paths) {
  std::vector<fs::path> files;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const fs::path& path : paths) {
    std::error_code unreadable;
    for (const fs::path& file :
         fs::is_directory(path, unreadable) ? DatabasesIn(path) : std::vector{path}) {
      struct stat status{};
      if (stat(file.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second) {
        files.push_back(file);
      }
    }
  }
  return files;
}

Fleet::Fleet(std::span<const fs::path> paths, CancellationCheck is_cancelled)
    : is_cancelled_(std::move(is_cancelled)), most_open_files_(MostOpenFiles()) {
  const std::set<fs::path> named(paths.begin(), paths.end());
  const std::vector<fs::path> files = DatabaseFiles(paths);
  given_files_ = files.size();
  for (const fs::path& file : files) {
    try {
      auto reader = std::make_unique<FileReader>(file, is_cancelled_);
      if (reader->newest_tick().id == 0) {
        notes.push_back(fmt::format(
            "{0} has no samples yet: start `headroom record --db {0}`, and see `headroom check`",
            file.string()));
        --given_files_;
        continue;
      }
      if (!stays_open(files_.size())) reader->Suspend();
      files_.push_back({std::move(reader)});
    } catch (const std::exception& failure) {
      std::error_code unreadable;
      if (named.contains(file) && !fs::exists(file, unreadable)) throw;
      LeaveOut(file, failure);
    }
  }
  if (files_.empty()) throw Error(AllNotes(*this).front());
}

void Fleet::LeaveOut(const fs::path& file, const std::exception& failure) {
  // Our own errors name the file and the cure. Those of SQLite and of the libraries do not.
  const bool is_explained = dynamic_cast<const Error*>(&failure) != nullptr &&
                            dynamic_cast<const StorageError*>(&failure) == nullptr;
  const std::string reason =
      is_explained ? failure.what()
                   : fmt::format("cannot read {0}: {1}; try `headroom check --db {0}`",
                                 file.string(), failure.what());
  if (omissions.files.size() + 1 == given_files_ || (is_cancelled_ && is_cancelled_())) {
    throw Error(reason);
  }
  omissions.files.push_back({file, reason});
}

void Fleet::Answer(const std::function<void()>& query) {
  const std::vector<std::string> opening_notes = notes;
  do {
    notes = opening_notes;
    is_answer_valid_ = true;
    query();
  } while (!is_answer_valid_);
}

void Fleet::Read(size_t file, const std::function<void(FileReader&)>& read) {
  File& entry = files_[file];
  if (entry.is_left_out) return;
  try {
    read(*entry.reader);
    const std::string& damage = entry.reader->damage();
    if (!damage.empty() && std::ranges::count(notes, damage) == 0) {
      std::erase(notes, std::exchange(entry.noted_damage, damage));
      notes.push_back(damage);
    }
    if (!stays_open(file)) entry.reader->Suspend();
  } catch (const std::exception& failure) {
    // Damage that SQLite does not notice shows as a row that refers to nothing, or as bad JSON.
    const bool is_damage = dynamic_cast<const StorageError*>(&failure) != nullptr ||
                           (dynamic_cast<const Error*>(&failure) == nullptr &&
                            dynamic_cast<const std::bad_alloc*>(&failure) == nullptr);
    if (!is_damage) throw;
    entry.is_left_out = true;
    entry.reader->Close();
    LeaveOut(entry.reader->file(), failure);
    Invalidate();
  }
}

void Fleet::ReadEach(const std::function<void(size_t, FileReader&)>& read) {
  for (size_t file = 0; file < size(); ++file) {
    Read(file, [&](FileReader& reader) { read(file, reader); });
  }
}

bool Fleet::All(const std::function<bool(FileReader&)>& test) {
  bool passes = true;
  for (size_t file = 0; passes && file < size(); ++file) {
    Read(file, [&](FileReader& reader) { passes = test(reader); });
  }
  return passes;
}

void Fleet::CloseFiles() {
  for (File& entry : files_) entry.reader->Close();
}

std::vector<size_t> Fleet::ByRank() const {
  std::vector<size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](size_t a, size_t b) { return file(a).rank().IsAbove(file(b).rank()); });
  return order;
}

int64_t Fleet::newest_ms() const {
  int64_t newest_ms = kAllTime.from_ms;
  for (const File& entry : files_) {
    if (!entry.is_left_out) newest_ms = std::max(newest_ms, entry.reader->newest_ms());
  }
  return newest_ms;
}

std::vector<std::string> AllNotes(const Fleet& fleet) {
  constexpr size_t kMostNamedNodes = 10;
  std::vector<std::string> notes;
  notes.reserve(fleet.omissions.files.size());
  for (const LeftOutFile& each : fleet.omissions.files) notes.push_back("left out: " + each.reason);
  const std::span<const NodeNotLive> nodes = fleet.omissions.nodes;
  for (const auto& [node, last_sample_ms, is_ahead] :
       nodes.first(std::min(nodes.size(), kMostNamedNodes))) {
    notes.push_back(fmt::format("{0} {1}: its last sample is of {2}, which --at {2} shows", node,
                                is_ahead ? "is ahead of the other nodes" : "has stopped",
                                FormatUtc(last_sample_ms)));
  }
  if (nodes.size() > kMostNamedNodes) {
    notes.push_back(fmt::format("{} more nodes are not live: --format json lists them",
                                nodes.size() - kMostNamedNodes));
  }
  notes.insert(notes.end(), fleet.notes.begin(), fleet.notes.end());
  return notes;
}

bool FileChanges::MayHaveChanged(std::span<const fs::path> paths) {
  std::vector<int64_t> stamps;
  for (const fs::path& file : DatabaseFiles(paths)) {
    // SQLite puts the WAL beside the file that a link leads to.
    std::error_code absent;
    const fs::path real = fs::is_symlink(file, absent) ? fs::canonical(file, absent) : file;
    for (const char* ending : {"", "-wal"}) {
      struct stat status{};
      stat((real.string() + ending).c_str(), &status);
      stamps.insert(stamps.end(), {static_cast<int64_t>(status.st_ino), status.st_size,
                                   status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
    }
  }
  // A commit shows in the file's time just before readers can see it, so each change counts twice.
  const bool has_changed = stamps != std::exchange(stamps_, stamps);
  return std::exchange(had_changed_, has_changed) || has_changed;
}

}  // namespace headroom
