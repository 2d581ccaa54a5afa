#pragma once

#include <map>
#include <string>
#include <utility>

#include "recorder/sources/parse.h"
#include "recorder/sources/traffic.h"

namespace headroom {

// Turns a kernel counter into its gain per tick. When the counter falls, vanishes or comes back
// from a dip, that tick's gain is unknown: never negative, and never a spike.
class Counter {
 public:
  // For a counter that was born since the last tick, so that its first reading is all gain.
  // It does nothing to one that has counted already.
  void StartFromZero() {
    if (highest_ == 0) last_ = 0;
  }
  Count Gain(Count reading);
  // For rare events, which are better counted a tick late than lost with an unreadable file.
  Count GainSinceKnown(Count reading) { return reading ? Gain(reading) : std::nullopt; }

 private:
  Count last_;
  int64_t highest_ = 0;
};

struct TrafficGain {
  Count in_bytes;
  Count out_bytes;
};

// The same device by device, so that one that comes or goes does not move the sum.
class TrafficCounter {
 public:
  enum class Arrival : uint8_t {
    kFromZero,     // A cgroup lists a disk from its first use of it.
    kWithHistory,  // A disk or link that appears on a machine may have been counting before.
  };
  explicit TrafficCounter(Arrival arrival) : arrival_(arrival) {}

  void StartFromZero() { born_ = true; }
  TrafficGain Gain(const Traffic& reading);
  // For a device of the last reading, while the others are known to stand still.
  TrafficGain GainOfOne(const DeviceBytes& bytes);

 private:
  struct Device {
    Counter in;
    Counter out;
    int ticks_absent = 0;
  };

  Arrival arrival_;
  bool born_ = false;
  bool had_reading_ = false;
  std::map<std::string, Device> devices_;
};

// A stall counter that may be read late. No sample gets more than its own length; the excess is
// carried on.
class StallCounter {
 public:
  void StartFromZero() { counter_.StartFromZero(); }
  Count Gain(Count reading_us, int64_t at_most_us);

 private:
  Counter counter_;
  int64_t owed_us_ = 0;
};

// Pays out bytes that were found late, at the mean rate at which they must have come. While newer
// traffic is faster than that, it adds a tenth to it.
class LateBytes {
 public:
  void Owe(int64_t bytes, int64_t gained_over_ms);
  // The bytes for a sample of `interval_ms`.
  Count Pace(Count gain_bytes, int64_t gained_over_ms, int64_t interval_ms);

 private:
  int64_t owed_bytes_ = 0;
  double bytes_per_ms_ = 0;
};

// The length of each sample of one series, from the monotonic clock. A length within 0.1% of the
// nominal one is taken as that, and the difference is carried on: no time is lost, and the equal
// lengths let rollups store extremes as small integers.
class IntervalMeter {
 public:
  // As if the previous reading had been at this time.
  void StartAt(int64_t monotonic_us) { accounted_us_ = monotonic_us; }
  int64_t ElapsedMs(int64_t monotonic_us, int64_t nominal_ms);

 private:
  int64_t accounted_us_ = 0;
};

}  // namespace headroom
