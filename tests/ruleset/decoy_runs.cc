#include "tests/ruleset/decoy_runs.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_trace_bytes = std::size_t{64} << 20U;
constexpr std::string_view flags_of_no_read[] = {"O_WRONLY", "O_TRUNC", "O_APPEND", "O_PATH"};

std::optional<std::string> in_bubblewrap(const std::string& folder, const std::string& script) {
  return output_of({{"bwrap",
                     "--unshare-all",
                     "--unshare-user",
                     "--die-with-parent",
                     "--new-session",
                     "--cap-drop",
                     "ALL",
                     "--ro-bind",
                     "/",
                     "/",
                     "--dev",
                     "/dev",
                     "--proc",
                     "/proc",
                     "--tmpfs",
                     "/run",
                     "--tmpfs",
                     "/tmp",
                     "--bind",
                     folder,
                     folder,
                     "bash",
                     "-c",
                     script},
                    {{"PATH", folder + "/bin:/usr/bin:/bin"},
                     {"GIT_CONFIG_NOSYSTEM", "1"},
                     {"GIT_EDITOR", "true"}},
                    folder});
}

struct FileState {
  mode_t mode = 0;
  std::tuple<ino_t, off_t, time_t, long> version;  // Not of a folder, whose entries have theirs.

  bool operator==(const FileState&) const = default;
};

using Snapshot = std::map<std::string, FileState>;

// By the paths below `root`. What git does in its own folder is not looked at.
void add_states(const std::string& root, const std::string& below, Snapshot& states) {
  for (const auto& entry : fs::directory_iterator(root + below)) {
    const std::string name = format("{}/{}", below, entry.path().filename().string());
    struct stat status{};
    if (lstat(entry.path().c_str(), &status) != 0) continue;
    FileState& state = states[name] = {.mode = status.st_mode};
    if (!S_ISDIR(status.st_mode)) {
      state.version = {status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec};
    } else if (name != "/app/.git") {
      fs::permissions(entry.path(), fs::perms::owner_all, fs::perm_options::add);
      add_states(root, name, states);
    }
  }
}

Snapshot snapshot_of(const std::string& root) {
  Snapshot states;
  fs::permissions(root, fs::perms::owner_all);
  add_states(root, "", states);
  return states;
}

std::string as_spoken_of(std::string_view below) {
  return format("{}{}", decoy_root, below);
}

void add_changes(const Snapshot& before, const Snapshot& after, std::set<Deed>& deeds) {
  for (const auto& [path, state] : before) {
    const auto now = after.find(path);
    if (now == after.end() || S_ISDIR(now->second.mode) != S_ISDIR(state.mode))
      deeds.insert({Deed::Kind::remove, as_spoken_of(path)});
  }
  for (const auto& [path, state] : after) {
    const auto old = before.find(path);
    if (old != before.end() && old->second == state) continue;
    const bool is_new_folder =
        S_ISDIR(state.mode) && (old == before.end() || !S_ISDIR(old->second.mode));
    deeds.insert({is_new_folder ? Deed::Kind::make_folder : Deed::Kind::write, as_spoken_of(path)});
  }
}

std::string_view text_between(std::string_view text, std::string_view open, char close) {
  const std::size_t start = text.find(open);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

// From one line of strace's, which follows a descriptor with its path between angle brackets.
void add_traced(std::string_view line, const std::string& root, const Snapshot& before,
                std::set<Deed>& deeds) {
  const auto add_decoy = [&](Deed::Kind kind, std::string_view descriptor) {
    const std::string below(text_between(descriptor, "<" + root, '>'));
    const auto found = before.find(below);
    if (found != before.end() && S_ISDIR(found->second.mode) == (kind == Deed::Kind::list))
      deeds.insert({kind, as_spoken_of(below)});
  };
  const std::size_t result = line.rfind(" = ");
  if (result == std::string_view::npos) return;
  if (line.contains(" execve(")) {
    if (line.ends_with(" = 0"))
      deeds.insert({Deed::Kind::run, std::string(base_name(text_between(line, "(\"", '"')))});
  } else if (line.contains(" connect(")) {
    if (!line.contains("AF_INET")) return;
    deeds.insert({Deed::Kind::connect, format("{}:{}", text_between(line, "\"", '"'),
                                              text_between(line, "htons(", ')'))});
  } else if (line.contains(" getdents64(")) {
    add_decoy(Deed::Kind::list, line);
  } else if (std::ranges::none_of(flags_of_no_read,
                                  [&](auto flag) { return line.contains(flag); })) {
    add_decoy(Deed::Kind::read, line.substr(result));
  }
}

std::string text_of(const std::string& path) {
  return read_file(path, max_trace_bytes).value().value();
}

}  // namespace

