#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "recorder/os/descriptor.h"

namespace headroom {

// An empty file beside `target`, to be filled and then put in its place. Otherwise it is removed,
// with any journals of SQLite: at destruction, at SIGINT, SIGTERM or SIGHUP, or after a SIGKILL by
// the next one for the same target. For the main thread. Throws Error.
class PartialFile {
 public:
  explicit PartialFile(const std::filesystem::path& target, std::string_view ending = ".partial",
                       mode_t mode = 0644);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void Commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  Descriptor file_;  // Its lock tells a live writer's file from litter.
};

// Replaces the file whole or not at all, and keeps its permissions. A pipe or a device is simply
// written to. Throws Error.
void ReplaceFile(const std::filesystem::path& file, std::string_view text);

}  // namespace headroom
