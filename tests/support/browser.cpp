#include "tests/support/browser.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace headroom {
namespace {

constexpr const char* kPageHelpers = R"(
  var faults = [];
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));
  var until = async (condition) => {
    for (let tries = 0; tries < 1200; ++tries) {
      if (condition()) return;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    throw new Error(`never ${condition}: ${faults} ${document.body.innerText.slice(0, 3000)}`);
  };
  var all = (selector) => [...document.querySelectorAll(selector)];
  // What each element shows, on one line.
  var texts = (selector) => all(selector).map((each) => each.innerText.replace(/\s+/g, " ").trim());
  // How many pixels of a canvas have about this colour.
  var pixels = (canvas, colour) => {
    const wanted = [1, 3, 5].map((at) => parseInt(colour.substr(at, 2), 16));
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4)
      count += data[at + 3] > 100 && wanted.every((part, index) => Math.abs(data[at + index] - part) < 6);
    return count;
  };
  // The text that is cut off at a side of the window, or of a box that scrolls sideways.
  var offScreen = () => all("body *").filter((each) => {
    if (!each.checkVisibility() || each.closest(".unseen, .uplot")) return false;
    const box = each.getBoundingClientRect();
    const scrolls = getComputedStyle(each).overflowX === "auto" && each.scrollWidth > each.clientWidth;
    return scrolls || (box.width > 0 && (box.left < 0 || box.right > document.documentElement.clientWidth + 1));
  }).map((each) => each.textContent.slice(0, 40));)";

std::vector<std::string> ChromiumCommand(const TempDir& folder) {
  for (const char* pipe : {"commands", "replies"}) mkfifo((folder / pipe).c_str(), 0600);
  std::vector<std::string> words{"sh",
                                 "-c",
                                 R"(exec chromium "$@" 3<"$0/commands" 4>"$0/replies")",
                                 folder.path(),
                                 "--headless",
                                 "--disable-gpu",
                                 "--disable-quic",
                                 "--no-first-run",
                                 "--no-proxy-server",
                                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--disable-sync",
                                 "--remote-debugging-pipe",
                                 "--user-data-dir=" + folder / "profile"};
  if (geteuid() == 0) words.emplace_back("--no-sandbox");
  return words;
}

}  // namespace

Browser::Browser()
    : process_(ChromiumCommand(folder_)),
      commands_(folder_ / "commands"),
      replies_(folder_ / "replies") {
  const Json target = Call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
  session_ = Call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"];
  Call("Page.enable", Json::object());
  Call("Page.addScriptToEvaluateOnNewDocument", {{"source", kPageHelpers}});
  Call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  Call("Emulation.setTimezoneOverride", {{"timezoneId", "UTC"}});
  Resize(1400, 1000);
}

Browser::~Browser() {
  // Closing the pipe would not do: a child that was started later holds it open too.
  commands_ << R"({"id":0,"method":"Browser.close"})" << '\0' << std::flush;
  process_.Wait();
}

void Browser::Open(const std::string& url) {
  // An address that differs only after its "#" would not be loaded.
  if (url.find('#') != std::string::npos) Open("about:blank");
  const Json outcome = Call("Page.navigate", {{"url", url}});
  if (outcome.contains("errorText")) throw std::runtime_error(outcome.dump());
  Run("await until(() => document.readyState === 'complete'); return true;");
}

int Browser::OpenThroughPrompt(const std::string& url, const std::optional<std::string>& password) {
  password_ = password;
  prompts_ = 0;
  Call("Fetch.enable", {{"handleAuthRequests", true}});
  Open(url);
  Call("Fetch.disable", Json::object());
  return prompts_;
}

void Browser::HandleEvent(const Json& event) {
  const std::string method = event.value("method", "");
  if (method == "Fetch.requestPaused") {
    Send("Fetch.continueRequest", {{"requestId", event["params"]["requestId"]}});
  } else if (method == "Fetch.authRequired") {
    // A person who is asked a second time gives up.
    const bool answers = ++prompts_ == 1 && password_;
    const Json answer{{"response", answers ? "ProvideCredentials" : "CancelAuth"},
                      {"username", "anyone"},
                      {"password", password_.value_or("")}};
    Send("Fetch.continueWithAuth",
         {{"requestId", event["params"]["requestId"]}, {"authChallengeResponse", answer}});
  }
}

