#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include <gmock/gmock.h>

#include "base/text.h"
#include "tests/tools/file_tools_fixture.h"

namespace toolgate::tools {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;
using namespace std::string_literals;

class FileTools : public ScratchProject {
 protected:
  std::string write(std::string_view path, std::string_view content) const {
    return call("write", path, JsonObject().string("content", content).take());
  }

  std::string edit(std::string_view path, std::string_view old, std::string_view fresh,
                   bool all = false) const {
    JsonObject more;
    more.string("old_string", old).string("new_string", fresh).boolean("replace_all", all);
    return call("edit", path, more.take());
  }
};

int status_of_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body());
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(FileTools, DefinitionsAreValid) {
  for (const FileTool& tool : file_tools()) {
    const Json definition = Json::parse(tool.definition).value();
    EXPECT_EQ(definition["name"].string(), tool.name);
    EXPECT_TRUE(check_schema(definition["inputSchema"])) << tool.name;
    EXPECT_EQ(definition["annotations"]["readOnlyHint"].boolean(),
              tool.name != "write" && tool.name != "edit" && tool.name != "delete");
  }
}

TEST_F(FileTools, ReadPagesNumberedLines) {
  put("a", "\uFEFFone\r\ntw\xFFo\n\nfour");
  EXPECT_THAT(
      call("read", "a"),
      StartsWith("     1\tone\n     2\ttw\uFFFDo\n     3\t\n     4\tfour\n[U+FFFD stands for"));
  EXPECT_EQ(call("read", "a", R"({"offset":3,"limit":1})"),
            "     3\t\n[Lines 3-3 of 4. For more, call read with offset=4.]");
  EXPECT_THAT(call("read", "a", R"({"offset":1e30})"), StartsWith("error: a has only 4 lines"));
  put("short", std::string(5000, '\n'));
  EXPECT_THAT(call("read", "short"), EndsWith("of 5000. For more, call read with offset=2001.]"));
  put("wide", replace_all(std::string(500, '\n'), "\n", std::string(999, 'x') + '\n'));
  EXPECT_THAT(call("read", "wide"), EndsWith("offset=51.]"));
}

TEST_F(FileTools, ReadCutsALongLineWhoseEndingStraddlesTwoReads) {
  put("a", format("{:x<65535}\r\nnext\n", ""));
  EXPECT_THAT(call("read", "a"), EndsWith("x… [line cut: 63535 more bytes]\n     2\tnext\n"));
}

TEST_F(FileTools, ReadSaysWhatIsNotText) {
  put("binary", "a\0b"s);
  put("wide", "\xFF\xFEx\0"s);
  put("empty", "");
  put("words", "GIF89a is a format");
  put("image", "GIF89a\0"s);
  put("huge", "\x89PNG\r\n\x1A\n");
  std::filesystem::resize_file(at("huge"), 100'000'000);
  EXPECT_THAT(call("read", "binary"), HasSubstr("(3 bytes) is a binary file"));
  EXPECT_THAT(call("read", "wide"), HasSubstr("UTF-16"));
  EXPECT_EQ(call("read", "empty"), "[empty is empty.]");
  EXPECT_THAT(call("read", "none"), HasSubstr("does not exist"));
  EXPECT_THAT(call("read", ""), HasSubstr("is a folder"));
  EXPECT_THAT(call("read", "words"), HasSubstr("is a format"));
  EXPECT_EQ(result_of("read", "image", "{}"),
            R"({"content":[{"type":"image","mimeType":"image/gif","data":"R0lGODlhAA=="}]})");
  EXPECT_THAT(call("read", "huge"), HasSubstr("the limit is"));
}

