// What the broker and the git door read of a request, a push, an ssh command and a dotenv file.
#include "base/net/request_path.h"
#include "base/text.h"
#include "gate/confine/dotenv.h"
#include "gate/outside/ssh_transfer.h"
#include "ruleset/syntax/request_pattern.h"
#include "sandbox/broker/pushes.h"
#include "sandbox/broker/request_kinds.h"
#include "tests/fuzz/target.h"

namespace toolgate {
namespace {

std::string pushed_names(std::string_view bytes, std::size_t piece) {
  sandbox::PushReader push;
  for (std::size_t at = 0; at < bytes.size() && !push.is_done(); at += piece) {
    if (!push.feed(bytes.substr(at, piece))) return "refused";
  }
  return join(mapped(push.updates(), &sandbox::RefUpdate::name), " ") + (push.is_done() ? "." : "");
}

void try_request(std::string_view text, const std::string& target) {
  const HttpHead head{.method = "POST", .target = target};
  require(!sandbox::only_reads(head) || readings_of_path(target), "a read has a plain path");
  require(sandbox::transferred_repository(head).empty() || sandbox::may_be_push(head) ||
              target.ends_with("/git-upload-pack"),
          "a login goes only to a transfer");
  sandbox::is_graphql_query(target);
  const auto pattern = parse_pattern(EffectKind::net, text);
  if (!pattern || !pattern->request) return;
  const WebRequest request{"POST", target};
  require(fits(*pattern->request, request, true) != true ||
              fits(*pattern->request, request, false) == true,
          "a deny covers all that the same allow does");
}

void try_ssh(std::string_view input) {
  const std::vector<std::string_view> words = split(input, '\f');
  const auto transfer = gate::SshTransfer::parse({words.begin(), words.end()});
  if (!transfer) return;
  const std::string both = transfer->destination + ' ' + transfer->path;
  require(!both.starts_with('-') && !transfer->path.starts_with('-') &&
              both.find_first_of(std::string_view("'\"`$\\;|&<>()\n\0", 14)) == std::string::npos,
          "neither ssh nor a shell takes any of it for more than a name");
}

void try_dotenv(std::string_view before, std::string_view after) {
  const std::string shown =
      gate::dotenv_with_placeholders(format("{}\nKEY=decoy-Value{}", before, after));
  require(!shown.contains("decoy-Value"), "no secret is shown");
}

void try_requests(std::string_view input) {
  const std::size_t choice = take_choice(input, 4);
  if (choice == 0) {
    const std::size_t piece = 1 + take_choice(input, 64);
    require(pushed_names(input, piece) == pushed_names(input, input.size() + 1),
            "a push does not depend on how its bytes arrive");
  } else if (choice == 1) {
    try_ssh(input);
  } else if (const std::string_view first = take_part(input); choice == 2) {
    try_request(first, std::string(input));
  } else {
    try_dotenv(first, input);
  }
}

}  // namespace

FuzzTarget requests_target() {
  using namespace std::string_literals;
  const std::string update =
      format("{} {} refs/heads/a", std::string(40, '0'), std::string(40, 'a'));
  return {"requests",
          try_requests,
          {"\0\7"s + format("{:04x}{}{}b\n0000PACK", update.size() + 7, update, '\0'),
           "\1-o\fSendEnv=GIT_PROTOCOL\f-p\f22\fgit@a.example\fgit-upload-pack '/a/b.git'",
           "\2GET,POST a.example/**/[a-c]*/%64\f/x/b;1/%2564/git-upload-pack",
           "\2a.example/a\f{\"query\":\"{a}\"}",
           "\3export A='b\nc' # d\nU=a://b:c@localhost/\f # e\nB=1"}};
}

}  // namespace toolgate
