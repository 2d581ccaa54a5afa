#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "recorder/collect/cgroup_series.h"

namespace headroom {

// What is known of a container that has just vanished.
struct Vanished {
  std::shared_ptr<const Identity> identity;
  std::shared_ptr<const Limits> limits;
  std::string memory_folder;  // In the v2 tree; empty on v1.
  double fullness = 0;        // Its last peak over its memory limit; 0 without one.
  int64_t inferred_kills = 0;
};

// Turns the kernel's kill counters into oom_kill events that say whose limit it was. A cgroup's
// own counter goes with it, often before the next tick; a kill is then inferred from the counters
// that survive, its ancestors' on v2 and the host's.
class OomWitness {
 public:
  OomWitness(const CgroupMounts& mounts, DescriptorBudget& budget)
      : mounts_(mounts), budget_(budget) {}

  // Call at each tick, in this order. The first reads the ancestors' counters.
  void StartTick(Count host_kills);
  void Observe(const CgroupSeries& series, const Sample& sample, std::vector<Event>& events);
  void FinishTick(std::vector<Vanished>& vanished, std::vector<Event>& events);

  // Keep the ancestors' counters read while the container lives.
  void Follow(const CgroupSeries& series);
  Vanished Release(const CgroupSeries& series);

 private:
  // Kills that a counter has seen and that no container has owned up to. They wait a tick, since
  // counters are not read at the same instant.
  struct Balance {
    int64_t earlier = 0;
    int64_t recent = 0;
    [[nodiscard]] int64_t total() const { return earlier + recent; }
    void Explain(int64_t kills);
    // Returns those that stay unexplained for good.
    int64_t Age();
  };
  struct Ancestor {
    int64_t containers = 0;
    KeptFile events;
    KeptFile local_events;
    Counter kill_counter;
    Counter oom_counter;
    bool readable = false;
    int64_t ticks_since_its_limit_hit = INT32_MAX;
    Balance unexplained;
  };

  [[nodiscard]] std::string V2MemoryFolder(const CgroupSeries& series) const;
  std::vector<Ancestor*> AncestorsOf(std::string_view folder);
  bool AncestorHitItsLimit(std::string_view folder);
  [[nodiscard]] std::string GuessLimitOnV1(const CgroupSeries& series) const;
  void Infer(Vanished& suspect, size_t suspects, std::vector<Event>& events);
  void ReadAncestor(const std::string& folder, Ancestor& ancestor);

  const CgroupMounts& mounts_;
  DescriptorBudget& budget_;
  std::map<std::string, Ancestor, std::less<>> ancestors_;
  std::map<int64_t, std::string> followed_;  // Memory folders by serial.
  Balance host_;
};

// `limit` is own, parent, host, or empty when unknown. `evidence` names the counter or runtime.
Event OomEvent(const std::string& container_id, int64_t kills, const std::string& limit,
               bool inferred, const std::string& evidence, const Limits& limits);

}  // namespace headroom
