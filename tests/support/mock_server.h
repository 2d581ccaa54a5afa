#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "recorder/os/descriptor.h"

namespace headroom {

// An HTTP server on loopback that answers from a table, and 404 for the rest.
class MockServer {
 public:
  // As a status: the connection stays open and nothing is sent.
  static constexpr int kHang = 0;

  MockServer();
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  [[nodiscard]] const std::string& url() const { return url_; }
  // The path "*" stands for all that have no reply of their own. Each header ends in CRLF.
  void Serve(const std::string& path, const std::string& body, int status = 200,
             const std::string& headers = "");
  // Each with its headers and body, oldest first.
  std::vector<std::string> Requests();

 private:
  void Run();
  // Empty to hang.
  std::string ReplyTo(const std::string& request);

  Descriptor listener_;
  std::string url_;
  std::mutex mutex_;
  std::map<std::string, std::string> replies_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace headroom
