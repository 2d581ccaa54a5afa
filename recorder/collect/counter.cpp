#include "recorder/collect/counter.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace headroom {
namespace {

constexpr int kTicksToRememberADevice = 100;

void AddTo(Count& sum, Count gain) {
  if (sum && (!gain || __builtin_add_overflow(*sum, *gain, &*sum))) sum.reset();
}

}  // namespace

Count Counter::Gain(Count reading) {
  const Count last = std::exchange(last_, reading);
  if (!reading) return std::nullopt;
  const int64_t highest = std::exchange(highest_, std::max(highest_, *reading));
  if (!last || *reading < *last) return std::nullopt;
  const bool back_from_a_dip = *last < highest && *reading >= highest;
  return back_from_a_dip ? std::nullopt : Count(*reading - *last);
}

TrafficGain TrafficCounter::Gain(const Traffic& reading) {
  const bool born = std::exchange(born_, false);
  const bool had_reading = std::exchange(had_reading_, reading.has_value());
  for (auto& [name, device] : devices_) ++device.ticks_absent;
  TrafficGain sum;
  if (reading) {
    if (born || had_reading) sum = {0, 0};
    for (const DeviceBytes& bytes : *reading) {
      const auto [entry, is_new] = devices_.try_emplace(bytes.device);
      Device& device = entry->second;
      const bool from_zero = born || (had_reading && arrival_ == Arrival::kFromZero);
      if (is_new && from_zero) {
        device.in.StartFromZero();
        device.out.StartFromZero();
      }
      device.ticks_absent = 0;
      const TrafficGain gain{device.in.Gain(bytes.in_bytes), device.out.Gain(bytes.out_bytes)};
      if (is_new && !from_zero) continue;
      AddTo(sum.in_bytes, gain.in_bytes);
      AddTo(sum.out_bytes, gain.out_bytes);
    }
  }
  for (auto& [name, device] : devices_) {
    if (device.ticks_absent == 0) continue;
    device.in.Gain(std::nullopt);
    device.out.Gain(std::nullopt);
  }
  std::erase_if(devices_, [](const auto& entry) {
    return entry.second.ticks_absent > kTicksToRememberADevice;
  });
  return sum;
}

TrafficGain TrafficCounter::GainOfOne(const DeviceBytes& bytes) {
  Device& device = devices_[bytes.device];
  return {device.in.Gain(bytes.in_bytes), device.out.Gain(bytes.out_bytes)};
}

Count StallCounter::Gain(Count reading_us, int64_t at_most_us) {
  const Count gain_us = counter_.Gain(reading_us);
  if (!gain_us) return std::nullopt;
  owed_us_ += *gain_us;
  const int64_t paid_us = std::min(owed_us_, at_most_us);
  owed_us_ -= paid_us;
  return paid_us;
}

void LateBytes::Owe(int64_t bytes, int64_t gained_over_ms) {
  const double bytes_per_ms =
      static_cast<double>(bytes) / static_cast<double>(std::max<int64_t>(1, gained_over_ms));
  // What is still owed keeps its pace.
  bytes_per_ms_ = owed_bytes_ > 0 ? std::max(bytes_per_ms_, bytes_per_ms) : bytes_per_ms;
  owed_bytes_ += bytes;
}

Count LateBytes::Pace(Count gain_bytes, int64_t gained_over_ms, int64_t interval_ms) {
  if (!gain_bytes) return std::nullopt;
  int64_t fresh_bytes = *gain_bytes;
  if (gained_over_ms > interval_ms) Owe(std::exchange(fresh_bytes, 0), gained_over_ms);
  const auto paced_bytes =
      static_cast<int64_t>(std::ceil(bytes_per_ms_ * static_cast<double>(interval_ms)));
  const int64_t paid_bytes =
      std::min(owed_bytes_, std::max(paced_bytes - fresh_bytes, fresh_bytes / 10));
  owed_bytes_ -= paid_bytes;
  return fresh_bytes + paid_bytes;
}

int64_t IntervalMeter::ElapsedMs(int64_t monotonic_us, int64_t nominal_ms) {
  const int64_t elapsed_us = monotonic_us - accounted_us_;
  // Within 0.1% of the nominal interval, which for N milliseconds is N microseconds.
  const bool nominal = std::abs(elapsed_us - (nominal_ms * 1000)) <= nominal_ms;
  const int64_t elapsed_ms = nominal ? nominal_ms : std::max<int64_t>(1, (elapsed_us + 500) / 1000);
  accounted_us_ += elapsed_ms * 1000;
  return elapsed_ms;
}

}  // namespace headroom
