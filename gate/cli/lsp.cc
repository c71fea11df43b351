#include "gate/cli/lsp.h"

#include <unistd.h>

#include "gate/cli/common.h"
#include "gate/lsp/framed_transport.h"
#include "gate/lsp/language_server.h"

namespace toolgate {

Result<int> lsp_command(const CommonOptions& common) {
  const auto workspace = open_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const Project& project = workspace->project;
  FramedTransport transport(Fd::duplicate(STDIN_FILENO), Fd::duplicate(STDOUT_FILENO));
  LanguageServer server(transport, workspace->folders,
                        project.root.empty() ? project.working_folder : project.root,
                        common.workspace);
  return run_until_signal(server.serve(), all_of({}));
}

}  // namespace toolgate
