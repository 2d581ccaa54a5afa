#include "recorder/ingest/row_sorter.h"

#include <algorithm>
#include <cstring>
#include <queue>

#include "recorder/ingest/scratch_file.h"

namespace headroom {
namespace {

// A packed row is this, and then its known values.
struct PackedHead {
  int64_t unix_ms;
  uint64_t series;
  SlotSet known;
};
constexpr size_t kLargestPackedBytes = sizeof(PackedHead) + (kSlotCount * sizeof(double));
constexpr size_t kScratchBlockBytes = 64 * kKiB;

PackedHead HeadOf(const char* packed) {
  PackedHead head{};
  std::memcpy(&head, packed, sizeof head);
  return head;
}

size_t PackedBytes(const char* packed) {
  return sizeof(PackedHead) + (HeadOf(packed).known.size() * sizeof(double));
}

void Unpack(const char* packed, StagedRow& row) {
  const PackedHead head = HeadOf(packed);
  row.unix_ms = head.unix_ms;
  row.series = static_cast<uint32_t>(head.series);
  row.known = head.known;
  packed += sizeof head;
  for (const Slot slot : head.known) {
    std::memcpy(&row.values[static_cast<size_t>(slot)], packed, sizeof(double));
    packed += sizeof(double);
  }
}

void CombineRepeat(const StagedRow& other, StagedRow& row, RowSorter::Repeats& repeats) {
  // A stored row wins over a new one, and a sample over the word that there was none.
  const auto rank = [](const StagedRow& each) {
    return std::pair(!each.Has(Slot::kSwitchedOff), each.Has(Slot::kStored));
  };
  if (rank(other) != rank(row)) {
    if (rank(other) > rank(row)) row = other;
    return;
  }
  bool differs = false;
  for (const Slot slot : other.known) {
    const double value = other.values[static_cast<size_t>(slot)];
    const double known = row.Get(slot).value_or(value);
    differs = differs || known != value;
    row.Set(slot, std::max(known, value));
  }
  ++repeats.rows;
  repeats.differing += differs ? 1 : 0;
}

class SortedRun {
 public:
  SortedRun(int64_t from, int64_t to, size_t buffer_bytes)
      : offset_(from), end_(to), buffer_(buffer_bytes) {}

  // Null after the last row.
  const char* Next(const Descriptor& file) {
    if (filled_ - next_ < kLargestPackedBytes && offset_ < end_) {
      filled_ -= next_;
      std::memmove(buffer_.data(), buffer_.data() + next_, filled_);
      next_ = 0;
      const size_t wanted = std::min<size_t>(buffer_.size() - filled_, end_ - offset_);
      filled_ += ReadAt(file, offset_, std::span(buffer_).subspan(filled_, wanted));
      offset_ += static_cast<int64_t>(wanted);
    }
    current_ = next_ < filled_ ? &buffer_[next_] : nullptr;
    if (current_ != nullptr) next_ += PackedBytes(current_);
    return current_;
  }
  [[nodiscard]] const char* current() const { return current_; }

 private:
  int64_t offset_;
  int64_t end_;
  std::vector<char> buffer_;
  size_t filled_ = 0;
  size_t next_ = 0;
  const char* current_ = nullptr;
};

}  // namespace

RowSorter::RowSorter(std::filesystem::path scratch_folder, size_t memory_bytes)
    : scratch_folder_(std::move(scratch_folder)), memory_bytes_(memory_bytes) {}

void RowSorter::Add(const StagedRow& row) {
  if (pending_.size() + kLargestPackedBytes > memory_bytes_) Spill();
  if (pending_.empty()) pending_.reserve(memory_bytes_);
  const size_t place = pending_.size();
  keys_.push_back({row.unix_ms, row.series, static_cast<uint32_t>(place)});
  const PackedHead head{row.unix_ms, row.series, row.known};
  pending_.resize(place + sizeof head + (row.known.size() * sizeof(double)));
  char* packed = &pending_[place];
  std::memcpy(packed, &head, sizeof head);
  packed += sizeof head;
  for (const Slot slot : row.known) {
    std::memcpy(packed, &row.values[static_cast<size_t>(slot)], sizeof(double));
    packed += sizeof(double);
  }
  ++size_;
}

void RowSorter::Spill() {
  if (keys_.empty()) return;
  if (!scratch_) scratch_ = OpenScratchFile(scratch_folder_);
  std::ranges::sort(keys_);
  std::string block;
  for (const Key& key : keys_) {
    block.append(&pending_[key.place], PackedBytes(&pending_[key.place]));
    if (block.size() < kScratchBlockBytes) continue;
    AppendToScratch(scratch_, block);
    block.clear();
  }
  AppendToScratch(scratch_, block);
  run_bounds_.push_back(run_bounds_.back() + std::ssize(pending_));
  pending_.clear();
  keys_.clear();
}

void RowSorter::ForEachPacked(const std::function<void(const char*)>& visit) {
  if (!scratch_) {
    std::ranges::sort(keys_);
    for (const Key& key : keys_) visit(&pending_[key.place]);
    return;
  }
  Spill();
  pending_.shrink_to_fit();
  const size_t run_count = run_bounds_.size() - 1;
  const size_t buffer_bytes =
      std::clamp(memory_bytes_ / run_count, 2 * kLargestPackedBytes, kScratchBlockBytes);
  std::vector<SortedRun> runs;
  runs.reserve(run_count);
  std::priority_queue<Key, std::vector<Key>, std::greater<>> heads;
  const auto advance = [&](uint32_t run) {
    if (const char* packed = runs[run].Next(scratch_)) {
      heads.push({HeadOf(packed).unix_ms, static_cast<uint32_t>(HeadOf(packed).series), run});
    }
  };
  for (uint32_t run = 0; run < run_count; ++run) {
    runs.emplace_back(run_bounds_[run], run_bounds_[run + 1], buffer_bytes);
    advance(run);
  }
  while (!heads.empty()) {
    const uint32_t run = heads.top().place;
    heads.pop();
    visit(runs[run].current());
    advance(run);
  }
}

RowSorter::Repeats RowSorter::ForEach(const std::function<void(const StagedRow&)>& visit) {
  Repeats repeats;
  StagedRow row;
  StagedRow repeat;
  bool holding = false;
  ForEachPacked([&](const char* packed) {
    const PackedHead head = HeadOf(packed);
    if (holding && head.unix_ms == row.unix_ms && head.series == row.series) {
      Unpack(packed, repeat);
      CombineRepeat(repeat, row, repeats);
      return;
    }
    if (holding) visit(row);
    Unpack(packed, row);
    holding = true;
  });
  if (holding) visit(row);
  return repeats;
}

}  // namespace headroom
