// A scratch project in which tests call the file tools as the host does.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

#include "base/os/files.h"
#include "ruleset/syntax/schema.h"
#include "tools/files/file_tools.h"

namespace toolgate::tools {

class ScratchProject : public testing::Test {
 protected:
  void SetUp() override {
    root = testing::TempDir() + "file-tools-XXXXXX";
    ASSERT_NE(mkdtemp(root.data()), nullptr);
    root = real_path(root).value();
  }
  void TearDown() override { EXPECT_TRUE(remove_tree(root)); }

  std::string at(std::string_view path) const { return join_path(root, path); }

  void put(std::string_view path, std::string_view bytes) const {
    std::filesystem::create_directories(parent_path(at(path)));
    std::ofstream(at(path)) << bytes;
  }

  std::string bytes_of(std::string_view path) const {
    return (std::ostringstream() << std::ifstream(at(path)).rdbuf()).str();
  }

  // All whose name starts with "denied" may not be read.
  std::string result_of(std::string_view name, std::string_view path, std::string_view more) const {
    const FileTool& tool = *std::ranges::find(file_tools(), name, &FileTool::name);
    const std::string arguments = Json::trusted(more).with("path", json_quote(at(path)));
    EXPECT_TRUE(check_arguments(Json::trusted(tool.definition)["inputSchema"],
                                Json::parse(arguments).value()));
    return tool.run(
        {Json::trusted(arguments), at(path), root,
         [](const std::string& file, FileKind) { return !base_name(file).starts_with("denied"); }});
  }

  // The text of the result, after "error: " if it is one.
  std::string call(std::string_view name, std::string_view path,
                   std::string_view more = "{}") const {
    const std::string text = result_of(name, path, more);
    const Json result = Json::parse(text).value();
    return (result["isError"].is_missing() ? "" : "error: ") +
           result["content"].elements().at(0)["text"].string().value();
  }

  std::string root;
};

}  // namespace toolgate::tools
