#include "manifest/yaml/tree.hpp"

#include <fmt/format.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <istream>

#include "manifest/yaml/builder.hpp"
#include "manifest/yaml/encoding.hpp"
#include "manifest/yaml/limits.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// Hands the text to yaml-cpp, around two of its habits. It queues every token between outermost brackets
// before it sends one event, so the feed ends once too many have gone in with none coming out. And it takes
// a quote that is still open after the last line for closed, so the feed adds the end-of-document mark.
class Feed final : public std::streambuf {
 public:
  Feed(std::string_view text, const YamlBuilder& builder) : rest_(text), builder_(builder) {}
  bool overflowed() const { return overflowed_; }

 private:
  int_type underflow() override {
    if (std::exchange(events_, builder_.events()) != builder_.events()) queued_ = 0;
    overflowed_ = overflowed_ || queued_ > limits::punctuation;
    if (rest_.empty()) rest_ = std::exchange(ending_, {});
    if (overflowed_ || rest_.empty()) return traits_type::eof();

    const auto length = rest_.copy(chunk_.data(), chunk_.size());
    for (const char letter : rest_.substr(0, length)) queued_ += starts_token(letter) ? 1U : 0U;
    rest_.remove_prefix(length);
    setg(chunk_.data(), chunk_.data(), chunk_.data() + length);
    return traits_type::to_int_type(chunk_[0]);
  }

  static bool starts_token(char letter) {
    return std::string_view("[]{},:?-&*!|>%#'\"").find(letter) != std::string_view::npos;
  }

  std::string_view rest_;
  std::string_view ending_ = "...\n";
  const YamlBuilder& builder_;
  std::array<char, 4096> chunk_{};
  std::size_t events_ = 0;
  std::size_t queued_ = 0;
  bool overflowed_ = false;
};

bool is_json(std::string_view text) {
  text = trim(text);
  return text.starts_with('{') || text.starts_with('[') || text.starts_with("//") || text.starts_with("/*");
}

char32_t escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
  return unit;
}

// JSON writes a character beyond U+FFFF as two escapes, which yaml-cpp refuses.
std::string with_surrogates_joined(std::string_view json) {
  std::string joined;
  for (auto escape = json.find('\\'); escape != std::string_view::npos; escape = json.find('\\')) {
    joined += json.substr(0, escape);
    json.remove_prefix(escape);
    const auto high = escaped_unit(json);
    if (is_high_surrogate(high) && is_low_surrogate(escaped_unit(json.substr(6)))) {
      append_utf8(joined, join_surrogates(high, escaped_unit(json.substr(6))));
      json.remove_prefix(12);
    } else {
      joined += json.substr(0, 2);
      json.remove_prefix(std::min<std::size_t>(2, json.size()));
    }
  }
  return joined.append(json);
}

// Turns the tabs before a comment or on an empty line into spaces, and says whether there were any.
bool untab_empty_lines(std::string& text) {
  bool changed = false;
  for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    const auto content = text.find_first_not_of(" \t", start);
    if (text[content] != '\n' && text[content] != '#') continue;
    for (auto at = start; at < content; ++at) changed = std::exchange(text[at], ' ') == '\t' || changed;
  }
  return changed;
}

void refuse_conflict_markers(const Source& source) {
  const std::string_view text = source.text;
  for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    const auto rest = text.substr(start);
    if (rest.starts_with("<<<<<<<") || rest.starts_with("=======\n") || rest.starts_with(">>>>>>> ")) {
      throw Unreadable(position_at(source, start), "a Git merge conflict marker is left in the file",
                       "Resolve the conflict, and take out the lines with <<<<<<<, ======= and >>>>>>>.");
    }
  }
}

