#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/os/descriptor.h"

namespace headroom {

// The whole of an open file, from its start. The text lies in a buffer of this thread, and is valid
// until its next read. Nothing, with errno set, if it cannot be read or exceeds 16 MiB.
std::optional<std::string_view> ReadWhole(const Descriptor& file);

// A folder and what lies beneath it. Paths are relative, and "" is the folder itself. What cannot
// be read is absent, with errno set: the kernel's files come and go.
class Directory {
 public:
  // The path is looked up at each use, so the folder need not exist yet.
  explicit Directory(std::filesystem::path path) : path_(std::move(path)) {}

  // From now on Open starts at the folder that is there now, which saves looking up its path.
  void Hold();

  [[nodiscard]] Descriptor Open(std::string_view relative) const;
  // Valid as for ReadWhole.
  [[nodiscard]] std::optional<std::string_view> Read(std::string_view relative) const;
  [[nodiscard]] std::optional<struct stat> Stat(std::string_view relative) const;
  [[nodiscard]] bool Has(std::string_view relative) const { return Stat(relative).has_value(); }
  [[nodiscard]] std::optional<std::string> ReadLink(std::string_view relative) const;

  // Visits the real folders in a folder, not links to them. False if the listing is incomplete.
  [[nodiscard]] bool ForEachFolder(
      std::string_view relative,
      const std::function<void(std::string_view name, uint64_t inode)>& visit) const;
  // The names of all entries, sorted.
  [[nodiscard]] std::vector<std::string> List(std::string_view relative) const;

  // Whether the kernel makes up these files (procfs, cgroups), as against a folder of copies.
  [[nodiscard]] bool IsKernelFilesystem() const;
  [[nodiscard]] Directory Below(std::string_view relative) const {
    return Directory(PathOf(relative));
  }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string PathOf(std::string_view relative) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const Descriptor> held_;
};

}  // namespace headroom
