#pragma once

#include <fstream>
#include <string>

#include "tests/support/process.h"

namespace headroom {

// Headless Chromium with one page, driven through its DevTools pipe. Its calls throw on failure.
class Browser {
 public:
  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  // The page's `faults` then lists its script errors and what its policy has blocked.
  void Open(const std::string& url);
  // Runs the body of an async function in the page. `await until(() => ...)` polls a condition.
  Json Run(const std::string& script);

 private:
  Json Call(const std::string& method, const Json& parameters);

  TempDir folder_;
  Process process_;
  std::ofstream commands_;
  std::ifstream replies_;
  std::string session_;
  int calls_ = 0;
};

}  // namespace headroom
