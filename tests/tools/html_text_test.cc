#include "tools/web/html_text.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace toolgate::tools {
namespace {

constexpr std::string_view page_url = "https://a.test/x/y.html?q#f";

TEST(HtmlText, KeepsTheStructure) {
  const std::string_view cases[][2] = {
      {"<title>T</title><h2>A <br>b</h2><p>c\n d &amp; <b> e </b><b></b>f<br>g",
       "Title: T\n\n## A b\n\nc d & **e** f\ng"},
      {"<ul><li><p>a<li>b<ol start=3><li>c<li>d</ol></ul>e", "- a\n\n- b\n  3. c\n  4. d\n\ne"},
      {"<pre><code>a\n  <b>b</b> ```\n</code></pre><code>c</code>",
       "````\na\n  b ```\n````\n\n`c`"},
      {"<table><tr><th>a<th>b<tr><td><p>c<p>d<td></table>", "| a | b |\n| --- | --- |\n| c d | |"},
      {"<table><tr><td><h1>a</h1><td>b</table>", "# a\n\nb"},
      {"<blockquote>a<br>b</blockquote><img alt='c d'><img src=e>", "> a\n> b\n\n[image: c d]"},
      {"a<script>x</script><style>x</style><!--x--><i hidden>x</i><i style='DISPLAY: none'>x</i>"
       "<template>x</template>b",
       "ab"},
      {"<a href='#top'>a</a><a href=b></a> <a href='javascript:c'>d</a>", "a d"},
      {"<base href='/z/'><a href=b>a</a>", "[a](https://a.test/z/b)"},
      {"", ""},
  };
  for (const auto& [html, text] : cases) EXPECT_EQ(html_text(html, page_url), text);
}

TEST(HtmlText, MakesLinksAbsolute) {
  const std::string cases[][2] = {
      {"b", "https://a.test/x/b"},
      {"../../b/?c/../d", "https://a.test/b/?c/../d"},
      {"/b c", "https://a.test/b%20c"},
      {"//b.test/", "https://b.test/"},
      {"?r", "https://a.test/x/y.html?r"},
      {".", "https://a.test/x/"},
      {"mailto:b@a.test", "mailto:b@a.test"},
  };
  for (const auto& [link, url] : cases) {
    EXPECT_EQ(html_text("<a href='" + link + "'>t</a>", page_url), "[t](" + url + ")");
  }
  EXPECT_EQ(html_text("<a href=b>t</a>", "http://a.test"), "[t](http://a.test/b)");
}

TEST(HtmlText, SurvivesDeepNesting) {
  for (const char* tag : {"<span>", "<div>"}) {
    const std::string html = replace_all(std::string(150'000, '.'), ".", tag) + "deep";
    EXPECT_THAT(html_text(html, page_url), testing::EndsWith("deep"));
  }
}

}  // namespace
}  // namespace toolgate::tools