// Throws if the syntax error at `offset` has a cause that is hard to see, or that came with a paste.
void name_usual_cause(const Source& source, std::size_t offset) {
  const std::string_view text = source.text;
  const auto line_start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  const auto content = text.find_first_not_of(" \t-", line_start);
  const auto so_far = text.substr(0, text.find('\n', offset));
  if (const auto tab = so_far.find('\t', line_start); tab < content && !is_json(text)) {
    throw Unreadable(position_at(source, tab), "a tab is used for indentation",
                     "YAML allows only spaces there. Replace the tabs.");
  }
  const auto after_colon = so_far.rfind(":\u00a0");
  if (const bool indents = text.substr(content).starts_with("\u00a0");
      indents || after_colon != std::string_view::npos) {
    throw Unreadable(position_at(source, indents ? content : after_colon + 1),
                     "a no-break space (U+00A0) is where YAML needs a space",
                     "Replace it with a plain space.");
  }
  if (trim(text).starts_with("```") || text.substr(line_start).starts_with("```")) {
    throw Unreadable(position_at(source, text.find("```")), "a Markdown code fence is left in the file",
                     "Take out the lines with ```.");
  }
  if (!is_json(text)) return;
  for (std::size_t start = 0; start < so_far.size(); start = text.find('\n', start) + 1) {
    const auto first = text.find_first_not_of(" \t", start);
    if (text.substr(first).starts_with("//") || text.substr(first).starts_with("/*")) {
      throw Unreadable(position_at(source, first), "JSON has no comments",
                       "Take it out, or start it with #.");
    }
  }
}

[[noreturn]] void explain_syntax(const Source& source, const YAML::Exception& error, const Position& latest) {
  const auto where =
      position_at(source, std::min(static_cast<std::size_t>(error.mark.pos), source.text.size() - 1));
  name_usual_cause(source, where.offset);
  if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR || error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    throw Unreadable(latest, "a quote that opens here or just after is never closed",
                     "Close it, or check whether the file was cut short.");
  }
  if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW || error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
    throw Unreadable(where, "a comma or a closing bracket is missing",
                     "Add it, or check whether the file was cut short. Quote text that starts with { or [.");
  }
  if (error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR)) {
    throw Unreadable(where, "this alias has no anchor",
                     "Put the &anchor before it in the same document. Quote text that starts with *.");
  }
  if (error.msg == YAML::ErrorMsg::CHAR_IN_BLOCK) {
    throw Unreadable(where, "not valid YAML: " + error.msg,
                     R"(Quote text that starts with > or |, as in ">=1.34".)");
  }
  // What follows a colon in yaml-cpp's messages is text from the file.
  throw Unreadable(
      where, "not valid YAML: " + error.msg.substr(0, error.msg.find(':')),
      "Check the indentation and the quotes here and on the line before. Quote text that has `: `.");
}

// Nothing if the text was respelled, and has to be parsed again.
std::optional<YamlFile> parse_or_respell(Source& source) {
  YamlFile file;
  YamlBuilder builder(source, file);
  Feed feed(source.text, builder);
  std::istream input(&feed);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::TAB_IN_INDENTATION && untab_empty_lines(source.text))
      return std::nullopt;
    if (!feed.overflowed()) explain_syntax(source, error, builder.latest());
  }
  if (feed.overflowed()) {
    throw Unreadable(
        builder.latest(),
        fmt::format("one string, comment or pair of brackets is past the limit of {} punctuation marks",
                    limits::punctuation),
        "Split it into several documents.");
  }
  return file;
}

}  // namespace

const YamlNode& YamlNode::operator[](std::string_view key) const {
  static const YamlNode none;
  const auto entry =
      std::ranges::find_if(entries, [&](const YamlEntry& each) { return each.key->text == key; });
  return entry == entries.end() ? none : *entry->value;
}

YamlFile parse_yaml(Source& source) {
  if (trim(source.text).empty()) return {};
  refuse_conflict_markers(source);
  constexpr std::size_t quick_to_parse = std::size_t{2} * 1024 * 1024;
  if (const auto excess = source.text.size() > quick_to_parse ? find_excess(source.text) : std::nullopt) {
    refuse_excess(excess->what, position_at(source, excess->offset));
  }
  if (is_json(source.text)) source.text = with_surrogates_joined(source.text);
  while (true) {
    if (auto file = parse_or_respell(source)) return std::move(*file);
  }
}

}  // namespace repool::manifest
