#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/os/descriptor.h"

namespace headroom {

// A text file that can be read more than once. What comes from a pipe is kept in a scratch file.
struct InputFile {
  std::string name;
  Descriptor descriptor;
  int64_t first_byte = 0;  // Past a byte order mark.
  int64_t size_bytes = 0;
  int64_t modified_ms = 0;  // Unix time.
};

// `-` is standard input. Throws Error for a file that is too large, or plainly not UTF-8 text.
InputFile OpenInput(const std::string& path, const std::filesystem::path& scratch_folder);

// The same paths, with each folder replaced by the files in and below it that have such an ending.
std::vector<std::string> ExpandFolders(std::span<const std::string> paths,
                                       std::span<const std::string> endings);

class LineReader {
 public:
  explicit LineReader(const InputFile& file) : file_(file), offset_(file.first_byte) {}

  // With its line end, and valid until the next call. Throws Error for a line that is too long.
  std::optional<std::string_view> Next();
  [[nodiscard]] int64_t line() const { return line_; }
  [[nodiscard]] double share_read() const;
  // Throws Error, with the file's name and the current line.
  [[noreturn]] void Reject(std::string_view fault) const;

 private:
  const InputFile& file_;
  int64_t offset_;
  std::string buffer_;
  size_t next_ = 0;
  char line_end_ = '\n';
  int64_t line_ = 0;
};

}  // namespace headroom
