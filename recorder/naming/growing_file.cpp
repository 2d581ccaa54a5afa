#include "recorder/naming/growing_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace headroom {

std::string GrowingFile::ReadNewLines(Descriptor current) {
  // The last lines before a rotation are in the old file.
  std::string lines = ReadOn();
  struct stat held{};
  struct stat found{};
  if (!current || fstat(current.get(), &found) != 0 || !S_ISREG(found.st_mode)) return lines;
  if (file_ && fstat(file_.get(), &held) == 0 && held.st_dev == found.st_dev &&
      held.st_ino == found.st_ino) {
    return lines;
  }
  file_ = std::move(current);
  offset_bytes_ = 0;
  return lines + ReadOn();
}

std::string GrowingFile::ReadOn() {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) return {};
  if (status.st_size < offset_bytes_) offset_bytes_ = 0;
  const int64_t from_bytes = std::max<int64_t>(offset_bytes_, status.st_size - most_bytes_);
  std::string text(status.st_size - from_bytes, '\0');
  text.resize(std::max<ssize_t>(pread(file_.get(), text.data(), text.size(), from_bytes), 0));
  // A line without its end is still being written.
  text.resize(text.rfind('\n') + 1);
  const bool starts_mid_line = from_bytes > offset_bytes_;
  offset_bytes_ = from_bytes + std::ssize(text);
  if (starts_mid_line) text.erase(0, text.find('\n') + 1);
  return text;
}

}  // namespace headroom
