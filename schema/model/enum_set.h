#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace headroom {

// A set of an enum's first `kCount` values. Unlike std::bitset it can list its members without
// testing every bit, which the import and the rollups do for each sample.
template <typename Enum, size_t kCount>
class EnumSet {
 public:
  class Iterator {
   public:
    explicit Iterator(const EnumSet& set) : set_(&set), left_(set.words_[0]) { SkipEmptyWords(); }

    Enum operator*() const { return static_cast<Enum>((word_ * 64) + std::countr_zero(left_)); }
    void operator++() {
      left_ &= left_ - 1;
      SkipEmptyWords();
    }
    bool operator==(std::nullptr_t /*end*/) const { return left_ == 0; }

   private:
    void SkipEmptyWords() {
      while (left_ == 0 && word_ + 1 < set_->words_.size()) left_ = set_->words_[++word_];
    }

    const EnumSet* set_;
    size_t word_ = 0;
    uint64_t left_;
  };

  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) Set(member);
  }

  [[nodiscard]] constexpr bool Has(Enum member) const {
    const auto index = static_cast<size_t>(member);
    return ((words_[index / 64] >> (index % 64)) & 1U) != 0;
  }
  constexpr void Set(Enum member, bool is_in = true) {
    const auto index = static_cast<size_t>(member);
    uint64_t& word = words_[index / 64];
    word = (word & ~(uint64_t{1} << (index % 64))) | (uint64_t{is_in} << (index % 64));
  }
  [[nodiscard]] size_t size() const {
    size_t count = 0;
    for (const uint64_t word : words_) count += std::popcount(word);
    return count;
  }
  [[nodiscard]] Iterator begin() const { return Iterator(*this); }
  [[nodiscard]] std::nullptr_t end() const { return nullptr; }
  bool operator==(const EnumSet&) const = default;

 private:
  std::array<uint64_t, (kCount + 63) / 64> words_{};
};

}  // namespace headroom
