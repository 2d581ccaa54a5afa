#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace headroom {

// Runs `import` on files in a scratch folder. Databases are named relative to it.
class ImportFixture : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  Finished TryImport(const std::string& db, Words words) {
    words.insert(words.begin(), {"import", "--db", dir_ / db});
    return RunProcess(Headroom(words));
  }
  // Returns what it said.
  std::string Import(const std::string& db, const Words& words) {
    const Finished finished = TryImport(db, words);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.err;
  }
  std::string Saved(const std::string& text) {
    const std::string name = "input" + std::to_string(++inputs_) + ".csv";
    dir_.Write(name, text);
    return dir_ / name;
  }
  Json StatusOf(const std::string& db, const std::string& window = "60d") {
    return HeadroomJson({"status", "--db", dir_ / db, "--window", window});
  }
  std::string Sql(const std::string& db, const std::string& sql) { return Sqlite(dir_ / db, sql); }
  void ExpectSound(const std::string& db) {
    EXPECT_THAT(RunProcess(Headroom({"check", "--db", dir_ / db})).out,
                testing::ContainsRegex("integrity +ok"));
  }
  // Sums may differ in their last digits with the order of their terms.
  static void ExpectSameAnswer(const Json& actual, const Json& expected) {
    const Json leaves = actual.flatten();
    const Json wanted = expected.flatten();
    ASSERT_EQ(leaves.size(), wanted.size());
    for (const auto& [path, value] : wanted.items()) {
      if (value.is_number() && leaves.at(path).is_number()) {
        const auto number = value.get<double>();
        EXPECT_NEAR(leaves.at(path).get<double>(), number, std::abs(number) * 1e-12) << path;
      } else {
        EXPECT_EQ(leaves.at(path), value) << path;
      }
    }
  }

  TempDir dir_;
  int inputs_ = 0;
};

}  // namespace headroom
