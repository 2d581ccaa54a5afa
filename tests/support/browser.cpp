#include "tests/support/browser.h"

#include <sys/stat.h>
#include <unistd.h>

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
    throw new Error(`never ${condition}: ${faults} ${document.body.innerText.slice(0, 500)}`);
  };)";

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
}

Browser::~Browser() {
  commands_.close();  // At which it leaves, with all of its processes.
  process_.Wait();
}

void Browser::Open(const std::string& url) {
  const Json outcome = Call("Page.navigate", {{"url", url}});
  if (outcome.contains("errorText")) throw std::runtime_error(outcome.dump());
  Run("await until(() => document.readyState === 'complete'); return true;");
}

Json Browser::Run(const std::string& script) {
  const Json outcome = Call("Runtime.evaluate", {{"expression", "(async () => {" + script + "})()"},
                                                 {"awaitPromise", true},
                                                 {"returnByValue", true}});
  if (outcome.contains("exceptionDetails")) throw std::runtime_error(outcome["result"].dump());
  return outcome["result"].value("value", Json());
}

Json Browser::Call(const std::string& method, const Json& parameters) {
  Json command{{"id", ++calls_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) command["sessionId"] = session_;
  commands_ << command.dump() << '\0' << std::flush;
  for (std::string text; std::getline(replies_, text, '\0');) {
    const Json reply = Json::parse(text);
    if (reply.value("id", 0) != calls_) continue;
    if (!reply.contains("result")) throw std::runtime_error(text);
    return reply["result"];
  }
  throw std::runtime_error("Chromium has left: " + process_.err());
}

}  // namespace headroom
