// Progress on stderr: log lines, and on a terminal a live line for each node below them.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "apply/ports/reporter.hpp"
#include "support/log.hpp"

namespace repool::cli {

// `cluster` may be empty.
void log_about(log::Level level, const std::string& cluster, const std::string& text);

class Progress : public apply::Reporter {
 public:
  Progress();
  ~Progress() override;

  void note(const std::string& cluster, const std::string& text) override;
  void warn(const std::string& cluster, const std::string& text) override;
  void show(const std::string& cluster, const std::vector<apply::NodeProgress>& nodes) override;

 private:
  void redraw(std::string_view log_line);

  bool live_;
  std::mutex mutex_;
  std::map<std::string, std::vector<apply::NodeProgress>> clusters_;
  std::size_t drawn_lines_ = 0;
};

}  // namespace repool::cli
