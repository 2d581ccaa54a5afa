#pragma once

#include <fstream>
#include <optional>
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

  // Loads the page afresh. Its `faults` then lists its script errors and what its policy has
  // blocked.
  void Open(const std::string& url);
  // The same, answering the browser's password prompt, or cancelling it without a password. Returns
  // how often it was asked.
  int OpenThroughPrompt(const std::string& url, const std::optional<std::string>& password);
  // Runs the body of an async function in the page. browser.cpp lists the helpers that it has.
  Json Run(const std::string& script);
  // Waits until an expression is true in the page.
  void Await(const std::string& condition);
  // Waits for an element with those words, and gives its whole text.
  std::string AwaitText(const std::string& selector, const std::string& words = "");

  // These are the input of a real mouse, finger and keyboard. Each waits for its element. A share
  // is of the element's width.
  void Hover(const std::string& selector, double share = 0.5);
  void Click(const std::string& selector);
  void Drag(const std::string& selector, double from_share, double to_share);
  void Tap(const std::string& selector, double share = 0.5);
  // Tab, Enter or ArrowLeft, or one character.
  void Press(const std::string& key);
  void Type(const std::string& text);

  void Resize(int width_px, int height_px);
  // Any method of the DevTools protocol.
  Json Call(const std::string& method, const Json& parameters);

 private:
  int Send(const std::string& method, const Json& parameters);
  void HandleEvent(const Json& event);
  Json PointIn(const std::string& selector, double share);
  void Mouse(const std::string& type, Json point, bool is_down);

  TempDir folder_;
  Process process_;
  std::ofstream commands_;
  std::ifstream replies_;
  std::string session_;
  int calls_ = 0;
  std::optional<std::string> password_;
  int prompts_ = 0;
};

}  // namespace headroom
