#include "lsp/policy_writer.h"

#include "base/os/files.h"
#include "tools/files/replace_file.h"

namespace toolgate::lsp {

Result<PolicyWriter> PolicyWriter::open(const state::PolicyLocation& location,
                                        const state::Project& project) {
  std::optional<std::string> path = real_path(location.path);
  if (!path) {
    if (path_exists(location.path))
      return fail("{} is a link that leads to no file; mend or remove it", location.name);
    const std::string folder = parent_path(location.path);
    TOOLGATE_CHECK(make_private_folders(folder));
    path = join_path(real_path(folder).value_or(folder), base_name(location.path));
  }
  // A repository could link its file to the user's policy, which needs no trust.
  if (location.needs_trust && !is_within(*path, project.root))
    return fail("{} is a link that leads out of the project; edit it by hand", location.name);
  return PolicyWriter(std::move(*path), project.root);
}

Result<> PolicyWriter::write(std::string_view text) const {
  TOOLGATE_CHECK(tools::replace_file({.path = path_, .project = root_}, text));
  return {};
}

}  // namespace toolgate::lsp
