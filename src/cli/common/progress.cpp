#include "cli/common/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "cli/common/terminal.hpp"
#include "model/text.hpp"
#include "report/plan_report.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

winsize terminal_size() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0 ? size
                                                                                            : winsize{24, 80};
}

// Lines that scroll off the top could not be drawn over.
std::size_t room_for_lines() { return std::max<std::size_t>(terminal_size().ws_row / 2U, 2); }

std::string cut_to(std::size_t columns, const std::string& text) {
  auto shown = printable(log::redact(text));
  if (shown.size() <= columns) return shown;
  if (columns < 3) return {};
  shown.resize(columns - 3);
  while (!shown.empty() && static_cast<unsigned char>(shown.back()) >= 0x80) shown.pop_back();
  return shown + "...";
}

std::vector<std::string> progress_lines(std::vector<apply::NodeProgress> nodes) {
  const auto style = style_of(Stream::Errors);
  std::ranges::stable_sort(nodes, {}, &apply::NodeProgress::held);
  const auto shown = nodes.size() <= room_for_lines() ? nodes.size() : room_for_lines() - 1;
  const std::size_t columns = terminal_size().ws_col;
  std::size_t width = 0;
  for (std::size_t index = 0; index < shown; ++index) width = std::max(width, nodes[index].node.size());
  std::vector<std::string> lines;
  for (std::size_t index = 0; index < shown; ++index) {
    const auto& node = nodes[index];
    lines.push_back(fmt::format(
        "  {}  {}", report::signed_name(node.action, fmt::format("{:{}}", node.node, width), style),
        style(node.held ? report::Tone::Faint : report::Tone::Active,
              cut_to(columns - std::min(columns, width + 6), node.state))));
  }
  if (shown < nodes.size()) lines.push_back(fmt::format("    and {} more", nodes.size() - shown));
  return lines;
}

}  // namespace

void log_about(log::Level level, const std::string& cluster, const std::string& text) {
  if (cluster.empty()) return log::write(level, text);
  log::write(level, cluster + ": " + text, {{"cluster", cluster}});
}

Progress::Progress() : live_(is_interactive(Stream::Errors)) {
  if (!live_) return;
  log::redirect([this](std::string_view line) {
    const std::lock_guard lock(mutex_);
    redraw(line);
  });
}

Progress::~Progress() {
  if (!live_) return;
  log::redirect({});
  clusters_.clear();
  redraw("");
}

void Progress::note(const std::string& cluster, const std::string& text) {
  log_about(log::Level::Info, cluster, text);
}

void Progress::warn(const std::string& cluster, const std::string& text) {
  log_about(log::Level::Warning, cluster, text);
}

void Progress::show(const std::string& cluster, const std::vector<apply::NodeProgress>& nodes) {
  const std::lock_guard lock(mutex_);
  const auto shown = clusters_.find(cluster);
  if (!live_ || (shown == clusters_.end() ? nodes.empty() : shown->second == nodes)) return;
  clusters_[cluster] = nodes;
  if (nodes.empty()) clusters_.erase(cluster);
  redraw("");
}

void Progress::redraw(std::string_view log_line) {
  std::vector<apply::NodeProgress> nodes;
  for (const auto& [name, own] : clusters_) nodes.insert(nodes.end(), own.begin(), own.end());
  const auto lines = progress_lines(std::move(nodes));
  std::string frame = drawn_lines_ == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", drawn_lines_);
  frame += log_line;
  // With wrapping off, each takes exactly one row.
  for (const auto& line : lines) frame += fmt::format("\x1b[?7l{}\x1b[?7h\n", line);
  drawn_lines_ = lines.size();
  print_aside(frame);
}

}  // namespace repool::cli
