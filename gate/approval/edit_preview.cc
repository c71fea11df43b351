#include "gate/approval/edit_preview.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ranges>

#include "base/digest.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/approval/file_change.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_previewed_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_previewed_edits = 64;
constexpr std::string_view may_replace_caveat = "It may replace an existing file, not shown.";

// Empty text for a file that is yet to be made. `path` was resolved when it was judged, so any
// symlink in it now has been swapped in.
std::optional<std::string> present_text(const std::string& path) {
  const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return errno == ENOENT ? std::optional<std::string>("") : std::nullopt;
  const std::string pinned = file.way();
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || real_path(pinned) != path)
    return std::nullopt;
  auto text = read_file(pinned, max_previewed_bytes).value_or(std::nullopt);
  return text && text->contains('\0') ? std::nullopt : text;
}

// Unlike find(), memmem takes linear time whatever the needle.
std::size_t place_of(std::string_view needle, std::string_view text) {
  const void* found = memmem(text.data(), text.size(), needle.data(), needle.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::optional<std::string> after_swap(std::string_view text, const TextSwap& swap) {
  constexpr std::size_t nowhere = std::string_view::npos;
  std::size_t at = swap.from.empty() ? nowhere : place_of(swap.from, text);
  if (at == nowhere) return std::nullopt;
  if (!swap.is_everywhere && place_of(swap.from, text.substr(at + 1)) != nowhere)
    return std::nullopt;
  std::string result;
  for (; at != nowhere; at = place_of(swap.from, text)) {
    result.append(text.substr(0, at)).append(swap.to);
    text.remove_prefix(at + swap.from.size());
    if (result.size() > 2 * max_previewed_bytes) return std::nullopt;
  }
  return result.append(text);
}

std::optional<std::string> after_swaps(std::string text, const FileChange& change) {
  if (change.swaps.size() > max_previewed_edits) return std::nullopt;
  if (change.swaps_lines) text = format("\n{}{}", text, text.ends_with('\n') ? "" : "\n");
  for (const TextSwap& swap : change.swaps) {
    auto after = swap.from == "\n" && change.swaps_lines ? std::nullopt : after_swap(text, swap);
    if (!after) return std::nullopt;
    text = std::move(*after);
  }
  return text.substr(change.swaps_lines ? 1 : 0);
}

std::string joined_pieces(const FileChange& change, std::string TextSwap::* side) {
  std::vector<std::string_view> pieces;
  pieces.reserve(change.swaps.size());
  for (const TextSwap& swap : change.swaps)
    pieces.push_back(std::string_view(swap.*side).substr(change.swaps_lines ? 1 : 0));
  return join(pieces, change.swaps_lines ? "…\n" : "\n…\n");
}

// The one file, or the folder that holds them all. Empty if the call changes none.
std::string changed_place(const Decision& decision) {
  std::string place;
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind != EffectKind::write && effect.kind != EffectKind::remove) continue;
    if (!effect.target.starts_with('/')) return "";
    if (place.empty()) place = effect.target;
    while (!is_within(effect.target, place)) place = parent_path(place);
  }
  return place;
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
    return errno == ENOENT ? "" : std::string(may_replace_caveat);
  if (!S_ISREG(status.st_mode)) return "It writes to something that is not a plain file.";
  return format("It replaces an existing file of {} bytes, not shown.", status.st_size);
}

}  // namespace

std::optional<EditPreview> preview_edit(const Call& call, const Decision& decision,
                                        const Policy& policy) {
  std::optional<FileChange> change = change_asked_by(call.identity, call.arguments());
  if (!change) return std::nullopt;
  const auto effects = decision.effects | std::views::reverse;
  const auto written = std::ranges::find(effects, EffectKind::write, &JudgedEffect::kind);
  const bool is_one_file = change->fits_one_file && written != effects.end();
  const std::string path = is_one_file ? written->target : changed_place(decision);
  if (path.empty()) return std::nullopt;

  std::optional<std::string> before;
  if (is_one_file &&
      policy.judge_path(EffectKind::read, path, FileKind::file, call.server).verdict ==
          Verdict::allow)
    before = present_text(path);
  if (before && change->keeps_line_endings) before = with_line_feeds(*before);

  if (auto& content = change->content) {
    if (before) return whole_file_preview(path, std::move(*before), std::move(*content));
    return EditPreview{path, "", std::move(*content),
                       is_one_file ? unseen_file_caveat(path) : std::string(may_replace_caveat)};
  }
  if (before) {
    if (auto after = after_swaps(*before, *change))
      return whole_file_preview(path, std::move(*before), std::move(*after));
  }
  EditPreview pieces{path, joined_pieces(*change, &TextSwap::from),
                     joined_pieces(*change, &TextSwap::to),
                     "The diff is made from the arguments alone, without the file's present text."};
  if (is_one_file && pieces.before == pieces.after)
    pieces.caveat += " At most line endings change.";
  return pieces;
}

std::string basis_of(const std::optional<EditPreview>& preview) {
  return preview ? sha256({sha256({preview->before}), preview->caveat}) : "";
}

}  // namespace toolgate::gate
