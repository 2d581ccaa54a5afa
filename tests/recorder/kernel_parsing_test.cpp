#include <gtest/gtest.h>

#include "recorder/sources/cgroup_mounts.h"
#include "recorder/sources/node_reader.h"
#include "recorder/sources/process_files.h"
#include "recorder/sources/process_stat.h"
#include "tests/support/fake_host.h"

namespace headroom {
namespace {

TEST(KernelParsing, ProcessNameMayHoldAnything) {
  const ProcessStat process =
      ParseProcessStat("7 (a) S 1\n(b) R 3 7 9 0 -1 0 0 0 0 0 11 12 13 14 20 0 1 0 900 4096 2\n")
          .value_or(ProcessStat{});
  EXPECT_EQ(process.comm, "a) S 1\n(b");
  EXPECT_EQ(process.parent_pid, 3);
  EXPECT_EQ(process.user_ticks, 11);
  EXPECT_EQ(process.start_ticks, 900);
  EXPECT_FALSE(ParseProcessStat("7 (cut short) R 3"));
  EXPECT_FALSE(ParseProcessStat(")("));
}

TEST(KernelParsing, AMemorySizeBeyondAnyMachineIsUnknown) {
  const TempDir proc;
  proc.Write("7",
             {{"stat", "7 (a) R 3 7 9 0 -1 0 0 0 0 0 1 2 3 4 20 0 1 0 9 4096 18444073709551615"},
              {"status", "VmHWM:\t18444073709551615 kB\n"},
              {"smaps_rollup", "Pss: 4294967296 kB\n"}});
  const Directory folder(proc.path());
  const ProcessStat process = ReadProcessStat(folder, 7).value_or(ProcessStat{});
  EXPECT_EQ(process.vmem_bytes, 4096);
  EXPECT_EQ(process.rss_pages, std::nullopt);
  EXPECT_EQ(ReadPeakRssBytes(folder, 7), std::nullopt);
  EXPECT_EQ(ReadPssBytes(folder, 7), 0x1p42);
}

TEST(KernelParsing, UnknownDeviceCostsOnlyItsRow) {
  const auto disks = ParseBlkioBytes("(unknown) Read 4096\n8:0 Read 512\n8:0 Write 7\nTotal 4615\n")
                         .value_or(std::vector<DeviceBytes>());
  ASSERT_EQ(disks.size(), 1);
  EXPECT_EQ(disks[0].in_bytes, 512);
  EXPECT_EQ(disks[0].out_bytes, 7);
  EXPECT_EQ(ParseIoStat("(unknown) rbytes=1 wbytes=1\n8:16 8:0 rbytes=5 wbytes=6\n")
                .value_or(disks)
                .at(0)
                .in_bytes,
            5);
}

TEST(KernelParsing, MembershipHasMixedLinesAndColons) {
  const FakeHost host;
  host.AddV2Cgroup("a.slice");
  EXPECT_EQ(CgroupMounts(Directory(host.path()))
                .ParseMembership("1:net_cls:/\n0::/a.slice/dbus-:1.4-x@0.service\n")[0],
            "a.slice/dbus-:1.4-x@0.service");
}

TEST(KernelParsing, MalformedNumbersAreUnknown) {
  for (const char* text :
       {"", "-5", "12abc", "1.5", "18446744073709551596", "99999999999999999999999"}) {
    EXPECT_EQ(ParseCount(text), std::nullopt) << text;
  }
  EXPECT_EQ(PickCount("junk\nuser 5415\r\nsystem 3632", "user"), 5415);
  EXPECT_EQ(CountCpus("0-3,8,10-11\n"), 7);
  EXPECT_EQ(CountCpus("3-1"), std::nullopt);
}

// The inputs and totals of these three are those of Hadoop's TestSysInfoLinux.
TEST(NodeFigures, MemoryLeavesOutHugeAndBadPages) {
  const std::string huge = "HugePages_Total: 10\nHugepagesize: 2048 kB\n";
  const NodeMemory old_kernel = ParseMemInfo(
      "MemTotal: 4058864 kB\nMemFree: 99632 kB\nInactive: 567732 kB\nSwapTotal: 2096472 "
      "kB\nSwapFree: 1818480 kB\n" +
      huge);
  EXPECT_EQ(old_kernel.total_bytes, 4135305216);
  EXPECT_EQ(old_kernel.used_bytes, 4135305216 - 683380736);
  EXPECT_EQ(old_kernel.used_bytes.value_or(0) + old_kernel.swap_used_bytes.value_or(0),
            6282092544 - 2545504256);
  const NodeMemory corrupted = ParseMemInfo(
      "MemTotal: 131403836 kB\nMemFree: 11257036 kB\nInactive: 27396032 kB\nInactive(file): "
      "21010696 kB\n"
      "HardwareCorrupted: 31960904 kB\n" +
      huge);
  EXPECT_EQ(corrupted.total_bytes, 101808590848);
  EXPECT_EQ(corrupted.used_bytes, 101808590848 - 33042157568);
  const NodeMemory wrapped = ParseMemInfo(
      "MemTotal: 4058864 kB\nMemFree: 18446744073709551596 kB\nSwapTotal: 2096472 kB\nSwapFree: "
      "18446744073709551596 kB\n" +
      huge);
  EXPECT_EQ(wrapped.total_bytes, 4135305216);
  EXPECT_EQ(wrapped.used_bytes, std::nullopt);
  EXPECT_EQ(wrapped.swap_used_bytes, std::nullopt);
}

TEST(NodeFigures, BusyCpusAndStealComeFromTickDifferences) {
  FakeRecorder recorder;
  recorder.host.AddV2Cgroup("lab/a");
  for (const auto& [elapsed_ms, ticks] :
       {std::pair(1000, "54972994 188860 19803373 9 9 0 0 0"),
        std::pair(2000, "54973094 188860 19803373 99 99 0 0 50"),
        std::pair(3000, "54973694 188860 19803373 999 99 0 0 50")}) {
    recorder.host.Write("proc/stat", std::string("cpu  ") + ticks + "\ncpu0 0\n");
    recorder.host.Write("sys/devices/system/cpu/online", "0-7\n");
    recorder.Tick(elapsed_ms);
  }
  EXPECT_EQ(recorder.Sql("select cpu_cores, cpu_used_ratio, cpu_steal_cores from node_samples"),
            "||\n0.5|0.0625|0.25\n2.0|0.25|0.0");
}

TEST(NodeFigures, NetworkAndDiskTotalsLeaveOutLoopbackAndPartitions) {
  FakeRecorder recorder;
  recorder.host.AddV2Cgroup("lab/a");
  recorder.host.Write("proc/1/net/dev", NetDev({{"lo", 0, 0}, {"eth0", 0, 0}, {"eth1", 0, 0}}));
  recorder.host.Write("proc/diskstats",
                      "8 0 sda 0 0 0 0 0 0 0\n8 32 sdc 0 0 0 0 0 0 0\n8 64 sde 0 0 0 0 0 0 0\n8 80 "
                      "sdf 0 0 0 0 0 0 0\n");
  recorder.Tick();
  recorder.host.Write("proc/1/net/dev", NetDev({{"lo", 42236310, 42236310},
                                                {"eth0", 2097172468, 1355620114},
                                                {"eth1", 1097172460, 1055620110}}));
  recorder.host.Write(
      "proc/diskstats",
      "1 0 ram0 0 0 9 0 0 0 9\n8 0 sda 0 0 1790549 0 0 0 1839071\n8 1 sda1 0 0 9 0 0 0 9\n"
      "8 32 sdc 0 0 20541402 0 0 0 32617658\n8 64 sde 0 0 19439751 0 0 0 31838072\n"
      "8 80 sdf 0 0 20334546 0 0 0 33168970\n");
  recorder.Tick();
  EXPECT_EQ(recorder.Sql("select sum(net_rx_bytes), sum(net_tx_bytes), sum(disk_read_bytes), "
                         "sum(disk_write_bytes) from node_samples"),
            "3194344928|2411240224|31798398976|50925450752");
}

}  // namespace
}  // namespace headroom