TEST_F(FileTools, NoToolFollowsASymlinkOrWaitsForAFifo) {
  put("real/a", "decoy");
  std::filesystem::create_symlink("real", at("folder"));
  std::filesystem::create_symlink("real/a", at("link"));
  ASSERT_EQ(mkfifo(at("pipe").c_str(), 0600), 0);
  for (const auto& [path, cause] : {std::pair{"folder/a", "became a symlink"},
                                    {"link", "became a symlink"},
                                    {"pipe", "is a FIFO"}}) {
    for (const std::string& text :
         {call("read", path), write(path, "x"), edit(path, "decoy", "x"), call("list", path),
          call("glob", path, R"({"pattern":"*"})"), call("grep", path, R"({"pattern":"d"})")}) {
      EXPECT_THAT(text, HasSubstr(cause));
    }
  }
  EXPECT_THAT(write("folder/new/b", "x"), HasSubstr("became a symlink"));
  EXPECT_THAT(call("delete", "folder/a"), HasSubstr("became a symlink"));
  EXPECT_EQ(call("list", "real"), "a\n");
  EXPECT_EQ(call("grep", "", R"({"pattern":"d"})"), "real/a:1:decoy\n");
}

TEST_F(FileTools, WriteMakesFoldersAndKeepsTheMode) {
  EXPECT_EQ(write("x/y/a", "one\n"), "Created x/y/a (1 line).");
  std::filesystem::permissions(at("x/y/a"), std::filesystem::perms{0751});
  std::ifstream reader(at("x/y/a"));
  EXPECT_EQ(write("x/y/a", "two"), "Replaced x/y/a (1 line).");
  EXPECT_EQ(reader.get(), 'o');
  EXPECT_EQ(std::filesystem::status(at("x/y/a")).permissions(), std::filesystem::perms{0751});
  std::filesystem::permissions(at("x/y/a"), std::filesystem::perms{0444});
  EXPECT_THAT(write("x/y/a", "three"), HasSubstr("read-only"));
  EXPECT_THAT(edit("x/y/a", "two", "three"), HasSubstr("read-only"));
  EXPECT_EQ(bytes_of("x/y/a"), "two");
  EXPECT_EQ(call("list", "x/y"), "a\n");
}

TEST_F(FileTools, AWriteThatFailsOrIsKilledLeavesNothing) {
  put("a", "old");
  const auto write_past_limit = [&](std::string_view path, sighandler_t action) {
    return status_of_child([&] {
      const rlimit none{0, 0};
      if (signal(SIGXFSZ, action) == SIG_ERR) return 2;
      setrlimit(RLIMIT_FSIZE, &none);
      return write(path, "new").starts_with("error: Cannot write") ? 0 : 1;
    });
  };
  EXPECT_EQ(write_past_limit("a", SIG_IGN), 0);
  EXPECT_EQ(write_past_limit("x/y/b", SIG_IGN), 0);
  EXPECT_EQ(WTERMSIG(write_past_limit("a", [](int) { kill(getpid(), SIGKILL); })), SIGKILL);
  EXPECT_EQ(call("list", ""), "a\n");
  EXPECT_EQ(bytes_of("a"), "old");
}

TEST_F(FileTools, AMountPointIsNeitherWrittenNorEmptied) {
  put("a", "old");
  put("folder/b", "old");
  const int status = status_of_child([&] {
    const auto bind = [&](const std::string& path) {
      return mount(path.c_str(), path.c_str(), nullptr, MS_BIND, nullptr) == 0;
    };
    if (unshare(CLONE_NEWNS | (geteuid() == 0 ? 0 : CLONE_NEWUSER)) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 || !bind(at("a")) ||
        !bind(at("folder"))) {
      return 2;
    }
    const bool refused = write("a", "new").starts_with("error: Cannot write") &&
                         call("delete", "folder").contains("mount point");
    return refused ? 0 : 1;
  });
  if (WEXITSTATUS(status) == 2) GTEST_SKIP() << "this machine allows no mount namespace";
  EXPECT_EQ(status, 0);
  EXPECT_EQ(bytes_of("a") + bytes_of("folder/b"), "oldold");
  EXPECT_EQ(call("list", ""), "a\nfolder/\n");
}

TEST_F(FileTools, WriteKeepsLineEndingsAndTheMark) {
  const std::string cases[][3] = {
      {"\uFEFFa\r\nb\r\n", "x\ny\nz", "\uFEFFx\r\ny\r\nz"},
      {"a\r\n", "a\r\nb\n", "a\r\nb\r\n"},
      {"a\r\nb\r\n", "a\nb\n", "a\nb\n"},
      {"a\nb\r\nc\nd\n", "x\nb\nc\ny\n", "x\nb\r\nc\ny\n"},
      {"a\r\n\n\r\n", "b\n\n\n", "b\r\n\n\r\n"},
      {"\0\r\n"s, "a\n", "a\n"},
  };
  for (const auto& [before, content, after] : cases) {
    put("a", before);
    write("a", content);
    EXPECT_EQ(bytes_of("a"), after);
  }
}

