#include "recorder/os/kept_file.h"

#include <cerrno>
#include <string>

namespace headroom {
namespace {

// A file that this kernel lacks is not worth a failed look-up at every tick. But one can appear: at
// once while a new cgroup gets its controllers, or later when one is switched on.
constexpr int64_t kEagerTries = 3;
constexpr int64_t kReadsBetweenTries = 10;

}  // namespace

std::optional<std::string_view> KeptFile::Read(const Directory& root, std::string_view folder,
                                               std::string_view name, DescriptorBudget* budget) {
  if (kept_) {
    const std::optional<std::string_view> text = ReadWhole(kept_);
    if (!text) Release();
    return text;
  }
  if (misses_ >= kEagerTries && misses_ % kReadsBetweenTries != 0) {
    ++misses_;
    return std::nullopt;
  }
  std::string path(folder);
  path.append(folder.empty() ? "" : "/").append(name);
  Descriptor file = root.Open(path);
  const std::optional<std::string_view> text = ReadWhole(file);
  const bool absent = !text && budget != nullptr && (errno == ENOENT || errno == EOPNOTSUPP);
  misses_ = absent ? misses_ + 1 : 0;
  if (text) Keep(std::move(file), budget);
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
  misses_ = 0;
  if (!kept_) return;
  kept_ = Descriptor();
  ++budget_->left;
}

}  // namespace headroom
