#pragma once

#include <cstdint>
#include <filesystem>

#include "queries/read/tailer.h"
#include "recorder/os/descriptor.h"

namespace headroom {

struct PushPosition {
  TickMark sent;
  // The last tick of the batch that is on its way, if there is one. After a crash the same batch is
  // sent again, since a receiver refuses all of a request that mixes old samples with new ones.
  TickMark sending;
};

// How far one file has been pushed to one receiver. It is not in the database, which has only one
// writer. It is locked while this exists, so that no sample is sent by two processes.
class CursorFile {
 public:
  // Makes the file if need be. Throws Error if that fails, it is in use, or it holds anything else.
  explicit CursorFile(std::filesystem::path file);

  [[nodiscard]] const PushPosition& position() const { return position_; }
  // Throws Error. A position with a batch on its way is synced to the disk.
  void Save(const PushPosition& position);

 private:
  std::filesystem::path path_;
  Descriptor file_;
  PushPosition position_;
};

}  // namespace headroom
