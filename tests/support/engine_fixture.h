#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <memory>
#include <string>

#include "tests/support/engine.h"

namespace headroom {

class Engines : public testing::Test {
 protected:
  void SetUp() override {
    const bool possible = geteuid() == 0 && HasProgram("prometheus") && HasProgram("promtool") &&
                          HasProgram("victoria-metrics") && HasProgram("wrk");
    ASSERT_TRUE(possible || std::getenv("HEADROOM_TEST_ENGINES") == nullptr);
    if (!possible) GTEST_SKIP() << "it needs root, prometheus, victoria-metrics and wrk";
    network = std::make_unique<PrivateNetwork>();
  }

  std::unique_ptr<PrivateNetwork> network;
  TempDir folder;
};

// Its parameter is the engine's program.
class EachEngine : public Engines, public testing::WithParamInterface<std::string> {};

}  // namespace headroom
