#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "recorder/naming/classify.h"
#include "recorder/naming/resolver.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

constexpr std::string_view kDockerRunning = R"("Running": true, "Pid": 7, "StartedAt": "first")";

std::string DockerConfig(std::string_view name, std::string_view state = kDockerRunning,
                         std::string_view labels = "") {
  return fmt::format(
      R"({{"Name": "/{}", "State": {{{}}}, "Path": "app", "Args": ["--key=hunter2"],
           "Config": {{"Image": "nginx:1.27", "Env": ["KEY=hunter2"], "Labels": {{{}}}}}}})",
      name, state, labels);
}

std::string DockerConfigPath(char digit, const std::string& root = "var/lib/docker") {
  return root + "/containers/" + HexId(digit) + "/config.v2.json";
}

using DockerThread = NamingRecorder;

TEST_F(DockerThread, NamesAContainerFromARealDaemonsFile) {
  host.Write(DockerConfigPath('a'),
             ReadFile(HEADROOM_SOURCE_DIR "/tests/data/docker-20.10/config.v2.json"));
  host.AddV2Cgroup("docker/" + HexId('a'));
  EXPECT_TRUE(Becomes("select runtime, name, workload, image, labels from containers",
                      R"(docker|web|web|bb|{"app":"demo"})"));
}

TEST_F(DockerThread, FindsBothDriversAndACustomParent) {
  host.AddV2Cgroup("system.slice/docker-" + HexId('a') + ".scope");
  host.AddV2Cgroup("batch/" + HexId('b'));
  host.AddV2Cgroup("other/" + HexId('c'));
  host.Write(DockerConfigPath('a'), DockerConfig("one"));
  host.Write(DockerConfigPath('b'), DockerConfig("two"));
  EXPECT_TRUE(Becomes("select runtime, name from containers order by runtime_id",
                      "docker|one\ndocker|two\noci|cccccccccccc"));
}

TEST_F(DockerThread, FollowsTheDataRootThroughALink) {
  host.Write("etc/docker/daemon.json", R"({"data-root": "/srv/docker"})");
  host.Write(DockerConfigPath('a', "srv/disk2"), DockerConfig("web"));
  std::filesystem::create_symlink("disk2", host / "srv/docker");
  host.AddV2Cgroup("docker/" + HexId('a'));
  EXPECT_TRUE(Becomes("select name from containers", "web"));
}

