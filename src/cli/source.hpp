// The repository that SOURCE names: its manifests and its status.
#pragma once

#include <memory>
#include <optional>

#include "apply/assignment.hpp"
#include "cli/options.hpp"
#include "manifest/load.hpp"

namespace repool::cli {

// One commit's manifests, and the records of their clusters, both narrowed to --cluster.
struct Checkout {
  git::Commit commit;
  apply::Origin origin;
  manifest::Loaded loaded;
  Recorded recorded;
};

class Source {
 public:
  explicit Source(const Options& options, const std::stop_token& stop = {});

  Checkout fetch();
  bool has_moved(const git::Commit& commit) { return repository_.has_moved(options_.ref, commit); }
  // The records under --path, or that of --cluster, whatever the manifests say now.
  Recorded records();
  std::string url() const { return repository_.display_url(); }
  apply::Journal& journal() { return *journal_; }

 private:
  const SourceOptions& options_;
  std::string path_;
  std::string sandbox_id_;
  git::Repository repository_;
  std::unique_ptr<apply::Journal> journal_;
};

}  // namespace repool::cli
