#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <utility>

namespace headroom {

using Files = std::initializer_list<std::pair<std::string, std::string>>;

// A scratch folder, removed with all in it. Anyone may read it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& relative) const { return path_ / relative; }

  // Makes its folders, and replaces the file in one step.
  void Write(const std::string& relative, const std::string& text) const;
  void Write(const std::string& folder, Files files) const;
  void Remove(const std::string& relative) const;

 private:
  std::filesystem::path path_;
};

// Empty if it cannot be read.
std::string ReadFile(const std::filesystem::path& file);

// A file under $HEADROOM_TEST_DATA, or empty when there is none and the test should skip.
std::string OutsideTestData(const std::string& relative);

}  // namespace headroom
