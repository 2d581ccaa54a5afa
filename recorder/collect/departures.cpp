#include "recorder/collect/departures.h"

#include "recorder/collect/oom_witness.h"
#include "recorder/naming/namer.h"

namespace headroom {

void Departures::Add(Profile profile, const Ending& ending, bool oom_reported, Batch& batch) {
  batch.containers.push_back({profile.identity(), profile.limits(), std::nullopt, ending});
  const std::string container_id = profile.identity()->container_id;
  Departure departure{std::move(profile), ending, oom_reported, batch.time.monotonic_ms};
  departure.ending.unsampled_oom_kills = 0;
  departures_.insert_or_assign(container_id, std::move(departure));
}

void Departures::Describe(const std::string& container_id, const Description& description,
                          Batch& batch) {
  const auto found = departures_.find(container_id);
  if (found == departures_.end()) return;
  Departure& departure = found->second;
  departure.profile.Describe(description);
  if (description.exit_code) departure.ending.exit_code = description.exit_code;
  // A container that lost a worker and then finished well was not ended by the kill.
  departure.ending.oom_killed =
      (departure.ending.oom_killed || description.oom_killed) && departure.ending.exit_code != 0;
  Ending ending = departure.ending;
  if (description.oom_killed && !std::exchange(departure.oom_reported, true)) {
    const Limits& limits = departure.profile.kernel_limits();
    ending.unsampled_oom_kills = 1;
    batch.events.push_back(
        OomEvent(container_id, 1, limits.memory_bytes.own ? "own" : "", false, "runtime", limits));
  }
  batch.containers.push_back(
      {departure.profile.identity(), departure.profile.limits(), std::nullopt, ending});
}

bool Departures::OfferExitCode(const std::string& container_id, int64_t exit_code, Batch& batch) {
  const auto found = departures_.find(container_id);
  if (found == departures_.end()) return false;
  auto& [profile, ending, oom_reported, noticed_monotonic_ms] = found->second;
  if (ending.exit_code) return true;
  ending.exit_code = exit_code;
  ending.oom_killed = ending.oom_killed && exit_code != 0;
  batch.containers.push_back({profile.identity(), profile.limits(), std::nullopt, ending});
  return true;
}

void Departures::ForgetOld(const Batch& batch) {
  std::erase_if(departures_, [&](const auto& entry) {
    return batch.time.monotonic_ms - entry.second.noticed_monotonic_ms > kLastWordMs;
  });
}

}  // namespace headroom
