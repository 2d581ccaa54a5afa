#pragma once

#include <optional>
#include <string>

#include "queries/status.h"
#include "schema/model/batch.h"

namespace headroom {

// What `run` and `watch` say at the end. It adds up their batches, and so needs no database.
class RunSummary {
 public:
  // Each batch has the one container.
  void Add(const Batch& batch);

  // For people. `database` is where all of it was stored, or empty.
  [[nodiscard]] std::string Text(const std::string& database) const;
  // A row of `status`, over the whole run.
  [[nodiscard]] std::string JsonText() const;

 private:
  struct Excess {
    double periods = 0;
    double duration_s = 0;
  };

  void CountExcess(const Event& event);
  static std::string LimitNote(std::optional<double> limit, Unit unit, const Excess& excess);

  ContainerStatus status_{.state = RunState::kRunning, .usage = {.has_exact = false}};
  Window window_;
  ProcessList largest_;
  Excess memory_excess_;
  Excess vmem_excess_;
};

}  // namespace headroom
