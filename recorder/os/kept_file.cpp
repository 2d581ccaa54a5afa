#include "recorder/os/kept_file.h"

#include <cerrno>
#include <string>

namespace headroom {
namespace {

// A file that this kernel lacks is not worth a failed look-up at every tick, but one can appear,
// when a controller is switched on.
constexpr int kReadsSkippedWhenAbsent = 9;

}  // namespace

std::optional<std::string_view> KeptFile::Read(const Directory& root, std::string_view folder,
                                               std::string_view name, DescriptorBudget* budget) {
  if (kept_) {
    const std::optional<std::string_view> text = ReadWhole(kept_);
    if (!text) Release();
    return text;
  }
  if (reads_to_skip_ > 0 && --reads_to_skip_ < kReadsSkippedWhenAbsent && reads_to_skip_ > 0) {
    return std::nullopt;
  }
  std::string path(folder);
  path.append(folder.empty() ? "" : "/").append(name);
  Descriptor file = root.Open(path);
  const std::optional<std::string_view> text = ReadWhole(file);
  if (text) {
    reads_to_skip_ = 0;
    Keep(std::move(file), budget);
  } else if (budget != nullptr && (errno == ENOENT || errno == EOPNOTSUPP) && reads_to_skip_ == 0) {
    // One more try comes first, since a new cgroup may still be getting its controllers.
    reads_to_skip_ = kReadsSkippedWhenAbsent + 1;
  }
  return text;
}

void KeptFile::Pin(const Directory& root, std::string_view folder, DescriptorBudget& budget) {
  Release();
  Keep(root.Open(folder), &budget);
}

void KeptFile::Keep(Descriptor file, DescriptorBudget* budget) {
  if (!file || budget == nullptr || budget->left <= 0) return;
  kept_ = std::move(file);
  budget_ = budget;
  --budget_->left;
}

void KeptFile::Release() {
  if (!kept_) return;
  kept_ = Descriptor();
  ++budget_->left;
}

}  // namespace headroom
