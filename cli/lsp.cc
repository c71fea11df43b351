#include "cli/lsp.h"

#include <unistd.h>

#include "cli/common.h"
#include "lsp/language_server.h"
#include "rpc/framed_transport.h"

namespace toolgate::cli {

Result<int> lsp_command(const CommonOptions& common) {
  const auto workspace = state::open_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const state::Project& project = workspace->project;
  rpc::FramedTransport transport(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  lsp::LanguageServer server(transport, workspace->folders,
                             project.root.empty() ? project.working_folder : project.root,
                             common.workspace);
  return run_until_signal(server.serve(), all_of({}));
}

}  // namespace toolgate::cli
