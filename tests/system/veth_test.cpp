// A namespace's bytes from the host's end of its veth, on real links. The oracle is its net/dev.

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>

#include <fstream>
#include <thread>

#include "recorder/collect/network_meter.h"
#include "tests/support/engine.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using RxTx = std::pair<int64_t, int64_t>;

// A network namespace without IPv6, so that its links carry only what a test sends.
class QuietNamespace {
 public:
  // The calling thread's own, or else a new one.
  explicit QuietNamespace(bool is_own = false) {
    if (!is_own) {
      process_.emplace(std::vector<std::string>{"unshare", "-n", "sleep", "600"});
      pid_ = process_->pid();
      EXPECT_TRUE(Eventually([&] { return ReadFile(Proc("comm")) == "sleep\n"; }));
    }
    Within([] { std::ofstream("/proc/sys/net/ipv6/conf/default/disable_ipv6") << "1\n"; });
  }

  [[nodiscard]] int64_t pid() const { return pid_; }
  [[nodiscard]] Traffic Links() const { return ParseNetDev(ReadFile(Proc("net/dev"))); }
  [[nodiscard]] RxTx Bytes() const {
    RxTx sum;
    for (const DeviceBytes& link : Links().value_or(std::vector<DeviceBytes>{})) {
      sum = {sum.first + link.in_bytes.value_or(0), sum.second + link.out_bytes.value_or(0)};
    }
    return sum;
  }
  void Ip(const std::string& arguments) const {
    const Finished done = Shell("ip " + arguments);
    ASSERT_EQ(done.status, 0) << done.err;
  }
  // The kernel tells of a link's carrier up to a second after it has changed.
  void AwaitState(const std::string& link, const std::string& state) const {
    ASSERT_TRUE(Eventually([&] {
      return Shell(fmt::format("ip link show {} | grep 'state {}'", link, state)).status == 0;
    }));
  }
  void SendFrame(const std::string& link, size_t bytes) const {
    Within([&] {
      const Descriptor raw(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
      if (!raw) FAIL() << "no packet socket";
      sockaddr_ll address{};
      address.sll_family = AF_PACKET;
      address.sll_ifindex = static_cast<int>(if_nametoindex(link.c_str()));
      const std::string frame(bytes, '\x02');
      EXPECT_EQ(sendto(raw.get(), frame.data(), bytes, 0, reinterpret_cast<sockaddr*>(&address),
                       sizeof address),
                bytes);
    });
  }

 private:
  [[nodiscard]] std::string Proc(const std::string& file) const {
    return fmt::format("/proc/{}/{}", pid_, file);
  }
  [[nodiscard]] Finished Shell(const std::string& line) const {
    return RunProcess({"nsenter", "-t", std::to_string(pid_), "-n", "sh", "-ec", line});
  }
  void Within(const std::function<void()>& work) const {
    std::thread([&] {
      const Descriptor network(open(Proc("ns/net").c_str(), O_RDONLY | O_CLOEXEC));
      ASSERT_EQ(setns(network.get(), CLONE_NEWNET), 0);
      work();
    }).join();
  }

  std::optional<Process> process_;
  int64_t pid_ = gettid();
};

void RaiseVeth(const QuietNamespace& near, const std::string& near_end, const QuietNamespace& far,
               const std::string& far_end) {
  near.Ip(fmt::format("link set {} up", near_end));
  far.Ip(fmt::format("link set {} up", far_end));
  near.AwaitState(near_end, "UP");
  far.AwaitState(far_end, "UP");
}

void AddVeth(const QuietNamespace& near, const std::string& near_end, const QuietNamespace& far,
             const std::string& far_end) {
  near.Ip(fmt::format("link add {} type veth peer name {} netns {}", near_end, far_end, far.pid()));
  RaiseVeth(near, near_end, far, far_end);
}

// A container on a veth to a host of the test's own, and a meter that has found that veth.
class MeteredVeth {
 public:
  MeteredVeth() {
    AddVeth(host, "veth0", container, "eth0");
    Tick();
    Tick({.is_long_turn = true});
  }

