#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "recorder/os/descriptor.h"
#include "recorder/os/directory.h"

namespace headroom {

// For the database, sockets, listings and files that are opened for one read.
inline constexpr int64_t kReservedDescriptors = 256;

// How many descriptors may be kept open between ticks. For one thread; it outlives its users.
struct DescriptorBudget {
  int64_t left = 0;
  int64_t awaited = 0;  // By files of the first rank that found none left.
};

// A file that is read again and again. Reading a kept descriptor costs a third of opening the file
// again, so it keeps one while the budget lasts.
class KeptFile {
 public:
  // When descriptors run short, files of the second rank give theirs up to those of the first.
  enum class Rank : uint8_t { kFirst, kSecond };

  KeptFile() = default;
  KeptFile(const KeptFile&) = delete;
  KeptFile& operator=(const KeptFile&) = delete;
  ~KeptFile() { Release(); }

  // Valid as for ReadWhole. With no budget nothing is kept, which suits files that may be replaced.
  std::optional<std::string_view> Read(const Directory& root, std::string_view folder,
                                       std::string_view name, DescriptorBudget* budget, Rank rank);
  // Holds a folder open, so that an ordinary file system cannot give its inode to a successor.
  void Pin(const Directory& root, std::string_view folder, DescriptorBudget& budget);
  void Release();

 private:
  void Keep(Descriptor file, DescriptorBudget& budget, Rank rank);

  DescriptorBudget* budget_ = nullptr;  // Set while it holds a descriptor or awaits one.
  Descriptor kept_;
  uint32_t misses_ = 0;  // Reads in a row at which the file was absent.
};

}  // namespace headroom
