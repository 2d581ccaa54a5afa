#include "recorder/ingest/prometheus/kept_replies.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "recorder/ingest/scratch_file.h"
#include "recorder/os/partial_file.h"
#include "schema/model/identity.h"

namespace headroom {
namespace {

constexpr std::string_view kReplyEnding = ".reply";

// Only our own files go, in case the folder is somebody else's.
void RemoveReplies(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().find(kReplyEnding) != std::string::npos) {
      std::filesystem::remove(entry.path(), ignored);
    }
  }
  std::filesystem::remove(folder / "window", ignored);
}

}  // namespace

KeptReplies::KeptReplies(std::filesystem::path folder, const std::string& command_id,
                         const Window& window)
    : folder_(std::move(folder)),
      lock_(LockScratchFolder(
          folder_,
          fmt::format("another headroom is fetching into {}: wait for it", folder_.string()))),
      window_(window) {
  const std::filesystem::path record = folder_ / "window";
  std::string earlier_id;
  Window earlier;
  is_resumed_ = has_replies_ =
      (std::ifstream(record) >> earlier_id >> earlier.from_ms >> earlier.to_ms) &&
      earlier_id == command_id &&
      std::filesystem::file_time_type::clock::now() - std::filesystem::last_write_time(record) <
          std::chrono::days(1);
  if (is_resumed_) {
    window_ = earlier;
    return;
  }
  RemoveReplies(folder_);
  ReplaceFile(record, fmt::format("{} {} {}\n", command_id, window.from_ms, window.to_ms));
}

KeptReplies::~KeptReplies() {
  if (has_replies_) return;
  RemoveReplies(folder_);
  rmdir(folder_.c_str());
}

std::optional<InputFile> KeptReplies::Find(const std::string& route) const {
  const std::filesystem::path file = folder_ / StableHash(route).append(kReplyEnding);
  if (!is_resumed_ || !std::filesystem::exists(file)) return std::nullopt;
  return OpenInput(file, folder_);
}

void KeptReplies::Keep(const std::string& route, const InputFile& reply) {
  const std::filesystem::path file = folder_ / StableHash(route).append(kReplyEnding);
  if (std::filesystem::exists(file)) return;
  PartialFile draft(file, ".partial", 0600);
  std::filesystem::copy_file(fmt::format("/proc/self/fd/{}", reply.descriptor.get()), draft.path(),
                             std::filesystem::copy_options::overwrite_existing);
  draft.Commit();
  has_replies_ = true;
}

}  // namespace headroom
