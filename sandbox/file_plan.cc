#include "sandbox/file_plan.h"

#include "base/os/files.h"
#include "ruleset/engine/session_temporary.h"

namespace toolgate::sandbox {
namespace {

void add_folder(Plan& plan, const std::string& folder, Access access, const Filesystem& files) {
  if (folder != "/") {
    const auto kind = access == Access::write ? Mount::Kind::writable : Mount::Kind::read_only;
    plan.mounts.push_back({.kind = kind, .path = folder});
    return;
  }
  for (const auto& [name, kind] : files.list("/").value_or(std::vector<FolderEntry>())) {
    if (is_kernel_path("/" + name) || kind == FileKind::symlink) continue;
    add_folder(plan, "/" + name, access, files);
    plan.mounts.back().is_folder = kind == FileKind::folder;
  }
}

}  // namespace

Result<Plan> compile_file_plan(const Policy& policy, const PlanRequest& request,
                               const FileAccess& wanted, const Filesystem& files) {
  auto enforcement = choose_enforcement(request.machine, request.tier);
  TOOLGATE_CHECK(enforcement);
  Plan plan{.enforcement = std::move(*enforcement),
            .command = {.cwd = "/"},
            .limits = limits_of(policy, request.tier.level)};
  if (!request.shared_temporary.empty()) {
    plan.mounts.push_back(
        {.kind = Mount::Kind::scratch, .path = "/tmp", .source = request.shared_temporary});
    plan.landlock.push_back({"/tmp", wanted.access});
    return plan;
  }

  const bool writes = wanted.access == Access::write;
  std::string folder = writes ? parent_path(wanted.path) : wanted.path;
  while (folder != "/" && files.kind_of(folder) != FileKind::folder) folder = parent_path(folder);
  add_folder(plan, folder, wanted.access, files);
  plan.landlock = {{folder, Access::none}, {writes ? folder : wanted.path, wanted.access}};
  return plan;
}

bool is_session_temporary(const Policy& policy, const std::string& path, const Filesystem& files) {
  return ruleset::is_session_temporary(path, files, [&](EffectKind kind, const std::string& first) {
    return policy.judge_path(kind, first, FileKind::file, "").verdict == Verdict::allow;
  });
}

}  // namespace toolgate::sandbox
