// toolgate changes: what staged runs wrote.
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/run/stage.h"

namespace toolgate::cli {
namespace {

// A folder is only worth a line of its own if nothing in it has one.
std::vector<StagedChange> worth_showing(const std::vector<StagedChange>& all) {
  std::set<std::string> parents;
  for (const StagedChange& change : all) parents.insert(parent_path(change.path));
  std::vector<StagedChange> shown = all;
  std::erase_if(shown, [&](const StagedChange& change) {
    return change.is_folder && parents.contains(change.path);
  });
  return shown;
}

std::string text_to_compare(const std::string& path) {
  constexpr std::size_t max_shown_bytes = std::size_t{4} << 20U;
  if (const auto target = disk().link_target(path)) return "a symlink to " + *target;
  const auto text = read_file(path, max_shown_bytes);
  if (!text) return "(a file that is too large to show)";
  return text->value_or("").contains('\0') ? format("({} bytes that are not text)", (*text)->size())
                                           : text->value_or("");
}

void show(const Stage& stage, const std::vector<StagedChange>& changes, bool with_diffs,
          bool json) {
  using Kind = StagedChange::Kind;
  std::vector<std::string> objects;
  for (const StagedChange& change : worth_showing(changes)) {
    const std::string_view kind = change_kind_names[change.kind];
    objects.push_back(JsonObject().string("path", change.path).string("kind", kind).take());
    if (json) continue;
    print(format("{:8}  {}{}", kind, visible(change.path), change.is_folder ? "/" : ""));
    if (!with_diffs || change.is_folder) continue;
    print_diff(change.kind == Kind::added ? "" : text_to_compare(stage.project_path(change)),
               change.kind == Kind::deleted ? "" : text_to_compare(stage.staged_path(change)));
  }
  if (json) print(JsonObject().raw("changes", json_array(objects)).take());
  if (!json && changes.empty()) warn("nothing is staged");
}

Result<int> apply(Stage& stage, const CommonOptions& common) {
  const auto conflicts = stage.conflicts();
  TOOLGATE_CHECK(conflicts);
  if (!conflicts->empty()) {
    warn(format(
        "nothing was applied, since these changed in the project meanwhile:\n  {}\n"
        "`toolgate changes diff` shows the staged text, and `toolgate changes discard` drops it",
        join(*conflicts, "\n  ")));
    return 1;
  }
  const auto changes = stage.changes();
  TOOLGATE_CHECK(changes);
  TOOLGATE_CHECK(stage.apply());
  show(stage, *changes, false, common.json);
  return 0;
}

}  // namespace

Result<int> changes_command(const CommonOptions& common, const std::string& action) {
  auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  auto stage = Stage::open(*workspace);
  TOOLGATE_CHECK(stage);
  if (action == "apply") return apply(*stage, common);
  if (action == "discard") {
    TOOLGATE_CHECK(stage->discard());
    return 0;
  }
  const auto changes = stage->changes();
  TOOLGATE_CHECK(changes);
  show(*stage, *changes, action == "diff", common.json);
  return 0;
}

}  // namespace toolgate::cli
