#pragma once

#include "recorder/collect/counter.h"
#include "recorder/collect/tick.h"
#include "recorder/naming/description.h"
#include "recorder/sources/node_reader.h"

namespace headroom {

// The machine from tick to tick. The sums over its containers are the writer's to add.
class NodeSeries {
 public:
  Sample Take(const Tick& tick, const NodeReading& reading);

 private:
  bool started_ = false;
  IntervalMeter interval_;
  Counter busy_, system_, steal_, oom_kills_;
  StallCounter cpu_stall_, memory_stall_, io_stall_;
  TrafficCounter disks_{TrafficCounter::Arrival::kWithHistory};
  TrafficCounter network_{TrafficCounter::Arrival::kWithHistory};
};

// `given` beats `scheduled`, and without either the whole machine may be handed out. What could not
// be read stays as in `before`.
Capacity CapacityOf(const NodeReading& reading, const NodeGrant& given, const NodeGrant& scheduled,
                    const Capacity& before);

}  // namespace headroom