TEST_F(DockerThread, WorkloadIsTheComposeOrSwarmService) {
  host.Write(DockerConfigPath('a'), DockerConfig("shop-db-1", kDockerRunning, R"(
      "com.docker.compose.project": "shop", "com.docker.compose.service": "db")"));
  host.Write(DockerConfigPath('b'), DockerConfig("shop_api.1.x", kDockerRunning,
                                                 R"("com.docker.swarm.service.name": "shop_api")"));
  for (const char digit : {'a', 'b'}) host.AddV2Cgroup("docker/" + HexId(digit));
  EXPECT_TRUE(Becomes("select workload from containers order by runtime_id", "shop/db\nshop_api"));
}

TEST_F(DockerThread, RootlessContainerBelongsToItsUser) {
  host.Write(DockerConfigPath('a', "home/alice/.local/share/docker"),
             DockerConfig("web", kDockerRunning, R"("user": "root")"));
  host.AddV2Cgroup("user.slice/user-1000.slice/user@1000.service/user.slice/docker-" + HexId('a') +
                   ".scope");
  EXPECT_TRUE(
      Becomes("select name, workload, labels ->> 'user' from containers", "web|alice/web|alice"));
}

TEST_F(DockerThread, SamplesWithoutMetadataAndFillsTheNameInLater) {
  host.AddV2Cgroup("docker/" + HexId('a'));
  Tick();
  EXPECT_EQ(Sql("select name, memory_bytes from samples"), "aaaaaaaaaaaa|1048576.0");
  host.Write(DockerConfigPath('a'), DockerConfig("web"));
  EXPECT_TRUE(Becomes("select distinct name from samples", "web"));
}

TEST_F(DockerThread, RecordsHowItEnded) {
  host.Write(DockerConfigPath('a'), DockerConfig("web"));
  host.AddV2Cgroup("docker/" + HexId('a'));
  ASSERT_TRUE(Becomes("select name from containers", "web"));
  host.RemoveCgroup("docker/" + HexId('a'));
  Tick();
  host.Write(DockerConfigPath('a'),
             DockerConfig("web", R"("StartedAt": "first", "ExitCode": 137, "OOMKilled": true)"));
  EXPECT_TRUE(Becomes("select state, exit_code, oom_killed from containers", "exited|137|1"));
}

TEST_F(DockerThread, SecretsAreNowhereInTheFile) {
  host.Write(DockerConfigPath('a'), DockerConfig("web", kDockerRunning, R"(
      "team": "Data Science", "db.password": "hunter2", "job": "backup -p hunter2",
      "settings": "KEY=hunter2", "url": "pg://me:hunter2@db", "spec": "{\"env\":\"hunter2\"}")"));
  host.AddV2Cgroup("docker/" + HexId('a'));
  ASSERT_TRUE(Becomes("select labels from containers", R"({"team":"Data Science"})"));
  EXPECT_TRUE(FileHolds("Data Science"));
  EXPECT_FALSE(FileHolds("hunter2"));
}

// The look-ups without their thread, at times of the test's choosing.
class DockerResolver : public testing::Test {
 protected:
  void Post(bool ended, const std::string& parent = "docker") {
    const std::string path = parent + "/docker-" + HexId('a') + ".scope";
    resolver.Post({.container_id = "run",
                   .from_path = Classify(path).value_or(Classification{}).description,
                   .cgroup = "/" + path,
                   .pid = 7,
                   .ended = ended});
  }
  Description After(int64_t elapsed_ms) {
    resolver.Step(now_ms += elapsed_ms);
    for (const auto& [container_id, description] : resolver.TakeUpdates()) latest = description;
    return latest;
  }
  void SetState(std::string_view state) const {
    host.Write(DockerConfigPath('a'), DockerConfig("web", state));
  }

  TempDir host;
  Resolver resolver{Directory(host.path())};
  int64_t now_ms = 0;
  Description latest;
};

TEST_F(DockerResolver, FollowsARenameAndKeepsTheNameWhenTheFileGoes) {
  SetState(kDockerRunning);
  Post(false);
  EXPECT_EQ(After(0).name, "web");
  host.Write(DockerConfigPath('a'), DockerConfig("renamed"));
  EXPECT_EQ(After(kMinuteMs).name, "renamed");
  host.Remove("var");
  Post(true);
  EXPECT_EQ(After(0).name, "renamed");
}

TEST_F(DockerResolver, TheNextRunsEndIsNotThisRuns) {
  SetState(kDockerRunning);
  Post(false);
  After(0);
  SetState(R"("StartedAt": "second", "ExitCode": 137, "OOMKilled": true)");
  Post(true);
  EXPECT_EQ(After(0).exit_code, std::nullopt);
  EXPECT_FALSE(After(kSecondMs).oom_killed);
}

TEST_F(DockerResolver, ThePreviousRunsEndIsNotThisRuns) {
  SetState(R"("StartedAt": "earlier", "ExitCode": 137, "OOMKilled": true)");
  Post(false);
  After(0);
  SetState(kDockerRunning);
  Post(true);
  EXPECT_EQ(After(0).exit_code, std::nullopt);
  SetState(R"("Running": true, "Restarting": true, "StartedAt": "first", "ExitCode": 3)");
  EXPECT_EQ(After(kSecondMs).exit_code, 3);
  EXPECT_FALSE(latest.oom_killed);
}

TEST_F(DockerResolver, AnExitCodeThatASlowRuntimeWritesLateIsStillRead) {
  SetState(kDockerRunning);
  Post(false);
  After(0);
  Post(true);
  for (int second = 0; second < 40; ++second) After(kSecondMs);
  SetState(R"("StartedAt": "first", "ExitCode": 3)");
  EXPECT_EQ(After(2 * kSecondMs).exit_code, 3);
}

TEST_F(DockerResolver, RetriesEverMoreRarelyAndForgetsTheEnded) {
  Post(false);
  std::vector<int64_t> pauses_ms;
  for (; pauses_ms.size() < 12; now_ms += pauses_ms.back()) {
    pauses_ms.push_back(resolver.Step(now_ms));
  }
  EXPECT_EQ(pauses_ms[0], 50);
  EXPECT_EQ(pauses_ms[1], 100);
  EXPECT_EQ(pauses_ms.back(), 30 * kSecondMs);
  Post(true);
  After(0);
  EXPECT_EQ(resolver.watched(), 1);
  After(kLastWordMs);
  EXPECT_EQ(resolver.watched(), 0);
}

TEST_F(DockerResolver, FilesOfAnyShapeOrSizeAreHarmless) {
  const std::string deep = std::string(500'000, '[') + std::string(500'000, ']');
  for (const std::string& text :
       {std::string(), std::string("[1]"), std::string(R"({"Name": 5, "State": [], "Config": 1})"),
        std::string(R"({"Name": "/cut)"), deep, R"({"Name": )" + deep + "}",
        DockerConfig("large") + std::string(5 * kMiB, ' ')}) {
    host.Write(DockerConfigPath('a'), text);
    Post(false);
    EXPECT_EQ(After(0).name, "");
  }
  std::string labels = R"("com.docker.swarm.service.name": "api")";
  for (int index = 0; index < 1000; ++index) labels += fmt::format(R"(, "a{}": "x")", index);
  host.Write(DockerConfigPath('a'), DockerConfig(std::string(9999, 'n'), kDockerRunning, labels));
  EXPECT_EQ(After(kSecondMs).labels.size(), 32);
  EXPECT_EQ(latest.workload, "api");
  EXPECT_LE(latest.name.size(), 512);
}

TEST_F(DockerResolver, LinksAndPipesInAHomeFolderAreNotRead) {
  host.Write("etc/passwd", "alice:x:1000:1000::/home/alice:/bin/sh\n");
  SetState(kDockerRunning);
  host.Write("home/alice/.local/share", Files{});
  std::filesystem::create_symlink("../../../../var/lib/docker",
                                  host / "home/alice/.local/share/docker");
  Post(false, "user-1000.slice");
  EXPECT_EQ(After(0).name, "aaaaaaaaaaaa");

  host.Remove("home");
  const std::filesystem::path pipe = host / DockerConfigPath('a', "home/alice/.local/share/docker");
  std::filesystem::create_directories(pipe.parent_path());
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_EQ(After(kSecondMs).name, "aaaaaaaaaaaa");
}

}  // namespace
}  // namespace headroom
