#include <fmt/core.h>

#include <csignal>

#include "tests/support/fake_host.h"
#include "tests/support/live_recording.h"
#include "tests/tools/top_scene.h"

namespace headroom::top {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Text = testing::Matcher<const std::string&>;

// The real program, started by a real shell in a terminal of 80x24.
class TopInTmux : public TopScene {
 protected:
  void SetUp() override {
    TopScene::SetUp();
    if (!HasProgram("tmux")) GTEST_SKIP() << "needs tmux";
    StartThree();
    history.Start("日本\x1b[2J");
    history.TickFor(kMinuteMs);
    history["web"].values[Metric::kMemory] = 126 * kMiB;
    history.Tick();
    // In the foreground, the server is this test's child and ends with it.
    server_ = std::make_unique<Process>(TmuxWords({"-D"}));
    ASSERT_TRUE(
        Eventually([&] { return RunProcess(TmuxWords({"-N", "show", "-s"})).status == 0; }));
    Tmux({"new-session", "-d", "-x", "80", "-y", "24", "env", "-u", "NO_COLOR", "-u", "ENV",
          "TERM=screen", "LC_ALL=C.UTF-8", "PS1=ready>", "sh", "-i"});
    ASSERT_TRUE(Shows(HasSubstr("ready>")));
    Enter(fmt::format("cd '{}'; stty -g >modes; clear; echo before$?", folder.path().string()));
    ASSERT_TRUE(Shows(HasSubstr("before0")));
  }

  // A `top` that is left to the hang-up can spin for good in LeakSanitizer's check at its exit.
  void TearDown() override {
    if (ReadFile(folder / "pid").empty()) return;
    std::error_code is_gone;
    if (std::filesystem::equivalent(fmt::format("/proc/{}/cwd", pid()), folder.path(), is_gone))
      kill(pid(), SIGKILL);
  }

  [[nodiscard]] std::vector<std::string> TmuxWords(std::vector<std::string> words) const {
    words.insert(words.begin(),
                 {"env", "LC_ALL=C.UTF-8", "tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"});
    return words;
  }
  std::string Tmux(const std::vector<std::string>& words) {
    const Finished finished = RunProcess(TmuxWords(words));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.out;
  }
  void Keys(std::vector<std::string> keys) {
    keys.insert(keys.begin(), "send-keys");
    Tmux(keys);
  }
  void Enter(const std::string& line) { Keys({line, "Enter"}); }
  void Start(const std::string& options = "--db node1.db", const std::string& variables = "") {
    folder.Write("start", fmt::format("echo $$ >pid; exec env {} '{}' top {}", variables,
                                      HEADROOM_BINARY, options));
    Enter("sh start");
  }
  [[nodiscard]] pid_t pid() const { return std::stoi(ReadFile(folder / "pid")); }
  // As `ps` gives it, and Z too once it is gone.
  [[nodiscard]] char ProcessState() const {
    const std::string stat = ReadFile(fmt::format("/proc/{}/stat", pid()));
    return stat.empty() ? 'Z' : stat.at(stat.rfind(')') + 2);
  }
  void Resize(int columns, int lines) {
    Tmux({"resize-window", "-x", std::to_string(columns), "-y", std::to_string(lines)});
  }

