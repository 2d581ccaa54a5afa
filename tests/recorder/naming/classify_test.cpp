#include "recorder/naming/classify.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "schema/model/text.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

// "runtime|name|workload", for a path in which ID stands for a container's id.
std::string VerdictOn(const std::string& path) {
  const std::optional<Classification> found = Classify(ReplaceAll(path, "ID", HexId('a')));
  if (!found) return "none";
  if (found->claim == Classification::Claim::kOverhead) return "overhead";
  const Description& description = found->description;
  return fmt::format("{}|{}|{}", description.runtime, description.name, description.workload);
}

TEST(Classifying, KubernetesUnderEveryDriverAndClass) {
  for (const auto& [path, qos] : Files{
           {"kubepods/pod12-ab/ID", "Guaranteed"},
           {"kubepods/burstable/pod12-ab/ID", "Burstable"},
           {"kubelet/kubepods/besteffort/pod12ab/crio-ID", "BestEffort"},
           {"kubepods.slice/kubepods-pod12_ab.slice/cri-containerd-ID.scope", "Guaranteed"},
           {"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_ab.slice/"
            "docker-ID.scope",
            "Burstable"},
           {"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod12_ab.slice/crio-ID.scope",
            "Guaranteed"},
           {"system.slice/containerd.service/kubepods-besteffort-pod12_ab.slice:cri-containerd:ID",
            "BestEffort"}}) {
    EXPECT_EQ(VerdictOn(path), "kubernetes|aaaaaaaaaaaa|") << path;
    EXPECT_EQ(Classify(ReplaceAll(path, "ID", HexId('a')))
                  .value_or(Classification{})
                  .description.labels["qos"],
              qos);
  }
}

TEST(Classifying, WhatOnlyHoldsContainersIsNone) {
  for (const char* path : {"",
                           "docker",
                           "docker/abc",
                           "kubepods",
                           "kubepods/burstable",
                           "kubepods/pod12-ab",
                           "kubepods.slice/kubepods-pod12_ab.slice",
                           "kubepods:",
                           "machine.slice",
                           "lxc",
                           "init.scope",
                           "machine.slice/machine-libpod_pod_ID.slice",
                           "system.slice/slurmstepd.scope",
                           "system.slice/slurmstepd.scope/system",
                           "slurm/uid_5",
                           "lab/job_1",
                           "hadoop-yarn",
                           "user.slice/user-1000.slice/user@1000.service",
                           "nomad.slice/share.slice",
                           "user.slice/user-1000.slice/session-2.scope"}) {
    EXPECT_EQ(VerdictOn(path), "none") << path;
  }
}

TEST(Classifying, MonitorsAreOverhead) {
  for (const char* path :
       {"kubepods.slice/kubepods-pod12_ab.slice/crio-conmon-ID.scope", "libpod_parent/conmon",
        "machine.slice/libpod-conmon-ID.scope", "lxc.monitor.web", "lxc.pivot"}) {
    EXPECT_EQ(VerdictOn(path), "overhead") << path;
  }
}

TEST(Classifying, NamesThatThePathHolds) {
  const std::string manager = "user.slice/user-1000.slice/user@1000.service/app.slice/";
  const std::string allocation = "0a1b2c3d-0000-1111-2222-333344445555";
  for (const auto& [path, verdict] :
       Files{{"libpod_parent/libpod-ID", "podman|aaaaaaaaaaaa|"},
             {"system.slice/db.service/libpod-payload-ID", "podman|aaaaaaaaaaaa|db.service"},
             {"lxc.payload.shop_web", "lxc|shop_web|"},
             {"lxc/101", "lxc|101|"},
             {"system.slice/app-server.service", "systemd|app-server.service|"},
             {R"(system.slice/fsck@by\x2duuid.service)",
              "systemd|fsck@by-uuid.service|fsck@.service"},
             {R"(a\x0a\xzz\x2.service)", R"(systemd|a\x0a\xzz\x2.service|)"},
             {R"(machine.slice/machine-my\x2dbox.scope)", "machine|my-box|"},
             {R"(machine.slice/machine-qemu\x2d3\x2dwin\x2d11.scope)", "machine|win-11|"},
             {"machine.slice/systemd-nspawn@box.service", "machine|box|"},
             {manager + R"(app-gnome-google\x2dchrome-42.scope)",
              "systemd|app-gnome-google-chrome-42.scope|google-chrome"},
             {manager + "app-org.kde.kate@1f.service",
              "systemd|app-org.kde.kate@1f.service|org.kde.kate"},
             {"nomad.slice/share.slice/" + allocation + ".web.scope",
              "nomad|web-" + allocation + "|"},
             {"nomad/" + allocation + ".web", "nomad|web-" + allocation + "|"},
             {"slurm/uid_5/job_11", "slurm|job_11|"},
             {"slurm_node7/uid_5/job_11", "slurm|job_11|"},
             {"system.slice/node7_slurmstepd.scope/job_11", "slurm|job_11|"},
             {"system.slice/slurmstepd.scope/sEKNKTV3WPV500", "slurm|sEKNKTV3WPV500|"}}) {
    EXPECT_EQ(VerdictOn(path), verdict) << path;
  }
}

}  // namespace
}  // namespace headroom
