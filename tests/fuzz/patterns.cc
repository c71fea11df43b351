// Globs, the patterns of each section, and whole policy files with the editor of their text.
#include "base/text.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/pattern.h"
#include "ruleset/syntax/policy_edit.h"
#include "tests/fuzz/target.h"
#include "tests/ruleset/world.h"
#include "tools/files/path_glob.h"

namespace toolgate {
namespace {

void try_globs(std::string_view glob, std::string_view text) {
  if (const std::string literal = escape_glob(text); check_glob(literal))
    require(glob_matches(literal, text), "an escaped text matches itself");
  if (check_glob(glob) && glob_matches(glob, text)) {
    for (const std::string& literal : glob_literals(glob))
      require(text.contains(literal), "the index's literals are in each match");
  }
  if (const auto filter = tools::FileFilter::parse(glob, "/work", false))
    filter->passes(split(text, '/'));
}

// A call of the built-in tool that has an effect of that kind on `subject`.
Verdict verdict_on(const World& world, EffectKind kind, std::string_view subject) {
  if (kind == EffectKind::tool)
    return world.call(Identity(Source::mcp, "s", "t" + std::string(subject)).text());
  if (kind == EffectKind::net) return world.fetch(subject);
  if (kind == EffectKind::exec)
    return world.call("builtin::bash", one_argument("command", subject));
  return kind == EffectKind::read ? world.read(subject) : world.write(subject);
}

void try_pattern(EffectKind kind, std::string_view pattern, std::string_view subject) {
  if (!parse_pattern(kind, pattern)) return;
  const auto verdict_under = [&](std::string_view list) -> std::optional<Verdict> {
    const auto file =
        parse_policy("p", format("{}.{} = {}", section_of(kind), list, json_quote(pattern)));
    if (!file) return std::nullopt;
    World world("", {"src/a.c", "link -> /etc"});
    world.inputs.layers.back().trusted = *file;
    return verdict_on(world, kind, subject);
  };
  require(verdict_under("deny") >= verdict_under("allow"), "a deny is no looser than an allow");
}

void try_policy(std::string_view text, std::string_view pattern) {
  const auto file = parse_policy("p", text);
  if (!file) return;
  World world("");
  world.inputs.layers.back().trusted = *file;
  if (const auto policy = Policy::compile(world.inputs, world.files))
    (*policy)->decide({Source::mcp, "s", "t"}, Json::trusted(R"({"path":"a","n":1})"));
  const auto edited = with_pattern("p", std::string(text), {}, std::string(pattern), Verdict::deny);
  require(!edited || parse_policy("p", *edited), "an edited policy loads");
}

void try_patterns(std::string_view input) {
  constexpr EffectKind kinds[] = {EffectKind::tool, EffectKind::read, EffectKind::write,
                                  EffectKind::net, EffectKind::exec};
  const std::size_t choice = take_choice(input, std::size(kinds) + 2);
  const std::string_view first = take_part(input);
  if (choice < std::size(kinds)) try_pattern(kinds[choice], first, input);
  if (choice == std::size(kinds)) try_globs(first, input);
  if (choice > std::size(kinds)) try_policy(first, input);
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed spans several literals.
FuzzTarget patterns_target() {
  using namespace std::string_literals;
  return {"patterns",
          try_patterns,
          {"\0mcp:s*:t_[a-c]?\f_ab"s, "\1**/src/*.c\fsrc/../src/a.c", "\2~/a/**\flink/passwd",
           "\3*.example.org:443\fhttps://a.example.org/", "\4git push --force*\fgit -C a push -f",
           "\5{a,b}/**/[!x-z]\\*é*\fa/c/d*é",
           "\6tools.allow = ['mcp:s'] # a\n[[rule]]\ntool = 'mcp'\nverdict = 'ask'\n"
           "when = { n = 1, path = { regex = 'a+' } }\n[servers.s]\ncommand = 'npx'\n"
           "effects.t.read = 'path'\n[plugins.p.t]\ncommand = ['a', '{b}']\n"
           "input_schema.properties.b.type = 'string'\n\fmcp:s:t"}};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace toolgate
