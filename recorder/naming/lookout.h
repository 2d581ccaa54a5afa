#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "recorder/naming/dossier.h"
#include "recorder/naming/host_files.h"

namespace headroom {

// Decides when each container is looked up, and does it. Post and TakeUpdates are for any thread,
// and the rest for one.
class Lookout {
 public:
  explicit Lookout(Directory host_root) : files_(std::move(host_root)) {}

  // Whether there can be more to a container than its path says.
  static bool HasWorkFor(const Sighting& sighting);

  void Post(Sighting sighting);
  std::map<std::string, Description> TakeUpdates();

  // Looks up all that was posted and some of what is due. Returns the time until more is due.
  int64_t Step(int64_t now_ms, const std::stop_token& stop = {});
  [[nodiscard]] size_t watched() const { return watched_.size(); }

 private:
  struct Watched {
    Dossier dossier;
    Description told;
    int64_t pause_ms = 0;
    std::optional<int64_t> due_ms;
    std::optional<int64_t> forget_ms;
  };

  void Admit(Sighting sighting, int64_t now_ms);
  void Look(Watched& watched, int64_t now_ms);
  NextLook AskRuntime(Dossier& dossier);
  void Tell(Watched& watched);
  void Schedule(Watched& watched, std::optional<int64_t> due_ms);

  HostFiles files_;
  std::map<std::string, Watched> watched_;
  std::set<std::pair<int64_t, std::string>> agenda_;

  std::mutex mutex_;  // For these two, which are by container_id.
  std::map<std::string, Sighting> posted_;
  std::map<std::string, Description> updates_;
};

}  // namespace headroom
