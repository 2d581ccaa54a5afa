#include "recorder/sources/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "recorder/sources/parse.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// The device refuses a buffer that is too small for the next record.
constexpr size_t kLongestRecordBytes = 8192;
// More than the largest log holds, so only a flood that outruns the reader meets it.
constexpr int kMostReadsPerCall = 300'000;
// The prefix is facility * 8 + level, and only the kernel has facility 0.
constexpr int64_t kLevels = 8;

}  // namespace

std::optional<KernelRecord> ParseKernelRecord(std::string_view line) {
  if (line.starts_with(' ') || line.find(';') == std::string_view::npos) return std::nullopt;
  std::string_view header = TakeUntil(line, ';');
  const Count priority = ParseCount(TakeUntil(header, ','));
  const Count sequence = ParseCount(TakeUntil(header, ','));
  const Count logged_us = ParseCount(TakeUntil(header, ','));
  if (!priority || *priority >= kLevels || !sequence || !logged_us) return std::nullopt;
  return KernelRecord{*sequence, *logged_us, header.starts_with('c') || header.starts_with('+'),
                      line};
}

KernelLog::KernelLog(const Directory& host_root) : path_(host_root.PathOf("dev/kmsg")) { Open(); }

void KernelLog::Open() {
  file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  open_error_ = file_ ? 0 : errno;
}

void KernelLog::Read(const std::function<void(const KernelRecord&)>& visit) {
  // In a folder of plain files it may appear later. A refusal is for good.
  if (open_error_ == ENOENT) Open();
  std::array<char, kLongestRecordBytes> buffer;  // NOLINT(*-member-init)
  for (int reads = 0; file_ && reads < kMostReadsPerCall; ++reads) {
    const ssize_t length = read(file_.get(), buffer.data(), buffer.size());
    // EPIPE tells that records were overwritten; the next read gives the oldest that is left.
    if (length < 0 && (errno == EPIPE || errno == EINTR)) continue;
    if (length <= 0) return;
    unfinished_line_.append(buffer.data(), length);
    std::string_view rest = unfinished_line_;
    while (rest.find('\n') != std::string_view::npos) {
      if (const auto record = ParseKernelRecord(TakeUntil(rest, '\n'))) visit(*record);
    }
    unfinished_line_ = std::string(rest.size() > kLongestRecordBytes ? "" : rest);
  }
}

}  // namespace headroom
