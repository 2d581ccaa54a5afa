#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "recorder/store/store.h"
#include "tests/support/manual_clock.h"

namespace headroom {

// Writes made-up ticks through the real store, and remembers what it wrote.
class HistoryBuilder {
 public:
  struct Run {
    Identity identity;
    Limits limits;
    // Rates in their public unit; the builder turns them into amounts.
    std::map<Metric, double> values;
    std::optional<Ending> ending;         // Set it, and the next tick reports the end.
    std::vector<ProcessGroup> processes;  // Listed with each sample, unless there are none.
  };
  struct Written {
    std::string container_id;
    int64_t unix_ms = 0;
    int64_t interval_ms = 0;
    std::map<Metric, double> values;
    Limits limits;
  };

  // A node with 8 CPUs and 32 GiB.
  explicit HistoryBuilder(const std::string& file, std::string node_name = "node1");

  // A container that uses half a core and 100 MiB from the next tick on.
  Run& Start(const std::string& name, const Labels& labels = {});
  Run& operator[](const std::string& name) { return running_.at(name); }
  void Stop(const std::string& name) { running_.erase(name); }

  // Advances the clock, writes one tick and does all the upkeep that is due.
  void Tick(int64_t interval_ms = 5 * kSecondMs);
  void TickFor(int64_t duration_ms, int64_t interval_ms = 5 * kSecondMs);
  // One tick in which the kernel kills a process of this run, at its own limit.
  void TickWithOomKill(const std::string& name, bool is_fatal);
  // The next tick's batch, for a test to write by itself.
  Batch NextBatch(int64_t interval_ms = 5 * kSecondMs);

  Store& store() { return *store_; }
  void Close() { store_.reset(); }
  [[nodiscard]] const std::vector<Written>& written() const { return written_; }

  ManualClock clock;
  std::string node;
  Capacity capacity;
  double node_memory_bytes = 8 * kGiB;
  std::vector<Reservation> reservations;

 private:
  std::unique_ptr<Store> store_;
  std::map<std::string, Run> running_;
  std::vector<Written> written_;
  int runs_ = 0;
};

}  // namespace headroom
