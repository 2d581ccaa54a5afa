#include "recorder/naming/classify.h"

#include "recorder/naming/docker.h"
#include "recorder/naming/kubernetes.h"
#include "recorder/naming/lxc.h"
#include "recorder/naming/nomad.h"
#include "recorder/naming/podman.h"
#include "recorder/naming/slurm.h"
#include "recorder/naming/systemd.h"
#include "recorder/naming/yarn.h"

namespace headroom {

std::optional<Classification> Classify(std::string_view path) {
  for (const auto classify : {ClassifyKubernetes, ClassifyPodman, ClassifyDocker, ClassifyYarn,
                              ClassifySlurm, ClassifyNomad, ClassifyLxc, ClassifySystemd}) {
    if (std::optional<Classification> classification = classify(path)) return classification;
  }
  return std::nullopt;
}

}  // namespace headroom
