#include "git/status/status_store.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "git/libgit.hpp"
#include "git/status/lease_ref.hpp"
#include "git/status/status_branch.hpp"
#include "model/text.hpp"

namespace repool::git {
namespace {

// A name becomes one part of a ref and of a path.
void expect_usable_name(std::string_view what, const std::string& name) {
  constexpr std::size_t longest = 200;
  if (name.size() <= longest && name.find('/') == std::string::npos && is_valid_ref("refs/repool/" + name))
    return;
  throw Error(fmt::format("the {} \"{}\" cannot be part of a Git ref; use letters, digits and \"-\"", what,
                          printable(name)));
}

std::string default_holder() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{} (process {})", host.data(), getpid());
}

class GitLease : public apply::Lease {
 public:
  GitLease(std::unique_ptr<LeaseRef> ref, std::shared_ptr<StatusBranch> branch, std::string cluster)
      : ref_(std::move(ref)), branch_(std::move(branch)), cluster_(std::move(cluster)) {}

  void check() override { ref_->check(); }
  void confirm() override { ref_->confirm(); }
  void write(const ClusterRecord& record, const std::string& message) override { commit(record, message); }
  void erase(const std::string& message) override { commit(std::nullopt, message); }

 private:
  // The push lists the refs anyway, so confirming costs no round trip of its own.
  void commit(const std::optional<ClusterRecord>& record, const std::string& message) {
    ref_->check();
    branch_->write(cluster_, record, message, [&](const Listing& listing) { ref_->confirm(listing); });
  }

  std::unique_ptr<LeaseRef> ref_;
  std::shared_ptr<StatusBranch> branch_;
  std::string cluster_;
};

class GitStatusStore : public apply::StatusStore {
 public:
  GitStatusStore(std::shared_ptr<Remote> remote, StatusStoreOptions options)
      : remote_(std::move(remote)),
        options_(std::move(options)),
        branch_(std::make_shared<StatusBranch>(remote_, options_.sandbox_id, options_.readme)) {}

  Recorded read() override { return branch_->read(); }

  std::variant<std::unique_ptr<apply::Lease>, apply::LeaseHolder> acquire(
      const std::string& cluster) override {
    expect_usable_name("cluster name", cluster);
    auto ref = std::make_unique<LeaseRef>(remote_, options_, cluster);
    if (auto holder = ref->take()) return *holder;
    return std::make_unique<GitLease>(std::move(ref), branch_, cluster);
  }

 private:
  std::shared_ptr<Remote> remote_;
  StatusStoreOptions options_;
  std::shared_ptr<StatusBranch> branch_;
};

}  // namespace

std::unique_ptr<apply::StatusStore> open_status_store(Repository& repository, StatusStoreOptions options) {
  if (options.lease_ttl < shortest_lease_ttl || options.lease_ttl > longest_lease_ttl) {
    throw Error(fmt::format("--lease-ttl must be from {} to 24h", format_duration(shortest_lease_ttl)));
  }
  if (!options.sandbox_id.empty()) expect_usable_name("sandbox ID", options.sandbox_id);
  if (options.holder.empty()) options.holder = default_holder();
  return std::make_unique<GitStatusStore>(repository.remote(), std::move(options));
}

}  // namespace repool::git
