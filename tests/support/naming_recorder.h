#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace headroom {

// A container id that is one hex digit repeated.
inline std::string HexId(char digit) { return std::string().append(64, digit); }

// A fixture for what arrives from the namer's threads at some later tick. Its host knows alice.
class NamingRecorder : public testing::Test, public FakeRecorder {
 protected:
  NamingRecorder() {
    host.Write("etc/passwd", "root:x:0:0::/root:/bin/sh\nalice:x:1000:1000::/home/alice:/bin/sh\n");
  }

  // Ticks until a query gives what is expected. The ticks are short, so that an ended container's
  // last word is not too late on a busy machine.
  testing::AssertionResult Becomes(const std::string& sql, const std::string& expected) {
    std::string answer;
    const bool came = Eventually([&] {
      Tick(10);
      answer = Sql(sql);
      return answer == expected;
    });
    if (came) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it stayed\n" << answer << "\ninstead of\n" << expected;
  }

  [[nodiscard]] bool FileHolds(const std::string& text) const {
    return (ReadFile(file()) + ReadFile(file() + "-wal")).find(text) != std::string::npos;
  }
};

}  // namespace headroom
