#include "tests/support/testing.h"

#include <absl/strings/str_split.h>

#include <cstdlib>
#include <fstream>

namespace adrank {

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "adrank-test-XXXXXX";
  path_ = mkdtemp(name.data());
}

std::string ScratchFolder::Write(const std::string& name, std::string_view content) const {
  create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << content;
  return Path(name);
}

std::string DataPath(const std::string& name) {
  const char* folder = secure_getenv("ADRANK_DATA");
  return std::filesystem::path(folder != nullptr ? folder : ADRANK_SOURCE_DIR "/../shared/data") /
         name;
}

std::vector<std::map<std::string, std::string>> ReadPlainCsv(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> names = absl::StrSplit(line, ',');
  std::vector<std::map<std::string, std::string>> rows;
  while (std::getline(file, line)) {
    const std::vector<std::string> values = absl::StrSplit(line, ',');
    auto& row = rows.emplace_back();
    for (size_t i = 0; i < names.size(); ++i) row[names[i]] = values.at(i);
  }
  EXPECT_FALSE(rows.empty()) << path;
  return rows;
}

}  // namespace adrank
