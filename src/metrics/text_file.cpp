#include "metrics/text_file.hpp"

#include <charconv>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::metrics {

TextFile::TextFile(std::filesystem::path path)
    : path_(std::move(path)), file_label_(label("file", path_.stem().string())) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path_, ignored);
  if (!std::filesystem::exists(status)) return;
  if (!std::filesystem::is_regular_file(status))
    throw Error("--metrics-file " + path_.string() + " is not a plain file");
  const auto text = read_file(path_);
  // A crash of the host can leave a file that is all zeros.
  if (text.find_first_not_of('\0') != std::string::npos && !text.starts_with("# HELP repool_"))
    throw Error("--metrics-file " + path_.string() + " holds something else, which would be lost");
  for (const auto& line : split(text, '\n')) remember(line);
}

void TextFile::remember(const std::string& line) {
  const auto opening = line.find('{' + file_label_);
  const auto closing = line.rfind("} ");
  if (opening == std::string::npos || closing == std::string::npos || closing < opening) return;
  std::int64_t value = 0;
  const char* end = line.data() + line.size();
  const auto [rest, failure] = std::from_chars(line.data() + closing + 2, end, value);
  if (failure == std::errc() && rest == end && value >= 0 && value < INT64_MAX / 2)
    earlier_[line.substr(0, opening)][line.substr(opening + 1, closing - opening - 1)] = value;
}

void TextFile::carry_over(Family& family, bool has_read_source) const {
  const auto earlier = earlier_.find(family.name);
  if (earlier == earlier_.end()) return;
  for (auto& [labels, value] : family.samples) {
    const auto old = earlier->second.find(labels);
    if (old == earlier->second.end()) continue;
    if (family.name.ends_with("_total")) value += old->second;
    if (family.name.ends_with("_last_success_timestamp_seconds") && value == 0) value = old->second;
  }
  if (has_read_source || !family.samples.empty()) return;
  for (const auto& [labels, value] : earlier->second) family.samples.push_back({labels, value});
}

void TextFile::write(const apply::MetricValues& metric_values, std::string_view version) const {
  auto families = families_of(metric_values, version);
  for (auto& family : families) {
    for (auto& sample : family.samples)
      sample.labels = file_label_ + (sample.labels.empty() ? "" : ",") + sample.labels;
    carry_over(family, !metric_values.commit.empty());
  }
  write_file(path_, render(families), Readers::Everyone);
}

}  // namespace repool::metrics
