#include "recorder/naming/pod_publisher.h"

#include "recorder/naming/kubernetes.h"
#include "recorder/naming/snapshots.h"

namespace headroom {

void PodPublisher::Replace(PodList pods) {
  const std::shared_ptr<const PodList> earlier = snapshots_->pods.Get();
  for (auto& [uid, pod] : pods) PostEndings(*earlier, pod);
  Publish(std::move(pods));
}

void PodPublisher::Update(Pod pod) {
  const std::shared_ptr<const PodList> earlier = snapshots_->pods.Get();
  PostEndings(*earlier, pod);
  const auto known = earlier->find(pod.uid);
  if (known != earlier->end() && known->second == pod) return;
  PodList pods = *earlier;
  pods[pod.uid] = pod;
  Publish(std::move(pods));
}

void PodPublisher::Remove(Pod pod) {
  PodList pods = *snapshots_->pods.Get();
  pod.is_over = true;
  PostEndings(pods, pod);
  pods.erase(pod.uid);
  Publish(std::move(pods));
}

void PodPublisher::PostEndings(const PodList& earlier, Pod& pod) const {
  // A file may list the whole cluster.
  if (!IsSameNode(pod.node, *snapshots_->node_name.Get()) &&
      !snapshots_->kubelet.Get()->contains(pod.uid)) {
    return;
  }
  static const Pod kUnheardOf;
  const auto known = earlier.find(pod.uid);
  const Pod& before = known == earlier.end() ? kUnheardOf : known->second;
  // The kubelet removes the containers of a pod that it evicts, at times before it reports them.
  if (pod.fate.reason != EndReason::kUnknown) {
    for (const auto& [id, run] : before.runs) {
      if (!run.is_over) pod.runs.try_emplace(id, run);
    }
  }
  const bool has_same_fate = before.fate == pod.fate && before.is_over == pod.is_over;
  for (const auto& [id, run] : pod.runs) {
    if (!run.is_over && !(pod.is_over && pod.fate.Ended(run))) continue;
    const auto told = before.runs.find(id);
    if (has_same_fate && told != before.runs.end() && told->second == run) continue;
    snapshots_->finished_runs.Post({DescribeListedRun(pod, id), run.started_ms, true});
  }
}

void PodPublisher::Publish(PodList pods) const {
  snapshots_->pods.Set(std::move(pods));
  wake_();
}

}  // namespace headroom
