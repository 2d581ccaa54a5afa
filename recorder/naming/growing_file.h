#pragma once

#include <cstdint>
#include <string>

#include "recorder/os/descriptor.h"

namespace headroom {

// Follows a log that is appended to, and at times rotated or emptied.
class GrowingFile {
 public:
  // Of a longer backlog, only the end is read.
  explicit GrowingFile(int64_t most_bytes) : most_bytes_(most_bytes) {}

  // The whole lines that are new since the last call. `current` is what its path leads to now.
  std::string ReadNewLines(Descriptor current);

 private:
  std::string ReadOn();

  int64_t most_bytes_;
  Descriptor file_;
  int64_t offset_bytes_ = 0;
};

}  // namespace headroom
