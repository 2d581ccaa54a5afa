#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "queries/containers.h"
#include "queries/coverage.h"

namespace headroom {

// What one file adds to a plan's answer. A run or a node may be in several files: in copies, or in
// files that follow, overlap or fill one another. No two portions have the same time of it, so what
// they give can be added up.
class Portion {
 public:
  // Of a member that another file has too, or knows to have ended.
  struct Shared {
    Spans repeated;  // What others answer for.
    Spans fresh;
    Window turn;  // From where the file before it leaves off, to its own last sample.
    std::shared_ptr<const Container> container;
  };

  Portion(Recording& recording, Subject subject, Plan plan, Members members,
          std::map<int64_t, Shared> shared);

  [[nodiscard]] Recording& recording() const { return *recording_; }
  [[nodiscard]] Subject subject() const { return subject_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Members& members() const { return members_; }

  // With the start and the end that all files together know of.
  [[nodiscard]] Container ContainerAt(int64_t row) const;
  // The part of `life` that this file's samples can lie in.
  [[nodiscard]] Window TurnWithin(int64_t row, const Window& life) const;
  [[nodiscard]] bool Shares(int64_t row) const { return shared_.contains(row); }
  // Whether another file answers for some of the member's samples.
  [[nodiscard]] bool Repeats(int64_t row) const;
  // Two recorders at once each log what happens, at their own ticks.
  [[nodiscard]] bool RepeatsEvent(int64_t row, int64_t unix_ms) const;

  // Where a bucket is repeated in part, the rest comes from what is left of the finer tiers.
  void Scan(const ScanVisitor& visitor) const;
  // The same, of only the members that repeat.
  void ScanRepeating(const ScanVisitor& visitor) const;

 private:
  Recording* recording_;
  Subject subject_;
  Plan plan_;
  Members members_;
  std::map<int64_t, Shared> shared_;
};

// One for each of the fleet's recordings. `selected` is Select's result, or empty for all members.
std::vector<Portion> Apportion(Fleet& fleet, Subject subject, const Plan& plan,
                               std::span<const Members> selected = {});

}  // namespace headroom
