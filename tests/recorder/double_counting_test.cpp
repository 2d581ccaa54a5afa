#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class DoubleCounting : public testing::Test, public FakeRecorder {
 protected:
  // Lines of device number, name, and sectors written; twice as many are read.
  void SetDisks(std::initializer_list<std::pair<std::string, int64_t>> disks,
                int64_t factor) const {
    std::string text;
    for (const auto& [device, sectors] : disks) {
      text += fmt::format("{} 1 0 {} 0 1 0 {} 0 0 0 0\n", device, 2 * sectors * factor,
                          sectors * factor);
    }
    host.Write("proc/diskstats", text);
  }
  void AddMember(const std::string& cgroup, int pid, const std::string& network) const {
    host.AddV2Cgroup(cgroup, {{"cgroup.procs", fmt::format("{}\n", pid)}});
    host.AddProcess(pid, "0::/" + cgroup + "\n", network);
  }
};

TEST_F(DoubleCounting, StackedDisksCountAtTheLowestLayer) {
  host.AddV2Cgroup("lab/a");
  host.Write("sys/dev/block/253:1/slaves/md0", {{"dev", "9:0\n"}});
  host.Write("sys/block/md0/slaves", {{"nvme0n1p1/dev", "259:2\n"}, {"nvme1n1/dev", "259:1\n"}});
  for (const int64_t factor : {0, 1}) {
    SetDisks({{"253 1 dm-1", 10},
              {"9 0 md0", 10},
              {"259 0 nvme0n1", 5},
              {"259 2 nvme0n1p1", 5},
              {"259 1 nvme1n1", 5},
              {"7 0 loop0", 99},
              {"252 0 zram0", 99}},
             factor);
    if (factor == 1) {
      host.Cgroup("lab/a", {{"io.stat",
                             "253:1 rbytes=0 wbytes=1000\n9:0 rbytes=0 wbytes=1000\n"
                             "259:0 rbytes=0 wbytes=500\n259:1 rbytes=0 wbytes=500\n"}});
    }
    Tick();
  }
  EXPECT_EQ(Sql("select sum(disk_write_bytes) from samples"), "1000");
  EXPECT_EQ(Sql("select max(disk_read_bytes_per_s), max(disk_write_bytes_per_s) from node_samples"),
            "10240.0|5120.0");
}

TEST_F(DoubleCounting, WithoutSysfsDisksAreToldByName) {
  host.AddV2Cgroup("lab/a");
  for (const int64_t factor : {0, 1}) {
    SetDisks({{"8 0 sda", 1},
              {"8 1 sda1", 1},
              {"253 0 dm-0", 1},
              {"179 0 mmcblk0", 2},
              {"179 1 mmcblk0p1", 2},
              {"259 0 nvme0n1", 4},
              {"259 1 nvme0n11", 8},
              {"259 3 nvme1n1", 16},
              {"259 4 nvme1c1n1", 16}},
             factor);
    Tick();
  }
  EXPECT_EQ(Sql("select sum(disk_write_bytes) / 512 from node_samples"), "31");
}

TEST_F(DoubleCounting, BondAndBridgeCountOnceWithOrWithoutSysfs) {
  host.AddV2Cgroup("lab/a");
  for (const bool sysfs : {false, true}) {
    if (sysfs) host.Write("sys/class/net", {{"enp3s0/device", ""}, {"ens1f0/device", ""}});
    Restart();
    for (const int64_t n : {0, 1}) {
      host.Write("proc/1/net/dev", NetDev({{"lo", 7 * n, 7 * n},
                                           {"enp3s0", 600 * n, n},
                                           {"ens1f0", 400 * n, n},
                                           {"bond0", 1000 * n, 2 * n},
                                           {"bond0.5", 1000 * n, 2 * n},
                                           {"br0", 1000 * n, 2 * n},
                                           {"veth1a2b", 50 * n, n}}));
      Tick();
    }
  }
  EXPECT_EQ(Sql("select net_rx_bytes, net_tx_bytes from node_samples where net_rx_bytes > 0"),
            "1000|2\n1000|2");
}

TEST_F(DoubleCounting, LinkThatAppearsOrGoesIsNoSpike) {
  host.AddV2Cgroup("lab/a");
  for (const std::string& text :
       {NetDev({{"eth0", 100, 0}}), NetDev({{"eth0", 200, 0}, {"eth1", 9000000, 0}}),
        NetDev({{"eth1", 9000050, 0}}), NetDev({{"eth0", 900, 0}, {"eth1", 9000060, 0}})}) {
    host.Write("proc/1/net/dev", text);
    Tick();
  }
  EXPECT_EQ(Sql("select group_concat(quote(net_rx_bytes)) from node_samples"), "NULL,100,50,NULL");
}

TEST_F(DoubleCounting, NetworkCountsOncePerNamespaceAndNeverTheHosts) {
  AddMember("lab/host-a", 11, "net:[1]");
  AddMember("lab/host-b", 12, "net:[1]");
  AddMember("lab/pod-a", 21, "net:[2]");
  AddMember("lab/pod-b", 22, "net:[2]");
  const auto tick_at = [&](int64_t bytes) {
    for (const int pid : {1, 11, 12, 21, 22})
      host.Write(fmt::format("proc/{}/net/dev", pid), NetDev({{"eth0", bytes, 0}}));
    Tick();
  };
  tick_at(5000);
  tick_at(6000);
  EXPECT_EQ(Sql("select substr(name, 1, 3), count(net_rx_bytes), sum(net_rx_bytes) from samples "
                "group by 1"),
            "hos|0|\npod|1|1000");
  // A newcomer to the pod takes over its counters, not its history.
  host.RemoveCgroup("lab/pod-a");
  host.RemoveCgroup("lab/pod-b");
  AddMember("lab/pod-c", 22, "net:[2]");
  tick_at(6500);
  EXPECT_EQ(Sql("select net_rx_bytes from samples where name = 'pod-c'"), "500");
}

TEST_F(DoubleCounting, ContainerTakesInItsChildren) {
  options.cgroups = {"lab/**"};
  host.AddV2Cgroup("lab/outer", {{"memory.current", "105906176\n"}});
  host.AddV2Cgroup("lab/outer/container");
  host.AddV2Cgroup("lab/outer/system.slice/guest.service");
  Tick();
  EXPECT_EQ(Sql("select name, memory_bytes from samples"), "outer|105906176.0");
}

TEST_F(DoubleCounting, ContainerWinsOverTheUnitThatHoldsIt) {
  const std::string container = "system.slice/runner.service/docker/" + std::string(64, 'a');
  host.AddV2Cgroup("system.slice/runner.service");
  Tick();
  host.AddV2Cgroup(container);
  Tick();
  host.RemoveCgroup(container);
  host.Cgroup("system.slice/runner.service", {{"cpu.stat", "usage_usec 900000\n"}});
  Tick();
  EXPECT_EQ(Sql("select substr(name, 1, 6), quote(cpu_cores) from samples"),
            "runner|NULL\naaaaaa|0.0\nrunner|NULL");
  EXPECT_EQ(Sql("select runtime, state from containers"), "systemd|running\ndocker|exited");
}

}  // namespace
}  // namespace headroom
