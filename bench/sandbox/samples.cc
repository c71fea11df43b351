#include "bench/sandbox/samples.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/format.h"
#include "base/json.h"

namespace toolgate {

namespace fs = std::filesystem;

void add_tree(const fs::path& root, int folders, int files) {
  for (int folder = 0; folder < folders; ++folder) {
    const fs::path place = root / format("group{}/part{}", folder / 20, folder);
    fs::create_directories(place);
    for (int file = 0; file < files; ++file)
      std::ofstream(place / format("file{}.js", file))
          << format("export const value = {};\n", file);
  }
}

std::string fill_registry(const fs::path& registry, const std::string& url) {
  constexpr int packages = 100;
  JsonObject dependencies;
  for (int number = 0; number < packages; ++number) {
    const std::string name = format("sample{}", number);
    const fs::path package = registry / "package";
    add_tree(package, 5, 10);
    std::ofstream(package / "package.json") << format(R"({{"name":"{}","version":"1.0.0"}})", name);
    output_of({"tar", "-czf", registry / (name + ".tgz"), "-C", registry, "package"});
    std::ofstream(registry / name) << format(
        R"({{"name":"{0}","dist-tags":{{"latest":"1.0.0"}},"versions":{{"1.0.0":{{"name":"{0}","version":"1.0.0","dist":{{"tarball":"{1}/{0}.tgz"}}}}}}}})",
        name, url);
    dependencies.string(name, "1.0.0");
  }
  return dependencies.take();
}

double milliseconds_inside(const Words& launcher, const std::string& before,
                           const std::string& line) {
  sync();
  const std::string timed = format(
      "set -e; {}; date +%s%N >times; {{ {}; }} >/dev/null; date +%s%N >>times", before, line);
  output_of(launcher + Words{"sh", "-c", timed});
  std::ifstream times("times");
  double start = 0;
  double end = 0;
  times >> start >> end;
  return (end - start) / 1e6;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace toolgate
