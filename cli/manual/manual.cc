#include "cli/manual/manual.h"

#include <map>

#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::cli {

Result<> write_manual(const CommandHelp& program, const std::string& folder) {
  std::map<std::string, std::string> files{
      {"man/man5/toolgate.toml.5", policy_man_page()},
      {"bash-completion/completions/toolgate", bash_completion(program)},
      {"zsh/site-functions/_toolgate", zsh_completion(program)},
      {"fish/vendor_completions.d/toolgate.fish", fish_completion(program)},
      {"toolgate/policy.schema.json", policy_json_schema()}};
  for (const CommandHelp* command : program.all()) {
    files[format("man/man1/{}.1", replace_all(command->path, " ", "-"))] =
        command_man_page(*command);
  }
  for (const auto& [name, text] : files) {
    const std::string path = join_path(folder, name);
    TOOLGATE_CHECK(make_private_folders(parent_path(path)));
    TOOLGATE_CHECK(write_file(path, text));
  }
  return {};
}

}  // namespace toolgate::cli
