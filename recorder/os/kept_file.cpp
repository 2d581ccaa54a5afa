#include "recorder/os/kept_file.h"

#include <cerrno>
#include <string>

namespace headroom {
namespace {

// A file that this kernel lacks is not worth a failed look-up at every tick. But one can appear: at
// once while a new cgroup gets its controllers, or later when one is switched on.
constexpr uint32_t kEagerTries = 3;
constexpr uint32_t kReadsBetweenTries = 10;

}  // namespace

std::optional<std::string_view> KeptFile::Read(const Directory& root, std::string_view folder,
                                               std::string_view name, DescriptorBudget* budget,
                                               Rank rank) {
  if (kept_) {
    const std::optional<std::string_view> text = ReadWhole(kept_);
    if (!text || (rank == Rank::kSecond && budget_->left < budget_->awaited)) Release();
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
  const uint32_t misses = absent ? misses_ + 1 : 0;
  Release();
  misses_ = misses;
  if (text && budget != nullptr) Keep(std::move(file), *budget, rank);
  return text;
}

void KeptFile::Pin(const Directory& root, std::string_view folder, DescriptorBudget& budget) {
  Release();
  if (Descriptor file = root.Open(folder)) Keep(std::move(file), budget, Rank::kSecond);
}

void KeptFile::Keep(Descriptor file, DescriptorBudget& budget, Rank rank) {
  if (budget.left > (rank == Rank::kFirst ? 0 : budget.awaited)) {
    kept_ = std::move(file);
    --budget.left;
    budget_ = &budget;
  } else if (rank == Rank::kFirst) {
    ++budget.awaited;
    budget_ = &budget;
  }
}

void KeptFile::Release() {
  misses_ = 0;
  if (budget_ == nullptr) return;
  kept_ ? ++budget_->left : --budget_->awaited;
  kept_ = Descriptor();
  budget_ = nullptr;
}

}  // namespace headroom
