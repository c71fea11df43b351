#include "bench/sandbox/bubblewrap.h"

#include <fstream>
#include <stdexcept>
#include <string>

namespace toolgate {
namespace {

namespace fs = std::filesystem;

Words options_for(Json mount, const fs::path& masks) {
  const std::string kind = mount["kind"].string().value();
  const std::string path = mount["path"].string().value();
  // The folder of the socket for scripts exists only during a run.
  if (path == "/run/toolgate/gate") return {"--ro-bind", masks / "folder", path};
  if (kind == "read-only") return {"--ro-bind", path, path};
  if (kind == "writable") return {"--bind", path, path};
  if (kind == "home") return {"--bind", mount["source"].string().value(), path};
  if (kind == "symlink") return {"--symlink", mount["source"].string().value(), path};
  if (kind == "empty" || kind == "scratch") return {"--tmpfs", path};
  if (kind == "generated") return {"--ro-bind", masks / "file", path};
  if (kind != "mask") throw std::runtime_error("the plan has an unknown kind of mount: " + kind);
  return {"--ro-bind", masks / (fs::is_directory(path) ? "folder" : "file"), path};
}

}  // namespace

Words bubblewrap_for(Json plan, const fs::path& folder) {
  fs::create_directories(folder / "folder");
  std::ofstream(folder / "file").close();

  Words words{"bwrap",         "--unshare-user", "--unshare-pid",    "--unshare-ipc",
              "--unshare-net", "--new-session",  "--die-with-parent"};
  const auto add = [&](const Words& more) { words.insert(words.end(), more.begin(), more.end()); };
  add({"--dev", "/dev", "--proc", "/proc"});
  const std::vector<Json> mounts = plan["mounts"].elements();
  for (const Json mount : mounts) add(options_for(mount, folder));
  for (const Json mount : mounts) {
    if (mount["kind"].string() == "empty") add({"--remount-ro", mount["path"].string().value()});
  }
  add({"--chdir", fs::current_path(), "--"});
  return words;
}

}  // namespace toolgate