TEST_F(FileTools, EditKeepsAllThatItDoesNotTouch) {
  const std::string cases[][4] = {
      {"\uFEFFa\r\nb\r\n", "a\nb", "x\ny\nz", "\uFEFFx\r\ny\r\nz\r\n"},
      {"a\r\nb\r\n", "a\r\nb", "a\r\nc", "a\r\nc\r\n"},
      {"a\r\nb\r\n", "\nb", "", "a\r\n"},
      {"a\nb\r\nc\nd\n", "a\nb\nc\nd", "x\nb\nc\ny", "x\nb\r\nc\ny\n"},
      {"a\nb\r\nc\n", "b", "x\ny", "a\nx\r\ny\r\nc\n"},
      {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
      {"\xE9 a \xFF\r", "a", "$&\\1", "\xE9 $&\\1 \xFF\r"},
  };
  for (const auto& [before, old, fresh, after] : cases) {
    put("a", before);
    EXPECT_THAT(edit("a", old, fresh), StartsWith("Replaced 1 occurrence"));
    EXPECT_EQ(bytes_of("a"), after);
  }
}

TEST_F(FileTools, AnEditThatIsUnclearChangesNothing) {
  put("a", "x\n\taaa\nx\n");
  EXPECT_THAT(edit("a", "x", "y"), HasSubstr("2 matches in a, on lines 1, 3."));
  EXPECT_THAT(edit("a", "aa", "y"), HasSubstr("overlapping"));
  EXPECT_THAT(edit("a", "  aaa\n", "y"), HasSubstr("not found in a. Its first line is on line 2"));
  EXPECT_THAT(edit("a", "", "y"), HasSubstr("is empty"));
  EXPECT_THAT(edit("a", "aaa", "aaa"), HasSubstr("identical"));
  EXPECT_EQ(bytes_of("a"), "x\n\taaa\nx\n");
  EXPECT_EQ(edit("a", "x", "xx", true),
            "Replaced 2 occurrences in a, on lines 1, 3. The first now reads:\n"
            "     1\txx\n     2\t\taaa\n     3\txx\n");
}

TEST_F(FileTools, EditHasASizeLimit) {
  put("a", std::string(10'000, 'x'));
  EXPECT_THAT(edit("a", "x", std::string(10'000, 'y'), true), HasSubstr("would grow past"));
  std::filesystem::resize_file(at("a"), 1'000'000'000);
  EXPECT_THAT(edit("a", "x", "y"), HasSubstr("is past the limit"));
}

TEST_F(FileTools, DeleteTakesATreeButNotWhatItsLinksPointTo) {
  put("kept/a", "");
  put("tree/x/y", "");
  std::filesystem::create_symlink(at("kept"), at("tree/link"));
  std::filesystem::create_symlink("kept", at("link"));
  EXPECT_EQ(call("delete", "tree"), "Deleted tree and 3 items in it.");
  EXPECT_EQ(call("delete", "link"), "Deleted link.");
  EXPECT_THAT(call("delete", "link"), HasSubstr("does not exist"));
  EXPECT_EQ(call("list", "") + call("list", "kept"), "kept/\na\n");
}

TEST_F(FileTools, ListMarksKindsAndWhatItLeftOut) {
  for (const char* path : {"b/x", "a\nb", "denied", ".dot"}) put(path, "");
  std::filesystem::create_symlink("b", at("c"));
  EXPECT_EQ(call("list", ""), ".dot\na\\nb\nb/\nc@\n[1 name left out by the policy.]\n");
  for (int i = 0; i < 1004; ++i) put(format("b/{}", i), "");
  EXPECT_THAT(call("list", "b"), HasSubstr("[Cut after 1000 names; 5 more."));
}

}  // namespace
}  // namespace toolgate::tools
