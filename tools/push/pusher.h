#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "queries/read/file_reader.h"
#include "tools/push/cursor_file.h"
#include "tools/push/receiver.h"
#include "tools/push/streams.h"

namespace headroom {

// Sends a recording's raw samples by remote write, in order, from where it last left off. It holds
// no transaction while it sends. For one thread.
class Pusher {
 public:
  // Throws Error or UsageError if the options cannot work.
  explicit Pusher(const PushOptions& options) : options_(options), receiver_(options) {}

  // Throws Error if it is in use or unfit. Sending does this by itself.
  CursorFile& TakeCursor();

  // Sends all that the file has. Throws PushHalted, or Error if a file cannot be used.
  void CatchUp(const RetryLimits& retry_limits, const std::stop_token& stop);
  // The same again and again until asked to stop. It waits out a file that cannot be read.
  void Follow(const RetryLimits& retry_limits, const std::stop_token& stop);

  [[nodiscard]] const std::string& receiver_name() const { return receiver_.name(); }
  [[nodiscard]] int64_t sent_ticks() const { return sent_ticks_; }
  [[nodiscard]] int64_t rejected_requests() const { return rejected_requests_; }

 private:
  // Where the reading has got to. It is kept only when all that was read has been sent.
  struct Reading {
    Tailer tailer;
    Streams streams;
  };

  static Reading Resume(FileReader& file, const TickMark& sent);
  // Returns the number of ticks that it read.
  int64_t ReadBatch(const PushPosition& position, std::optional<Reading>& reading,
                    const std::stop_token& stop) const;

  PushOptions options_;
  Receiver receiver_;
  std::optional<CursorFile> cursor_;
  std::optional<Reading> reading_;
  int64_t sent_ticks_ = 0;
  int64_t rejected_requests_ = 0;
};

}  // namespace headroom