  // With "-pe", the text has the escape sequences of its colours.
  testing::AssertionResult Shows(const Text& wanted, const std::string& flags = "-p") {
    std::string screen;
    if (Eventually([&] { return wanted.Matches(screen = Tmux({"capture-pane", flags})); })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the screen is:\n" << screen;
  }
  // The shell has its screen, cursor and modes back, and saw this exit status.
  void ExpectShellAgain(int status) {
    ASSERT_TRUE(Shows(AllOf(HasSubstr("before0"), testing::ContainsRegex("ready>\n+$"))));
    Enter("echo status$?; stty -g | cmp - modes && echo same$?");
    EXPECT_TRUE(Shows(AllOf(HasSubstr(fmt::format("status{}\n", status)), HasSubstr("same0"))));
    EXPECT_EQ(Tmux({"display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"}),
              "0 1 0\n");
    Enter("clear; echo before$?");
    EXPECT_TRUE(Shows(StartsWith("before0\nready>\n")));
  }

 private:
  std::unique_ptr<Process> server_;
};

TEST_F(TopInTmux, ReplaysACopyAt80By24) {
  Start("--db node1.db", "TZ=CET-1");
  ASSERT_TRUE(Shows(AllOf(StartsWith("STALE  2026-03-01 01:01:05 CET"), HasSubstr("126Mi"),
                          HasSubstr(R"(日本\x1b[2J)"), HasSubstr("? help"))));
  EXPECT_TRUE(Shows(HasSubstr("\x1b[31m"), "-pe"));
  Keys({"Left"});
  EXPECT_TRUE(Shows(AllOf(StartsWith("REPLAY  2026-03-01 01:01:00"), HasSubstr("124Mi"))));
  // TERM=screen does not describe Ctrl-Left, whose last byte is the key for a day forward.
  Keys({"C-Left", "End", "Home", "Down", "Enter"});
  EXPECT_TRUE(
      Shows(AllOf(StartsWith("REPLAY"), HasSubstr("── db ──"), HasSubstr("max 2Gi, limit 8Gi"))));
  Keys({"Escape"});
  EXPECT_TRUE(Shows(Not(HasSubstr("── db ──"))));
  Keys({"/", "本x", "BSpace", "Enter", "t", "01:00:30", "Enter"});
  EXPECT_TRUE(Shows(AllOf(HasSubstr("01:00:30 CET"), HasSubstr("1 of 4 containers match '本'"))));
}

TEST_F(TopInTmux, FollowsResizingDownToNothingAndBack) {
  // No refresh comes to its aid.
  Start("--db node1.db --at 2026-03-01T00:01Z --refresh 1h");
  ASSERT_TRUE(Shows(HasSubstr("NAME")));
  Keys({"Enter"});
  Open({.at_ms = kTestEpochMs + kMinuteMs});
  Press({kEnter});
  for (const Size each : {Size{80, 24}, {160, 50}, {40, 12}, {9, 3}, {2, 1}, {80, 24}}) {
    size = each;
    Resize(static_cast<int>(size.columns), static_cast<int>(size.lines));
    std::string expected;
    for (const Line& line : ScreenLines()) {
      const std::string text = line.Text();
      expected += text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
    }
    ASSERT_TRUE(Shows(expected)) << "\nand not:\n" << expected;
  }
}

TEST_F(TopInTmux, FollowsARecorderAndNoticesThatItStopped) {
  const FakeHost host;
  host.AddV2Cgroup("lab/first");
  LiveRecording recording({"--host-root", host.path(), "--interval", "100ms", "--cgroup", "lab/*"});
  Start("--refresh 100ms --db " + recording.file());
  ASSERT_TRUE(Shows(AllOf(StartsWith("LIVE"), HasSubstr("first"))));
  host.AddV2Cgroup("lab/second", {{"memory.current", "7340032\n"}, {"memory.max", "8388608\n"}});
  EXPECT_TRUE(Shows(testing::ContainsRegex("second .* 7Mi +8Mi +88%")));
  Keys({"b"});
  EXPECT_TRUE(Shows(AllOf(StartsWith("REPLAY"), Not(HasSubstr("second")))));
  Keys({"l"});
  EXPECT_TRUE(Shows(AllOf(StartsWith("LIVE"), HasSubstr("second"))));
  EXPECT_EQ(recording.process().Stop(SIGTERM).status, 0);
  EXPECT_TRUE(Shows(AllOf(StartsWith("STALE"), HasSubstr("recorder stopped"))));
}

TEST_F(TopInTmux, RestoresTheTerminalHoweverItEnds) {
  const std::vector<std::function<void()>> endings{[&] { Keys({"q"}); }, [&] { Keys({"C-c"}); },
                                                   [&] { kill(pid(), SIGTERM); },
                                                   [&] { kill(pid(), SIGHUP); }};
  for (const auto& end : endings) {
    Start();
    ASSERT_TRUE(Shows(HasSubstr("NAME")));
    end();
    ExpectShellAgain(0);
  }
}

TEST_F(TopInTmux, SuspendsAndResumesAtAnotherSize) {
  Start("--db node1.db --refresh 1h");
  ASSERT_TRUE(Shows(HasSubstr("NAME")));
  Keys({"C-z"});
  ExpectShellAgain(128 + SIGTSTP);
  Resize(160, 30);
  Enter("fg");
  EXPECT_TRUE(Shows(HasSubstr("TX/s")));
  Keys({"Left"});
  EXPECT_TRUE(Shows(StartsWith("REPLAY")));
  Keys({"q"});
  ExpectShellAgain(0);
}

TEST_F(TopInTmux, CanBeKilledWhileSuspended) {
  Start();
  ASSERT_TRUE(Shows(HasSubstr("NAME")));
  Keys({"C-z"});
  ExpectShellAgain(128 + SIGTSTP);
  Enter("bg; echo sent$?");
  ASSERT_TRUE(Shows(HasSubstr("sent0")));
  ASSERT_TRUE(Eventually([&] { return ProcessState() == 'T'; }));
  kill(pid(), SIGTERM);
  kill(pid(), SIGCONT);
  EXPECT_TRUE(Eventually([&] { return ProcessState() == 'Z'; }));
}

TEST_F(TopInTmux, EndsWhenItsTerminalIsGoneThoughNoSignalComes) {
  // In a session of its own, it has no controlling terminal to send it SIGHUP.
  Start("--db node1.db", "setsid -w sh -c 'echo $$ >pid; exec \"$@\"' sh");
  ASSERT_TRUE(Shows(HasSubstr("NAME")));
  Tmux({"kill-server"});
  EXPECT_TRUE(Eventually([&] { return ProcessState() == 'Z'; }));
}

TEST_F(TopInTmux, KeepsToAsciiAndNoColourWhenAsked) {
  Start("--db node1.db", "LC_ALL=C NO_COLOR=1");
  ASSERT_TRUE(Shows(HasSubstr(R"(????\x1b[2J)")));
  Keys({"Enter"});
  EXPECT_TRUE(Shows(AllOf(HasSubstr("-- web --"), HasSubstr("##"))));
  EXPECT_TRUE(Shows(AllOf(HasSubstr("STALE"), Not(testing::ContainsRegex("[[;]3[0-7]m"))), "-pe"));
}

TEST_F(TopInTmux, SaysWhyItCannotStart) {
  for (const auto& [options, variables, words] : std::vector<std::array<std::string, 3>>{
           {"--db missing.db", "", "missing.db does not exist"},
           {"--db node1.db </dev/null", "", "its input is not one"},
           {"--db node1.db >/dev/null", "", "its output is not one"},
           {"--db node1.db", "TERM=unheard-of", "TERM='unheard-of' is unknown"},
           {"--db node1.db", "TERM=dumb", "cannot place the cursor"}}) {
    Start(options, variables);
    EXPECT_TRUE(Shows(HasSubstr(words)));
    ExpectShellAgain(1);
  }
  EXPECT_EQ(RunProcess(Headroom({"top", "--refresh", "1ms"})).status, 2);
}

}  // namespace
}  // namespace headroom::top
