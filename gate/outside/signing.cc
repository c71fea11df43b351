#include "gate/outside/signing.h"

#include <unistd.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_signature_bytes = std::size_t{64} << 10U;

// So that the key signs no mail, release or login.
bool is_commit_or_tag(const std::string& object) {
  return RE2::PartialMatch(
      object, RE2(R"(\A(tree [0-9a-f]{40,64}\n(parent [0-9a-f]{40,64}\n)*author .*\ncommitter |)"
                  R"(object [0-9a-f]{40,64}\ntype \w+\ntag .*\ntagger ))",
                  RE2::Latin1));
}

std::string program_in(const GitSettings& settings, std::string_view format_name,
                       std::string usual) {
  std::string named = settings.value_of(format("gpg.{}.program", format_name));
  if (named.empty() && format_name == "openpgp") named = settings.value_of("gpg.program");
  return named.empty() ? std::move(usual) : named;
}

Task<Result<std::string>> signature_by_ssh(std::string object, GitSettings settings,
                                           std::string project, std::string scratch) {
  const std::string file = join_path(scratch, "signed-" + random_hex(8));
  const ScopeExit tidy([&] {
    for (const char* ending : {"", ".pub", ".sig"}) unlink((file + ending).c_str());
  });
  std::string key = settings.value_of("user.signingkey");
  Result<> written = write_file(file, object);
  if (key.starts_with("key::") || key.starts_with("ssh-")) {
    if (written) written = write_file(file + ".pub", key.substr(key.starts_with("key::") ? 5 : 0));
    key = file + ".pub";
  }
  if (!written) co_return std::unexpected(written.error());
  if (key.empty()) co_return fail("git's user.signingKey is not set");
  Command command =
      outside_command({program_in(settings, "ssh", "ssh-keygen"), "-Y", "sign", "-n", "git", "-f",
                       absolute_path(key, project, environment_variable("HOME")), file},
                      project);
  const Result<std::string> ran = co_await output_outside(std::move(command));
  if (!ran) co_return ran;
  co_return text_or_empty(file + ".sig", max_signature_bytes);
}

}  // namespace

// A sandbox can set `commit.gpgSign` in the repository, so there only a key counts.
bool signs(const GitSettings& settings) {
  return !settings.value_of("user.signingkey").empty() ||
         std::ranges::any_of(settings.all, [](const GitSetting& setting) {
           return setting.key.ends_with(".gpgsign") && setting.value != "false" &&
                  !setting.file.contains("/.git/");
         });
}

Task<Result<std::string>> signature_of(std::string object, GitSettings settings,
                                       std::string project, std::string scratch) {
  if (!is_commit_or_tag(object)) co_return fail("only a commit or a tag is signed");
  const std::string kind = settings.value_of("gpg.format");
  if (kind == "ssh") co_return co_await signature_by_ssh(object, settings, project, scratch);
  std::string key = settings.value_of("user.signingkey");
  if (key.empty()) key = format("<{}>", settings.value_of("user.email"));
  const std::string program =
      kind == "x509" ? program_in(settings, kind, "gpgsm") : program_in(settings, "openpgp", "gpg");
  Command command = outside_command({program, "--status-fd=2", "-bsau", key}, project);
  co_return co_await output_outside(std::move(command), std::move(object));
}

}  // namespace toolgate::gate