  RxTx Tick(NetworkMeter::Asker asker = {}) {
    if (asker.interval_ms == 0) asker.interval_ms = kSecondMs;
    meter_.StartTick(now_ms_ += kSecondMs, std::nullopt);
    // No process has pid 0, so only the host's end can tell.
    std::optional<TrafficGain> gain = meter_.Gain(tap_, 0, asker);
    has_read_net_dev = !gain;
    if (!gain) gain = meter_.Gain(tap_, container.pid(), asker);
    const TrafficGain known = gain.value_or(TrafficGain{});
    const RxTx bytes{known.in_bytes.value_or(0), known.out_bytes.value_or(0)};
    total = {total.first + bytes.first, total.second + bytes.second};
    return bytes;
  }
  RxTx Exchange(const std::string& host_end = "veth0", const std::string& link = "eth0") {
    host.SendFrame(host_end, 1000);
    container.SendFrame(link, 100);
    return Tick();
  }

  PrivateNetwork network;
  QuietNamespace host{true};
  QuietNamespace container;
  RxTx total;
  bool has_read_net_dev = false;

 private:
  NetworkMeter meter_{Directory("/")};
  NetworkMeter::Tap tap_;
  int64_t now_ms_ = 0;
};

class Veths : public testing::Test {
 protected:
  void SetUp() override {
    if (!HasProgram("ip") ||
        RunProcess({"unshare", "-n", "ip", "link", "add", "type", "veth"}).status != 0 ||
        !LinkSocket::Open()) {
      GTEST_SKIP() << "it needs root and iproute2";
    }
  }
};

TEST_F(Veths, HostsEndGivesTheBytesOfNetDevWithoutReadingIt) {
  MeteredVeth lab;
  for (int tick = 0; tick < 3; ++tick) {
    EXPECT_EQ(lab.Exchange(), RxTx(1000, 100));
    EXPECT_FALSE(lab.has_read_net_dev);
  }
  lab.host.SendFrame("veth0", 500);
  EXPECT_EQ(lab.Tick({.is_long_turn = true}), RxTx(500, 0));
  EXPECT_TRUE(lab.has_read_net_dev);
  lab.host.SendFrame("veth0", 64);
  EXPECT_EQ(lab.Tick({.is_resting = true}), RxTx(64, 0));
  EXPECT_FALSE(lab.has_read_net_dev);
  EXPECT_EQ(lab.total, lab.container.Bytes());
}

TEST_F(Veths, SampleShorterThanItsTickKeepsTheRateAndTheTotal) {
  MeteredVeth lab;
  lab.host.SendFrame("veth0", 1000);
  EXPECT_EQ(lab.Tick({.interval_ms = 600}), RxTx(600, 0));
  EXPECT_EQ(lab.Tick({.interval_ms = 900}), RxTx(400, 0));
}

TEST_F(Veths, SecondLinkCountsFromTheNextTick) {
  MeteredVeth lab;
  const QuietNamespace other;
  AddVeth(other, "eth0", lab.container, "eth1");
  EXPECT_EQ(lab.Exchange(), RxTx(1000, 100));
  for (int tick = 0; tick < 3; ++tick) {
    other.SendFrame("eth0", 70);
    EXPECT_EQ(lab.Tick({.is_long_turn = true}), RxTx(70, 0));
    other.SendFrame("eth0", 70);
    EXPECT_EQ(lab.Exchange(), RxTx(1070, 100));
  }
  EXPECT_EQ(lab.total, lab.container.Bytes());
}

TEST_F(Veths, SilentLinkThatWakesIsPaidOutAtItsMeanRate) {
  MeteredVeth lab;
  const QuietNamespace other;
  AddVeth(other, "eth0", lab.container, "eth1");
  lab.Exchange();
  lab.Tick({.is_long_turn = true});
  for (int tick = 0; tick < 9; ++tick) {
    other.SendFrame("eth0", 200);
    EXPECT_EQ(lab.Tick(), RxTx(0, 0));
  }
  other.SendFrame("eth0", 200);
  for (int tick = 0; tick < 10; ++tick) EXPECT_EQ(lab.Tick({.is_long_turn = true}), RxTx(200, 0));
  EXPECT_EQ(lab.total, lab.container.Bytes());
}

TEST_F(Veths, HostEndThatTakesAnothersNameIsNotMistakenForIt) {
  MeteredVeth lab;
  const QuietNamespace other;
  AddVeth(lab.host, "veth1", other, "eth0");
  lab.host.SendFrame("veth1", 1400);
  lab.host.SendFrame("veth1", 1400);
  lab.Exchange();
  for (const char* change :
       {"veth0 down", "veth1 down", "veth0 name renamed", "veth1 name veth0"}) {
    lab.host.Ip(fmt::format("link set {}", change));
  }
  lab.container.AwaitState("eth0", "[A-Z]*DOWN");
  RaiseVeth(lab.host, "renamed", lab.container, "eth0");
  EXPECT_EQ(lab.Tick(), RxTx(0, 0));
  lab.Tick({.is_long_turn = true});
  EXPECT_EQ(lab.Exchange("renamed"), RxTx(1000, 100));
  EXPECT_FALSE(lab.has_read_net_dev);
  EXPECT_EQ(lab.total, lab.container.Bytes());
}

TEST_F(Veths, LinkThatMovesAwayCountsNoLonger) {
  MeteredVeth lab;
  lab.Exchange();
  const QuietNamespace other;
  lab.container.Ip(fmt::format("link set eth0 netns {}", other.pid()));
  RaiseVeth(lab.host, "veth0", other, "eth0");
  for (const bool is_long_turn : {false, true, false}) {
    lab.host.SendFrame("veth0", 1000);
    EXPECT_EQ(lab.Tick({.is_long_turn = is_long_turn}), RxTx(0, 0));
  }
}

TEST_F(Veths, HostEndThatMovesAwayLosesNoByte) {
  MeteredVeth lab;
  lab.Exchange();
  const QuietNamespace other;
  lab.host.Ip(fmt::format("link set veth0 netns {}", other.pid()));
  RaiseVeth(other, "veth0", lab.container, "eth0");
  other.SendFrame("veth0", 1000);
  for (int tick = 0; tick < 5; ++tick) EXPECT_LE(lab.Tick().first, 1000);
  EXPECT_EQ(lab.total, lab.container.Bytes());
}

TEST_F(Veths, LinkThatIsMadeAgainGivesNoSpike) {
  MeteredVeth lab;
  for (int tick = 0; tick < 3; ++tick) lab.Exchange();
  lab.host.Ip("link delete veth0");
  AddVeth(lab.host, "veth0", lab.container, "eth0");
  EXPECT_EQ(lab.Tick({.is_long_turn = true}), RxTx(0, 0));
  lab.Tick({.is_long_turn = true});
  EXPECT_EQ(lab.Exchange(), RxTx(1000, 100));
  EXPECT_FALSE(lab.has_read_net_dev);
}

TEST_F(Veths, NewsThatOverflowsTheSocketEndsTheMirrorForAMinute) {
  MeteredVeth lab;
  const QuietNamespace other;
  AddVeth(lab.host, "veth1", other, "eth0");
  const TempDir folder;
  std::string changes;
  for (int count = 0; count < 5000; ++count) {
    changes += "link set veth1 mtu 1400\nlink set veth1 mtu 1500\n";
  }
  folder.Write("changes", changes);
  lab.host.Ip(fmt::format("-batch {}/changes", folder.path().string()));
  EXPECT_EQ(lab.Exchange(), RxTx(1000, 100));
  EXPECT_TRUE(lab.has_read_net_dev);
  for (int tick = 0; tick < 62; ++tick) lab.Tick({.is_long_turn = true});
  EXPECT_EQ(lab.Exchange(), RxTx(1000, 100));
  EXPECT_FALSE(lab.has_read_net_dev);
}

// As with bpf_redirect_peer, which takes a BPF program to show for real.
TEST_F(Veths, BytesThatPassTheHostsEndByEndAllMirrors) {
  const MeteredVeth lab;
  VethTable veths{Directory("/")};
  veths.StartTick(0, std::nullopt);
  veths.StartTick(kSecondMs, std::nullopt);
  const auto find = [&] {
    return VethMirror::Find(veths, lab.container.pid(), lab.container.Links());
  };
  const std::unique_ptr<VethMirror> mirror = find();
  ASSERT_TRUE(mirror);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(mirror->Check(std::vector<DeviceBytes>{{"eth0", 1500, 0}}));
  veths.StartTick(2 * kSecondMs, std::nullopt);
  EXPECT_FALSE(mirror->Read(veths));
  EXPECT_NE(testing::internal::GetCapturedStderr().find("bypassed its veth"), std::string::npos);
  EXPECT_FALSE(find());
}

}  // namespace
}  // namespace headroom
