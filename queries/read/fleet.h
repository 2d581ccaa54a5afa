#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "queries/read/file_reader.h"

namespace headroom {

struct LeftOutFile {
  std::filesystem::path file;
  std::string reason;
};

// A node whose newest sample is far from the end of the default window.
struct NodeNotLive {
  std::string node;
  int64_t last_sample_ms = 0;
  bool is_ahead = false;  // Otherwise it has stopped, or its clock is behind.
};

// What keeps an answer from being whole.
struct Omissions {
  std::vector<LeftOutFile> files;
  std::vector<NodeNotLive> nodes;
};

// How many files one query may keep open.
size_t MostOpenFiles();

// The database files that the paths name, each once. A folder stands for those in it.
std::vector<std::filesystem::path> DatabaseFiles(std::span<const std::filesystem::path> paths);

// The files that a query answers for. Only so many stay open, whatever their number.
class Fleet {
 public:
  // A path may be a folder. Of several files, one that cannot be read is left out. Throws Error if
  // a path does not exist, or no file is left that has a sample.
  explicit Fleet(std::span<const std::filesystem::path> paths, CancellationCheck is_cancelled = {});

  // Runs `query`, and again if a file failed or changed on the way, so that the last run's answer
  // holds no part of a damaged file. Each run starts with the notes of the opening.
  void Answer(const std::function<void()>& query);

  // Calls `read` unless the file is left out, and leaves the file out if that fails.
  void Read(size_t file, const std::function<void(FileReader&)>& read);
  void ReadEach(const std::function<void(size_t file, FileReader&)>& read);
  // Stops at the first file that fails the test.
  bool All(const std::function<bool(FileReader&)>& test);
  // Has Answer run its query again.
  void Invalidate() { is_answer_valid_ = false; }
  void CloseFiles();

  [[nodiscard]] size_t size() const { return files_.size(); }
  [[nodiscard]] const FileReader& file(size_t index) const { return *files_[index].reader; }
  [[nodiscard]] bool stays_open(size_t index) const { return index < most_open_files_; }
  [[nodiscard]] bool is_answer_valid() const { return is_answer_valid_; }
  // The files in the order of the overlap rule.
  [[nodiscard]] std::vector<size_t> ByRank() const;
  [[nodiscard]] int64_t newest_ms() const;

  Omissions omissions;
  std::vector<std::string> notes;  // What else the user should know; queries add to it.

 private:
  struct File {
    std::unique_ptr<FileReader> reader;
    bool is_left_out = false;
    std::string noted_damage;
  };

  void LeaveOut(const std::filesystem::path& file, const std::exception& failure);

  CancellationCheck is_cancelled_;
  size_t most_open_files_;
  size_t given_files_ = 0;  // Less those that have no samples.
  std::vector<File> files_;
  bool is_answer_valid_ = true;
};

// The omissions and the notes, a line for each.
std::vector<std::string> AllNotes(const Fleet& fleet);

// Tells whether the files may have changed, without opening them.
class FileChanges {
 public:
  bool MayHaveChanged(std::span<const std::filesystem::path> paths);

 private:
  std::vector<int64_t> stamps_;
  bool had_changed_ = true;
};

}  // namespace headroom
