// What a user has: the repool program, a Git repository of manifests, and a sandbox.
#pragma once

#include <nlohmann/json.hpp>

#include "support/process/process.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

// It ends a hung test, and measures nothing.
inline constexpr Duration hang_limit = 5min;

std::string run_git(const std::filesystem::path& folder, Lines arguments);
Command repool_command(const Lines& arguments);
ProcessResult repool(const Lines& arguments);

// Names in different lines of a log may be about different things, so these want them all in one line.
// The index of the first such line, or npos.
std::size_t find_line(const std::string& text, const Naming& names);
bool has_line(const std::string& text, const Naming& names);

// Requires that a `waitingFor` has a wait with this reason, and returns the first.
nlohmann::json wait_with(const nlohmann::json& waits, const std::string& reason);

// A RolloutPolicy. `spec` is without braces.
std::string policy_text(const std::string& spec);

struct PoolText {
  std::string name;
  int count = 1;
  std::string image = "ubuntu-22.04";
  std::string server_type = "cpx22";
  std::string more;  // Further fields, as in "labels: {a: b}".
};

struct ControlText {
  PoolText pool{"control"};
  std::string version = "1.34.3";
};

// One cluster with a control pool and these compute pools. `policy` is the RolloutPolicy's spec, without
// braces.
std::string manifest_text(const std::string& cluster, const std::vector<PoolText>& pools,
                          const std::string& policy = "", const ControlText& control = {});

// A repository that holds one cluster, in the sandbox that all tests share.
class Project {
 public:
  explicit Project(std::string cluster);
  ~Project();

  // Both return the commit's ID.
  std::string push(const std::vector<PoolText>& pools, const std::string& policy = "",
                   const ControlText& control = {});
  std::string push_text(const std::string& manifest);
  // For the next push.
  void write(const std::string& name, const std::string& content) const {
    folder_.write("work/" + name, content);
  }
  // git, in the remote repository.
  std::string git(const Lines& arguments) const;
  std::filesystem::path work_tree() const { return folder_.path() / "work"; }
  std::filesystem::path remote() const { return folder_.path() / "remote.git"; }

  // A command with this project as its SOURCE.
  Command command(const Lines& arguments) const;
  ProcessResult run(const Lines& arguments) const;
  // Requires that it converges, and returns its log.
  std::string reconcile() const;
  // Starts a reconcile, and returns once a line of its log has these names.
  std::unique_ptr<Process> reconcile_until(const Naming& names, const Lines& flags = {}) const;
  // Stops the run there, which makes it record its waits, and returns those.
  nlohmann::json waits_at(const Naming& names) const;

  nlohmann::json status() const;
  Lines machines() const;
  // The name of a pool's node, by its machine.
  std::string node(const std::string& pool, int ordinal) const;
  ClusterApi& api();
  // The reasons of the Events that repool has written on a node.
  Lines events(const std::string& node);
  bool comes_to_have_event(const std::string& node, const std::string& reason);
  void set_label(const std::string& node, const std::string& key, const nlohmann::json& value);
  bool is_cordoned(const std::string& node);

 private:
  std::string cluster_;
  TempDir folder_;
  std::unique_ptr<ClusterApi> api_;
};

const SandboxFolder& shared_sandbox();

}  // namespace repool::test
