#include "tools/files/ignore_rules.h"

#include <fcntl.h>

#include <ranges>
#include <utility>

#include "base/text.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t max_ignore_file_bytes = 4'000'000;

// A space at the end counts only after a backslash.
std::string_view trimmed_ignore_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  std::size_t end = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

// Git takes these as they stand, so that they match nothing.
bool has_void_name(std::string_view glob) {
  return glob.starts_with("./") || glob.contains("/./") || glob.contains("//") ||
         glob.ends_with("/.") || glob.ends_with('/');
}

}  // namespace

IgnoreRules IgnoreRules::with_file(int folder, const std::string& file, std::size_t depth) const {
  OpenedFile opened{.fd = open_exactly(folder, file, O_RDONLY)};
  if (!opened.fd || fstat(opened.fd.get(), &opened.status) != 0 ||
      !S_ISREG(opened.status.st_mode) || opened.size() > max_ignore_file_bytes) {
    return *this;
  }
  const std::string text = read_start(opened, max_ignore_file_bytes).value_or("");
  Layer layer{.outer = innermost_, .depth = depth, .lines = {}};
  for (std::string_view line : split(without_bom(text), '\n')) {
    line = trimmed_ignore_line(line);
    if (line.starts_with('#')) continue;
    const bool negated = line.starts_with('!');
    if (negated) line.remove_prefix(1);
    const bool folders_only = line.ends_with('/');
    if (folders_only) line.remove_suffix(1);
    if (line.empty() || has_void_name(line)) continue;
    if (auto glob = PathGlob::parse(line)) {
      layer.lines.push_back({std::move(*glob), negated, folders_only});
    }
  }
  IgnoreRules rules;
  rules.innermost_ = std::make_shared<const Layer>(std::move(layer));
  return rules;
}

bool IgnoreRules::ignores(PathNames path, bool is_folder) const {
  for (const Layer* layer = innermost_.get(); layer != nullptr; layer = layer->outer.get()) {
    const PathNames below = path.subspan(layer->depth);
    for (const Line& line : std::views::reverse(layer->lines)) {
      if ((is_folder || !line.folders_only) && line.glob.matches(below)) return !line.negated;
    }
  }
  return false;
}

}  // namespace toolgate::tools