Json Browser::Run(const std::string& script) {
  const Json outcome = Call(
      "Runtime.evaluate", {{"expression", "(async () => {" + script +
                                              "})().catch((failure) => { throw failure.stack; })"},
                           {"awaitPromise", true},
                           {"returnByValue", true}});
  if (outcome.contains("exceptionDetails")) throw std::runtime_error(outcome["result"].dump());
  return outcome["result"].value("value", Json());
}

void Browser::Await(const std::string& condition) { Run("await until(() => " + condition + ");"); }

std::string Browser::AwaitText(const std::string& selector, const std::string& words) {
  return Run(fmt::format(R"(const found = () => texts({}).find((text) => text.includes({}));
                            let text;
                            await until(() => (text = found()) !== undefined).catch((failure) => {{
                              throw new Error(`${{found}}: ${{failure.message}}`); }});
                            return text;)",
                         Json(selector).dump(), Json(words).dump()));
}

Json Browser::PointIn(const std::string& selector, double share) {
  return Run(fmt::format(R"(
    let last = "";
    let point;
    // It must have stopped moving, as it does while the parts of a view arrive.
    await until(() => {{
      const element = document.querySelector({});
      const is_waiting = all("[aria-busy=true]").length > 0 || document.body.innerText.includes("Loading");
      if (!element || is_waiting) return false;
      element.scrollIntoView({{block: "center"}});
      const box = element.getClientRects()[0];
      point = {{x: box.left + {} * box.width, y: box.top + box.height / 2}};
      const is_still = last === JSON.stringify(point);
      last = JSON.stringify(point);
      return is_still;
    }});
    return point;)",
                         Json(selector).dump(), share));
}

void Browser::Mouse(const std::string& type, Json point, bool is_down) {
  const bool is_move = type == "mouseMoved";
  point.update({{"type", type},
                {"button", is_move && !is_down ? "none" : "left"},
                {"buttons", is_down ? 1 : 0},
                {"clickCount", is_move ? 0 : 1}});
  Call("Input.dispatchMouseEvent", point);
}

void Browser::Hover(const std::string& selector, double share) {
  Mouse("mouseMoved", PointIn(selector, share), false);
}

void Browser::Click(const std::string& selector) { Drag(selector, 0.5, 0.5); }

void Browser::Drag(const std::string& selector, double from_share, double to_share) {
  const Json from = PointIn(selector, from_share);
  const Json to = from_share == to_share ? from : PointIn(selector, to_share);
  Mouse("mouseMoved", from, false);
  Mouse("mousePressed", from, true);
  if (to != from) Mouse("mouseMoved", to, true);
  Mouse("mouseReleased", to, false);
}

void Browser::Tap(const std::string& selector, double share) {
  Call("Emulation.setTouchEmulationEnabled", {{"enabled", true}});
  const Json points = Json::array({PointIn(selector, share)});
  Call("Input.dispatchTouchEvent", {{"type", "touchStart"}, {"touchPoints", points}});
  Call("Input.dispatchTouchEvent", {{"type", "touchEnd"}, {"touchPoints", Json::array()}});
}

void Browser::Press(const std::string& key) {
  static const std::map<std::string, int> codes{{"Tab", 9}, {"Enter", 13}, {"ArrowLeft", 37}};
  Json event{{"type", "keyDown"}, {"key", key}};
  if (codes.contains(key)) event["windowsVirtualKeyCode"] = codes.at(key);
  if (key == "Enter" || key.size() == 1) event["text"] = key == "Enter" ? "\r" : key;
  Call("Input.dispatchKeyEvent", event);
  Call("Input.dispatchKeyEvent", {{"type", "keyUp"}, {"key", key}});
}

void Browser::Type(const std::string& text) { Call("Input.insertText", {{"text", text}}); }

void Browser::Resize(int width_px, int height_px) {
  Call("Emulation.setDeviceMetricsOverride",
       {{"width", width_px}, {"height", height_px}, {"deviceScaleFactor", 1}, {"mobile", false}});
}

int Browser::Send(const std::string& method, const Json& parameters) {
  Json command{{"id", ++calls_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) command["sessionId"] = session_;
  commands_ << command.dump() << '\0' << std::flush;
  return calls_;
}

Json Browser::Call(const std::string& method, const Json& parameters) {
  const int id = Send(method, parameters);
  for (std::string text; std::getline(replies_, text, '\0');) {
    const Json reply = Json::parse(text);
    HandleEvent(reply);
    if (reply.value("id", 0) != id) continue;
    if (!reply.contains("result")) throw std::runtime_error(text);
    return reply["result"];
  }
  throw std::runtime_error("Chromium has left: " + process_.err());
}

}  // namespace headroom
