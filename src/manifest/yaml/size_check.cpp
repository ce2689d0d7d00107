#include "manifest/yaml/size_check.hpp"

#include <algorithm>

#include "manifest/yaml/limits.hpp"

namespace repool::manifest {
namespace {

class SizeCheck {
 public:
  explicit SizeCheck(std::string_view text) : text_(text) {}

  std::optional<Excess> run() {
    while (at_ < text_.size()) {
      step();
      if (brackets_ > limits::depth) return Excess{Excess::Of::Depth, at_ - 1};
      if (values_ > limits::values) return Excess{Excess::Of::Values, at_ - 1};
    }
    return std::nullopt;
  }

 private:
  bool blank_at(std::size_t offset) const {
    return offset >= text_.size() || text_[offset] == ' ' || text_[offset] == '\n' || text_[offset] == '\t';
  }
  std::size_t line_end(std::size_t offset) const { return std::min(text_.find('\n', offset), text_.size()); }

  void step() {
    const char letter = text_[at_++];
    if (letter == '\n') line_start_ = at_;
    if (blank_at(at_ - 1)) {
      starts_value_ |= letter == '\n';
    } else if (letter == '#' && (at_ == 1 || blank_at(at_ - 2))) {
      at_ = line_end(at_);
    } else if ((letter == ':' || (letter == '-' && starts_value_)) && blank_at(at_)) {
      ++values_;
      starts_value_ = true;
    } else if ((letter == '[' || letter == '{') && (starts_value_ || brackets_ > 0)) {
      ++brackets_;
      starts_value_ = true;
    } else if (brackets_ > 0 && (letter == ']' || letter == '}' || letter == ',' || letter == ':')) {
      brackets_ -= letter == ']' || letter == '}' ? 1 : 0;
      starts_value_ = true;
    } else if (starts_value_) {
      begin_value(letter);
    }
  }

  void begin_value(char letter) {
    if (letter == '&' || letter == '!') {
      while (!blank_at(at_)) ++at_;
      return;
    }
    starts_value_ = false;
    if (letter == '"' || letter == '\'') skip_string(letter);
    if ((letter == '|' || letter == '>') && brackets_ == 0) skip_block();
  }

  void skip_string(char quote) {
    for (; at_ < text_.size(); ++at_) {
      const bool escapes = quote == '"' ? text_[at_] == '\\' : text_.substr(at_, 2) == "''";
      if (!escapes && text_[at_] == quote) break;
      if (escapes) ++at_;
    }
    ++at_;
  }

  // Every following line that is empty or further in than this one.
  void skip_block() {
    const auto indent = text_.find_first_not_of(' ', line_start_) - line_start_;
    for (at_ = line_end(at_); at_ < text_.size(); at_ = line_end(at_ + 1)) {
      const auto content = text_.find_first_not_of(' ', at_ + 1);
      if (content != std::string_view::npos && text_[content] != '\n' && content - at_ - 1 <= indent) return;
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t line_start_ = 0;
  std::size_t brackets_ = 0;
  std::size_t values_ = 0;
  bool starts_value_ = true;
};

}  // namespace

std::optional<Excess> find_excess(std::string_view text) { return SizeCheck(text).run(); }

}  // namespace repool::manifest
