// Command lines, and the patches of agents' own tools.
#include "tests/fuzz/target.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

Verdict verdict_of(const Identity& tool, std::string_view text) {
  static const World world(R"(
exec = { default = "allow", deny = ["danger", "git push --force"], ask = ["npm publish"] }
write.default = "allow"
read.deny = [".env"]
)",
                           {"src/a.c", "src/b.c", ".env", "link -> /etc", "loop -> loop"});
  static const auto policy = world.policy();
  return policy->decide(tool, Json::trusted(one_argument("command", text))).verdict;
}

void try_line(std::string_view input) {
  const Identity bash(Source::builtin, "", "bash");
  switch (take_choice(input, 8)) {
    case 0:
      verdict_of({Source::host, "codex", "apply_patch"}, input);
      break;
    case 1:
      verdict_of({Source::host, "opencode", "bash"}, input);
      break;
    case 2:
      require(verdict_of(bash, format("danger\n{}", input)) == Verdict::deny,
              "nothing that follows hides a denied command");
      break;
    default:
      verdict_of(bash, input);
  }
}

}  // namespace

FuzzTarget shell_target() {
  return {"shell",
          try_line,
          {"\10*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** Delete File: c\n",
           "\1cd src && A=1 env -i timeout 5 sh -c 'cat *.c' 2>&1 | tail -n 3 > out",
           "\2for f in a {b,c}; do rm -rf \"$f\" || break; done; case $x in a|b) ls ;; esac",
           "\3cat <<-E; echo ${a:-`id`} $((1+2)) $'\\x41' <(ls)\n\t$(danger)\n\tE\n",
           "\4f() { git -C src push --force; }; if [[ -e a ]]; then (f) & else eval 'ls'; fi",
           "\5find . -name '*.c' -exec sed -i s/a/b/ {} + ; ln -s .env l; xargs cp l ~/x",
           "\6while read -r l; do export B=$l; sudo -u a npm publish; done < src/a.c # note"}};
}

}  // namespace toolgate
