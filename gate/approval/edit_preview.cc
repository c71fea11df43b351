#include "gate/approval/edit_preview.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ranges>

#include "base/digest.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace toolgate {
namespace {

constexpr std::size_t max_previewed_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_previewed_edits = 64;

struct TextSwap {
  std::string from;
  std::string to;
};

// Empty text for a file that is yet to be made. `path` was resolved when it was judged, so any
// symlink in it now has been swapped in.
std::optional<std::string> present_text(const std::string& path) {
  const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return errno == ENOENT ? std::optional<std::string>("") : std::nullopt;
  const std::string pinned = format("/proc/self/fd/{}", file.get());
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || real_path(pinned) != path)
    return std::nullopt;
  auto text = read_file(pinned, max_previewed_bytes).value_or(std::nullopt);
  return text && text->contains('\0') ? std::nullopt : text;
}

std::string with_line_feeds(std::string_view text) {
  return replace_all(text, "\r\n", "\n");
}

std::vector<TextSwap> swaps_in(const Call& call) {
  const auto text = [](Json value) { return with_line_feeds(value.string().value_or("")); };
  const Json arguments = call.arguments();
  if (call.identity.source() == Source::builtin)
    return {{text(arguments["old_string"]), text(arguments["new_string"])}};
  std::vector<TextSwap> swaps;
  for (const Json edit : arguments["edits"].elements())
    swaps.push_back({text(edit["oldText"]), text(edit["newText"])});
  return swaps;
}

std::optional<std::string> after_swap(std::string_view text, const TextSwap& swap, bool all) {
  if (swap.from.empty()) return std::nullopt;
  std::string result;
  std::size_t count = 0;
  // Unlike find(), memmem takes linear time whatever the needle.
  while (const void* found = memmem(text.data(), text.size(), swap.from.data(), swap.from.size())) {
    const auto at = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    result.append(text.substr(0, at)).append(swap.to);
    text.remove_prefix(at + swap.from.size());
    if ((++count > 1 && !all) || result.size() > 2 * max_previewed_bytes) return std::nullopt;
  }
  if (count == 0) return std::nullopt;
  return result.append(text);
}

EditPreview whole_file_preview(const std::string& path, std::string before, std::string after) {
  std::string caveat;
  if (before == after)
    caveat = path_exists(path) ? "At most line endings change." : "It makes an empty file.";
  return {path, std::move(before), std::move(after), std::move(caveat)};
}

// Empty if there is nothing to replace.
std::string unseen_file_caveat(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0)
    return errno == ENOENT ? "" : "It may replace an existing file, not shown.";
  if (!S_ISREG(status.st_mode)) return "It writes to something that is not a plain file.";
  return format("It replaces an existing file of {} bytes, not shown.", status.st_size);
}

}  // namespace

std::optional<EditPreview> preview_edit(const Call& call, const Decision& decision,
                                        const Policy& policy) {
  const std::string& identity = call.identity.text();
  const bool is_served = call.identity.source() == Source::mcp;
  const bool writes = is_served ? identity.ends_with(":write_file") : identity == "builtin::write";
  const bool edits = is_served ? identity.ends_with(":edit_file") : identity == "builtin::edit";
  const auto effects = decision.effects | std::views::reverse;
  const auto written = std::ranges::find(effects, EffectKind::write, &JudgedEffect::kind);
  if ((!writes && !edits) || written == effects.end()) return std::nullopt;

  const std::string& path = written->target;
  std::optional<std::string> before;
  if (policy.judge_path(EffectKind::read, path, FileKind::file, call.server).verdict ==
      Verdict::allow)
    before = present_text(path);
  // Only a server's write_file replaces the line endings too.
  if (before && !(is_served && writes)) before = with_line_feeds(*before);

  if (writes) {
    const auto content = call.arguments()["content"].string();
    if (!content) return std::nullopt;
    std::string after = is_served ? *content : with_line_feeds(*content);
    if (before) return whole_file_preview(path, std::move(*before), std::move(after));
    return EditPreview{path, "", std::move(after), unseen_file_caveat(path)};
  }
  const std::vector<TextSwap> swaps = swaps_in(call);
  if (swaps.empty()) return std::nullopt;
  const bool all = !is_served && call.arguments()["replace_all"].boolean() == true;
  std::optional<std::string> after = swaps.size() > max_previewed_edits ? std::nullopt : before;
  for (const TextSwap& swap : swaps) {
    if (after) after = after_swap(*after, swap, all);
  }
  if (before && after) return whole_file_preview(path, std::move(*before), std::move(*after));
  EditPreview pieces{path, join(swaps | std::views::transform(&TextSwap::from), "\n…\n"),
                     join(swaps | std::views::transform(&TextSwap::to), "\n…\n"),
                     "The diff is made from the arguments alone, without the file's present text."};
  if (pieces.before == pieces.after) pieces.caveat += " At most line endings change.";
  return pieces;
}

std::string basis_of(const std::optional<EditPreview>& preview) {
  return preview ? sha256({sha256({preview->before}), preview->caveat}) : "";
}

}  // namespace toolgate
