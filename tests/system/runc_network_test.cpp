// The network bytes of real containers.

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <sstream>

#include "schema/model/quantity.h"
#include "tests/support/engine.h"
#include "tests/support/runc_fixture.h"

namespace headroom {
namespace {

// Received and sent on eth0.
std::pair<double, double> LinkBytes(int64_t pid) {
  const std::string table = ReadFile(fmt::format("/proc/{}/net/dev", pid));
  std::istringstream line(table.substr(table.find("eth0:") + 5));
  std::array<double, 9> columns{};
  for (double& column : columns) line >> column;
  return {columns.front(), columns.back()};
}

// Both ends are made inside the containers; the host's network is not touched. It stays down.
void LinkContainers(const RuncContainer& first, const RuncContainer& second) {
  const Finished linked =
      RunProcess({"nsenter", "-t", std::to_string(first.Pid()), "-n", "ip", "link", "add", "eth0",
                  "type", "veth", "peer", "name", "eth0", "netns", std::to_string(second.Pid())});
  ASSERT_EQ(linked.status, 0) << linked.err;
}

void RaiseLink(const RuncContainer& container, const std::string& address) {
  const Finished raised =
      RunProcess({"nsenter", "-t", std::to_string(container.Pid()), "-n", "sh", "-ec",
                  "ip address add $0/24 dev eth0; ip link set eth0 up", address});
  ASSERT_EQ(raised.status, 0) << raised.err;
}

void SendTwoMebibytes(RuncContainer& sender, RuncContainer& receiver) {
  RaiseLink(sender, "192.0.2.1");
  RaiseLink(receiver, "192.0.2.2");
  receiver.Run("nc -l -p 7000 -e dd of=/dev/null bs=64k &");
  ASSERT_TRUE(Eventually(
      [&] { return sender.Run("nc 192.0.2.2 7000 -e dd if=/dev/zero bs=64k count=32") == 0; }));
  receiver.Run("wait");
  EXPECT_GE(LinkBytes(sender.Pid()).second, 2 * kMiB);
}

void ExpectLinkBytesRecorded(const LiveRecording& recording, const std::string& name, int64_t pid) {
  // IPv6 sends a packet of its own now and then.
  EXPECT_TRUE(Eventually([&] {
    return LinkBytes(pid) ==
           std::pair(recording.Total(name, "net_rx_bytes"), recording.Total(name, "net_tx_bytes"));
  })) << name
      << " has " << testing::PrintToString(LinkBytes(pid)) << "\n"
      << recording.Sql("SELECT name, net_rx_bytes, net_tx_bytes FROM containers");
}

TEST_F(Runc, EachNetworkNamespaceHasItsOwnBytes) {
  if (!HasProgram("ip")) GTEST_SKIP() << "iproute2 is not installed";
  RuncContainer sender(lab_, "sender");
  RuncContainer receiver(lab_, "receiver");
  LinkContainers(sender, receiver);
  const LiveRecording recording = Record();
  SendTwoMebibytes(sender, receiver);

  ExpectLinkBytesRecorded(recording, "sender", sender.Pid());
  ExpectLinkBytesRecorded(recording, "receiver", receiver.Pid());
}

TEST_F(Runc, BytesOfAVethToTheHostEqualThoseOfItsOwnEnd) {
  if (!HasProgram("ip")) GTEST_SKIP() << "iproute2 is not installed";
  const PrivateNetwork host;
  RuncContainer container(lab_, "caller");
  const Finished linked = RunProcess(
      {"sh", "-ec",
       "ip link add veth0 type veth peer name eth0 netns $0; ip address add 192.0.2.2/24 dev veth0",
       std::to_string(container.Pid())});
  ASSERT_EQ(linked.status, 0) << linked.err;
  const LiveRecording recording = Record();
  ASSERT_EQ(RunProcess({"ip", "link", "set", "veth0", "up"}).status, 0);
  RaiseLink(container, "192.0.2.1");
  for (int round = 0; round < 10; ++round) {
    // Nothing listens, so the host refuses it.
    container.Run("nc 192.0.2.2 7000 </dev/null");
    recording.AwaitFreshTick();
  }

  EXPECT_GT(LinkBytes(container.Pid()).first, 0);
  ExpectLinkBytesRecorded(recording, "caller", container.Pid());
}

TEST_F(Runc, FirstNetworkBytesCountWhenATickFindsTheCgroupStillEmpty) {
  if (!HasProgram("ip")) GTEST_SKIP() << "iproute2 is not installed";
  RuncContainer receiver(lab_, "receiver");
  LiveRecording recording = Record("1s");
  std::filesystem::create_directories(lab_.Folder("pids") + "/early");
  ASSERT_TRUE(
      EventuallyTrue(recording.file(), "SELECT count(*) FROM containers WHERE name = 'early'"));
  recording.process().Signal(SIGSTOP);
  RuncContainer sender(lab_, "early");
  LinkContainers(sender, receiver);
  SendTwoMebibytes(sender, receiver);
  recording.process().Signal(SIGCONT);

  ExpectLinkBytesRecorded(recording, "early", sender.Pid());
}

}  // namespace
}  // namespace headroom
