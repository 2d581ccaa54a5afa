#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/os/directory.h"

namespace headroom {

// One message of the kernel. Its text keeps the log's \xNN for bytes that are not plain ASCII.
struct KernelRecord {
  int64_t sequence = 0;
  int64_t logged_us = 0;     // Since boot, by a clock that drifts from the monotonic one.
  bool is_fragment = false;  // It may go on from the record before it.
  std::string_view text;
};

// A line such as "6,1432,660168275,-;text". Nothing for any other line, or for a message that a
// program wrote, which could be a forgery.
std::optional<KernelRecord> ParseKernelRecord(std::string_view line);

// Follows dev/kmsg, or a plain file of the same records, from the oldest that is still there.
class KernelLog {
 public:
  explicit KernelLog(const Directory& host_root);

  // Visits the new records, without waiting. Those that were overwritten meanwhile are skipped.
  void Read(const std::function<void(const KernelRecord&)>& visit);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }
  // The errno that keeps it closed.
  [[nodiscard]] int open_error() const { return open_error_; }

 private:
  void Open();

  std::string path_;
  Descriptor file_;
  int open_error_ = 0;
  std::string unfinished_line_;
};

}  // namespace headroom
