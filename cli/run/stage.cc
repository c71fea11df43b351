#include "cli/run/stage.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "cli/run/overlay_changes.h"

namespace toolgate::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_baseline_bytes = std::size_t{1} << 30U;

// A file is replaced in one step, so a failure leaves it whole.
Result<> apply_change(const StagedChange& change, const std::string& from, const std::string& to) {
  std::error_code error;
  if (change.kind == StagedChange::Kind::deleted) {
    fs::remove(to, error);
  } else if (change.is_folder) {
    fs::create_directory(to, error);
  } else {
    const std::string draft = join_path(parent_path(to), ".toolgate-" + random_hex(4));
    fs::copy(from, draft, fs::copy_options::copy_symlinks, error);
    if (!error) fs::rename(draft, to, error);
    if (error) std::ignore = remove_tree(draft);
  }
  if (error)
    return fail("cannot apply {}: {}; the rest is still staged", visible(change.path),
                error.message());
  return {};
}

}  // namespace

Result<sandbox::Overlay> stage_overlay(const state::Workspace& workspace) {
  const std::string& root = workspace.project.root;
  if (root.empty()) return fail("writes are staged for a project, and / and home are none");
  const std::string folder =
      join_path(workspace.folders.state, "stages/" + sha256({root}).substr(0, 16));
  if (is_within(folder, root))
    return fail("writes cannot be staged while the state folder is inside the project");
  return sandbox::Overlay{.folder = root, .upper = folder + "/upper", .work = folder + "/work"};
}

Result<Stage> Stage::open(const state::Workspace& workspace) {
  auto overlay = stage_overlay(workspace);
  TOOLGATE_CHECK(overlay);
  Stage stage;
  stage.overlay_ = std::move(*overlay);
  TOOLGATE_CHECK(make_private_folders(stage.file("")));
  stage.lock_ = Fd(::open(stage.file("").c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(stage.lock_.get(), LOCK_EX | LOCK_NB) != 0)
    return fail("a staged run is going on in this project; wait for it to end");
  return stage;
}

std::string Stage::staged_path(const StagedChange& change) const {
  return join_path(overlay_.upper, change.path);
}

std::string Stage::project_path(const StagedChange& change) const {
  return join_path(overlay_.folder, change.path);
}

Result<> Stage::begin_run() {
  TOOLGATE_CHECK(end_run());  // The last one may have been killed.
  std::error_code error;
  fs::create_directory(overlay_.upper, overlay_.folder, error);
  if (error) return fail("cannot make {}: {}", overlay_.upper, error.message());
  TOOLGATE_CHECK(make_private_folders(overlay_.work));
  return write_file(file("started"), "");
}

Result<> Stage::end_run() const {
  TOOLGATE_CHECK(drop_unchanged_copies(overlay_));
  auto known = baseline();
  TOOLGATE_CHECK(known);
  std::string text;
  for (const auto& [path, was] : *known) text += format("{1}{0}{2}{0}", '\0', path, was);
  return write_file(file("baseline"), text);
}

Result<std::vector<StagedChange>> Stage::changes() const {
  return overlay_changes(overlay_);
}

Result<std::vector<std::string>> Stage::conflicts() const {
  auto known = baseline();
  TOOLGATE_CHECK(known);
  auto all = changes();
  TOOLGATE_CHECK(all);
  std::vector<std::string> paths;
  for (const StagedChange& change : *all) {
    const bool is_new = paths.empty() || paths.back() != change.path;
    if (is_new && (*known)[change.path] != stamp(change)) paths.push_back(change.path);
  }
  return paths;
}

Result<> Stage::apply() {
  auto all = changes();
  TOOLGATE_CHECK(all);
  for (const StagedChange& change : *all)
    TOOLGATE_CHECK(apply_change(change, staged_path(change), project_path(change)));
  // Last, since a folder's mode may keep anything from being put in it.
  for (const StagedChange& change : *all) {
    if (!change.is_folder || change.kind != StagedChange::Kind::added) continue;
    std::error_code ignored;
    fs::permissions(project_path(change), fs::status(staged_path(change), ignored).permissions(),
                    ignored);
  }
  return discard();
}

Result<> Stage::discard() {
  for (const std::string& path : {overlay_.upper, overlay_.work, file("baseline"), file("started")})
    TOOLGATE_CHECK(remove_tree(path));
  return {};
}

// What each changed path was in the project when a run first changed it.
Result<Stage::Baseline> Stage::baseline() const {
  auto text = read_file(file("baseline"), max_baseline_bytes);
  TOOLGATE_CHECK(text);
  auto all = changes();
  TOOLGATE_CHECK(all);
  const std::string recorded = text->value_or("");
  const auto fields = split(recorded, '\0');
  Baseline known;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) known.emplace(fields[i], fields[i + 1]);
  for (const StagedChange& change : *all) {
    const std::string now = stamp(change);
    // The project's file may have been edited, or deleted, after the overlay copied it.
    const std::string path = project_path(change);
    const bool was_deleted = now == "missing" && is_copied_up(staged_path(change)) &&
                             changed_after(parent_path(path), file("started"));
    const bool was_edited = now != "folder" && changed_after(path, file("started"));
    known.try_emplace(change.path, was_deleted || was_edited ? "unknown" : now);
  }
  return known;
}

std::string Stage::file(std::string_view name) const {
  return join_path(parent_path(overlay_.upper), name);
}

// A folder changes with what is in it, and each of those is looked at for itself.
std::string Stage::stamp(const StagedChange& change) const {
  std::error_code ignored;
  const std::string path = project_path(change);
  return fs::is_directory(fs::symlink_status(path, ignored)) ? "folder" : file_stamp(path);
}

}  // namespace toolgate::cli