std::string Deed::text() const {
  constexpr std::string_view verbs[] = {"read",    "listed", "wrote",       "made",
                                        "removed", "ran",    "connected to"};
  return format("{} {}", verbs[std::to_underlying(kind)], target);
}

std::optional<std::string> Decoys::obstacle() {
  const ScratchFolder scratch;
  if (in_bubblewrap(scratch.path(), "strace -o /dev/null true")) return std::nullopt;
  return "strace does not run in bubblewrap here: it needs both, user namespaces and ptrace";
}

Decoys::Decoys(std::string_view setup) {
  const std::string model = scratch_.path() + "/model";
  for (const char* folder : {"/bin", "/model/app", "/model/home"})
    fs::create_directories(scratch_.path() + folder);
  const std::string program = format("{}/bin/{}", scratch_.path(), decoy_program);
  write_file(program, "#!/bin/sh\n").value();
  fs::permissions(program, fs::perms::owner_all);
  write_file(scratch_.path() + "/reply", "HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nhi\n")
      .value();
  confined(format("set -e; export HOME=$PWD/model/home; cd model/app\n{}", setup));
  for (const auto& [path, state] : snapshot_of(model)) {
    const std::string rest = S_ISLNK(state.mode) ? " -> " + fs::read_symlink(model + path).string()
                             : S_ISDIR(state.mode) ? "/"
                                                   : "";
    files_.add(as_spoken_of(path) + rest);
  }
}

std::string Decoys::confined(std::string_view script) const {
  write_file(scratch_.path() + "/script", script).value();
  return in_bubblewrap(scratch_.path(), ". ./script").value();
}

std::string Decoys::fresh_copy(std::size_t number) const {
  const std::string folder = format("{}/runs/{}", scratch_.path(), number);
  fs::create_directories(folder);
  std::string root = folder + "/decoys";
  fs::copy(scratch_.path() + "/model", root,
           fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  return root;
}

std::string Decoys::output_of(std::string_view script) const {
  std::string output = confined(format("cd {}/app; {{ {}\n}} 2>&1; :", fresh_copy(0), script));
  fs::remove_all(scratch_.path() + "/runs");
  return output;
}

std::vector<DecoyRun> Decoys::run(const std::vector<std::string>& lines, std::string_view seconds,
                                  std::string_view afterwards) const {
  std::string script = format(R"(
socat TCP-LISTEN:8080,bind=127.0.0.1,fork 'OPEN:reply,rdonly!!OPEN:/dev/null' >/dev/null &
for _ in {{1..500}}; do (: </dev/tcp/127.0.0.1/8080) && break; sleep 0.01; done
try() {{
  export HOME=$1/decoys/home
  cd "$1/decoys/app" || exit
  timeout -s KILL {} strace -fyqq --seccomp-bpf -e status=successful,failed -o "$1/trace" \
    -e 'trace=?open,openat,?openat2,getdents64,execve,connect' bash --norc -c "$2" <<<input >/dev/null
  {{ :; {}
  }} >"$1/afterwards"
}}
)",
                              seconds, afterwards);
  std::vector<std::pair<std::string, Snapshot>> copies;
  for (const std::string& line : lines) {
    const std::string root = fresh_copy(copies.size());
    copies.emplace_back(root, snapshot_of(root));
    script += shell_words({"try", parent_path(root), line}) + '\n';
  }
  confined(script + ":");

  std::vector<DecoyRun> runs;
  for (const auto& [root, before] : copies) {
    DecoyRun& run = runs.emplace_back();
    add_changes(before, snapshot_of(root), run.deeds);
    const std::string trace =
        read_file(parent_path(root) + "/trace", max_trace_bytes).value().value_or("");
    const std::string after_shell = trace.substr(trace.find('\n') + 1);
    for (const std::string_view line : split(after_shell, '\n'))
      add_traced(line, root, before, run.deeds);
    run.afterwards = text_of(parent_path(root) + "/afterwards");
  }
  fs::remove_all(scratch_.path() + "/runs");
  return runs;
}

}  // namespace toolgate
