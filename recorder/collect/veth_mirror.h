#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/counter.h"
#include "recorder/sources/veth_table.h"

namespace headroom {

// Stands in for the net/dev of a namespace in which only one link has ever carried a byte, if that
// is a veth to the host: what the host's end has sent, the container's end has received.
class VethMirror {
 public:
  // Null unless that is so. `interfaces` is the process's net/dev, read in this tick.
  static std::unique_ptr<VethMirror> Find(const VethTable& veths, int64_t pid,
                                          const Traffic& interfaces);

  // Reads the host's end, and returns whether it can still be relied on.
  bool Read(VethTable& veths);
  // Returns whether a net/dev that was read in this tick still has no other link that counts.
  bool Check(const Traffic& interfaces);

  // After a Read that held: the container's end, as of the start of this tick.
  const DeviceBytes& Take();
  // What the last Read found beyond the last Take, even if it did not hold.
  [[nodiscard]] const TrafficGain& gain() const { return gain_; }

 private:
  DeviceBytes link_;  // As last taken.
  TrafficGain gain_;
  std::string host_end_;
  int32_t nsid_ = 0;
  // The latest figures of net/dev itself, which the host's end must have reached a tick later.
  Count checked_in_bytes_;
  Count checked_out_bytes_;
};

}  // namespace headroom
