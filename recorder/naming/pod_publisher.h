#pragma once

#include <functional>
#include <memory>

#include "recorder/naming/pod.h"

namespace headroom {

struct Snapshots;

// Passes news of pods on, from a file or from the API server: the pods to the look-ups, and each
// run that has ended to the collector. For one thread.
class PodPublisher {
 public:
  PodPublisher(std::shared_ptr<Snapshots> snapshots, std::function<void()> wake)
      : snapshots_(std::move(snapshots)), wake_(std::move(wake)) {}

  void Replace(PodList pods);
  void Update(Pod pod);
  // Takes the pod as it last was.
  void Remove(Pod pod);

 private:
  // Also gives `pod` the runs that its status has lost sight of.
  void PostEndings(const PodList& earlier, Pod& pod) const;
  void Publish(PodList pods) const;

  std::shared_ptr<Snapshots> snapshots_;
  std::function<void()> wake_;
};

}  // namespace headroom
