#include "tools/top/terminal.h"

#include <fmt/core.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <map>
#include <system_error>

#include "schema/model/text.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace headroom::top {
namespace {

constexpr short kWarningPair = 1;
constexpr short kAlarmPair = 2;
constexpr int kRepaintKey = 'L' - '@';
constexpr int kEscapeDelayMs = 50;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Returns whether it is UTF-8.
bool AdoptLocale() {
  if (std::setlocale(LC_CTYPE, "") == nullptr) {
    // ssh passes on the name of a locale that a server or a container often lacks.
    std::string name;
    for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
      if (name.empty()) name = ToLower(Variable(variable));
    }
    const bool wants_utf8 = name.ends_with("utf-8") || name.ends_with("utf8");
    if (!wants_utf8 || std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) return false;
  }
  return std::string_view(nl_langinfo(CODESET)) == "UTF-8";
}

sigset_t SetOf(std::initializer_list<int> numbers) {
  sigset_t set{};
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

void SetAction(int number, sighandler_t handler) {
  struct sigaction action{};
  action.sa_handler = handler;
  sigaction(number, &action, nullptr);
}

// They stay blocked afterwards, so that a second one cannot cut the terminal's restoration short.
int OpenSignalDescriptor() {
  // This stops a background job until it is in the foreground, while signals can still end it.
  tcdrain(STDOUT_FILENO);
  const sigset_t awaited = SetOf({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH});
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  // ncurses takes over a default action, and then discards the signal when it draws. While the
  // signal is blocked, it is queued even though it is ignored.
  SetAction(SIGTSTP, SIG_IGN);
  const int descriptor = signalfd(-1, &awaited, SFD_NONBLOCK | SFD_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
  return descriptor;
}

// Doing so twice would stop a background job, as any change to the terminal's modes does.
void LeaveScreen() {
  if (!isendwin()) endwin();
}

bool IsInBackground() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

void SuspendUntilContinued() {
  LeaveScreen();
  const sigset_t stop = SetOf({SIGTSTP});
  SetAction(SIGTSTP, SIG_DFL);
  kill(getpid(), SIGTSTP);
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  SetAction(SIGTSTP, SIG_IGN);
}

SCREEN* OpenScreen() {
  // The portable archive's ncurses knows only the last of these, and Debian keeps xterm in another.
  setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
  SCREEN* opened = newterm(nullptr, stdout, stdin);
  if (opened != nullptr && tigetstr("cup") != nullptr) return opened;
  if (opened != nullptr) {
    endwin();
    delscreen(opened);
  }
  throw Error(fmt::format(
      "TERM='{}' is unknown here or cannot place the cursor: try TERM=xterm, or `headroom status`",
      Variable("TERM")));
}

attr_t AttributesOf(Tone tone, bool colour) {
  switch (tone) {
    case Tone::kQuiet:
      return A_DIM;
    case Tone::kHeading:
      return A_BOLD;
    case Tone::kWarning:
      return colour ? COLOR_PAIR(kWarningPair) : A_UNDERLINE;
    case Tone::kAlarm:
      return A_BOLD | (colour ? COLOR_PAIR(kAlarmPair) : A_UNDERLINE);
    case Tone::kPlain:
      break;
  }
  return A_NORMAL;
}

std::optional<Key> KeyOf(int code) {
  static const std::map<int, Key> keys{{KEY_UP, kUp},
                                       {KEY_DOWN, kDown},
                                       {KEY_LEFT, kLeft},
                                       {KEY_RIGHT, kRight},
                                       {KEY_PPAGE, kPageUp},
                                       {KEY_NPAGE, kPageDown},
                                       {KEY_HOME, kHome},
                                       {KEY_END, kEnd},
                                       {KEY_ENTER, kEnter},
                                       {'\r', kEnter},
                                       {KEY_BACKSPACE, kBackspace},
                                       {'\b', kBackspace},
                                       {KEY_F(1), '?'}};
  if (keys.contains(code)) return keys.at(code);
  return code <= UINT8_MAX ? std::optional(code) : std::nullopt;
}

}  // namespace

void RequireTerminal() {
  if (isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1) return;
  throw Error(fmt::format(
      "top needs a terminal, and its {} is not one: use `headroom status`, or ssh -t or exec -it",
      isatty(STDOUT_FILENO) == 1 ? "input" : "output"));
}

Terminal::Terminal() : signal_descriptor_(OpenSignalDescriptor()), utf8_(AdoptLocale()) {
  screen_ = OpenScreen();
  cbreak();
  noecho();
  keypad(stdscr, true);
  // Terminals differ on these two, whatever $TERM says.
  for (const char* home : {"\x1b[1~", "\x1b[H"}) define_key(home, KEY_HOME);
  for (const char* end : {"\x1b[4~", "\x1b[F"}) define_key(end, KEY_END);
  nodelay(stdscr, true);
  set_escdelay(kEscapeDelayMs);
  // Otherwise a key that is held down stops the screen from being drawn.
  typeahead(-1);
  curs_set(0);
  colour_ = Variable("NO_COLOR").empty() && has_colors() && start_color() == OK;
  if (colour_) {
    const short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    init_pair(kWarningPair, COLOR_YELLOW, background);
    init_pair(kAlarmPair, COLOR_RED, background);
  }
  Repaint();
}

Terminal::~Terminal() {
  LeaveScreen();
  delscreen(screen_);
  close(signal_descriptor_);
}

void Terminal::Draw(const Lines& lines) const {
  erase();
  int y = 0;
  for (const Line& line : lines) {
    int x = 0;
    for (const auto& [text, tone] : line.cells) {
      // A dim patch would break the bar of the selection.
      const Tone shown = line.highlighted && tone == Tone::kQuiet ? Tone::kPlain : tone;
      attrset(static_cast<int>(AttributesOf(shown, colour_) | (line.highlighted ? A_REVERSE : 0)));
      mvaddstr(y, x, (utf8_ ? text : ToAscii(text)).c_str());
      x += static_cast<int>(DisplayWidth(text));
    }
    ++y;
  }
  refresh();
}

std::optional<std::vector<Key>> Terminal::AwaitKeys(int64_t timeout_ms) {
  std::array<pollfd, 2> awaited{{{STDIN_FILENO, POLLIN}, {signal_descriptor_, POLLIN}}};
  poll(awaited.data(), awaited.size(),
       static_cast<int>(std::clamp<int64_t>(timeout_ms, 0, INT32_MAX)));
  if ((awaited[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return std::nullopt;
  if (!HandleSignals()) return std::nullopt;
  std::vector<Key> keys;
  for (int code = getch(); code != ERR; code = getch()) {
    if (code == kRepaintKey) {
      Repaint();
    } else if (const std::optional<Key> key = KeyOf(code)) {
      keys.push_back(*key);
    }
  }
  return WithoutEscapeSequences(keys);
}

bool Terminal::HandleSignals() {
  for (signalfd_siginfo signal{}; read(signal_descriptor_, &signal, sizeof signal) > 0;) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number != SIGTSTP && number != SIGCONT && number != SIGWINCH) return false;
    if (number == SIGTSTP || (number == SIGCONT && IsInBackground())) SuspendUntilContinued();
    // After SIGSTOP, the shell has had the terminal and left it in its own modes.
    if (number == SIGCONT) LeaveScreen();
    Repaint();
  }
  return true;
}

void Terminal::Repaint() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0) {
    resize_term(window.ws_row, window.ws_col);
  }
  size_ = {static_cast<size_t>(COLS), static_cast<size_t>(LINES)};
  clearok(curscr, true);
}

}  // namespace headroom::top
