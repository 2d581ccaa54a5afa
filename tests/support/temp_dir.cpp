#include "tests/support/temp_dir.h"

#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace headroom {

namespace fs = std::filesystem;

TempDir::TempDir() {
  std::string name = fs::temp_directory_path() / "headroom-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
  chmod(path_.c_str(), 0755);
}

TempDir::~TempDir() {
  std::error_code ignored;
  chmod(path_.c_str(), 0755);
  fs::remove_all(path_, ignored);
}

void TempDir::Write(const std::string& relative, const std::string& text) const {
  const fs::path file = path_ / relative;
  fs::create_directories(file.parent_path());
  std::ofstream(path_ / ".partial", std::ios::binary) << text;
  fs::rename(path_ / ".partial", file);
}

void TempDir::Write(const std::string& folder, Files files) const {
  fs::create_directories(path_ / folder);
  for (const auto& [name, text] : files) Write(fs::path(folder) / name, text);
}

void TempDir::Remove(const std::string& relative) const { fs::remove_all(path_ / relative); }

std::string ReadFile(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

std::string OutsideTestData(const std::string& relative) {
  const char* folder = std::getenv("HEADROOM_TEST_DATA");
  if (folder == nullptr || !fs::exists(fs::path(folder) / relative)) return "";
  return fs::absolute(fs::path(folder) / relative);
}

}  // namespace headroom
