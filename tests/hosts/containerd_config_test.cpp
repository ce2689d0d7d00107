// containerd_config.sh works on text alone, so it can run here.
#include "hosts/script.hpp"
#include "support/process.hpp"
#include "tests/harness/harness.hpp"

namespace repool::test {
namespace {

std::string on_config(const std::string& text, const std::string& command) {
  const auto script = hosts::make_script("containerd_config", {{"text", text}}).text;
  const auto result = run_process({{"bash", "-euo", "pipefail", "-s"}}, 90s, script + command);
  REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  return result.output;
}

// A second edit has to change nothing, or containerd would be restarted each time.
std::string edited(const std::string& text) {
  const auto both = on_config(text, R"sh(once=$(edited_config "$text" mirror/pause:3.10 /opt/cni/bin)
    printf '%s\n\0' "$once"; edited_config "$once" mirror/pause:3.10 /opt/cni/bin)sh");
  auto once = both.substr(0, both.find('\0'));
  CHECK(both.substr(once.size() + 1) == once);
  return once;
}

TEST_CASE("Docker's containerd gets its CRI turned on, and keeps its comments") {
  CHECK(edited("# Docker's\ndisabled_plugins = [\"cri\"]\n\n#[grpc]") == R"(version = 2
# Docker's
disabled_plugins = []

#[grpc]

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "mirror/pause:3.10"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
)");
  CHECK(edited("").starts_with("version = 2\n\n[plugins."));
}

TEST_CASE("a version 2 file is changed only where kubeadm needs it, for whichever runtime is its default") {
  const std::string before = R"(version = 2
disabled_plugins = [
  "io.containerd.grpc.v1.cri", # for now
  "io.containerd.snapshotter.v1.zfs",
]
[plugins]
  [plugins."io.containerd.grpc.v1.cri"] # ours
    # sandbox_image = "older"
    sandbox_image = "old"
    [plugins."io.containerd.grpc.v1.cri".cni]
      bin_dir = "/usr/lib/cni"
    [plugins."io.containerd.grpc.v1.cri".containerd]
      default_runtime_name = "nvidia"
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia]
      runtime_type = "its.own"
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia.options]
      BinaryName = "/usr/bin/nvidia#1"
    [plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]
      endpoint = ["https://mirror"])";
  CHECK(on_config(before, R"(plugin_folder "$text")") == "/usr/lib/cni\n");
  CHECK(edited(before) == R"(version = 2
disabled_plugins = ["io.containerd.snapshotter.v1.zfs"]
[plugins]
  [plugins."io.containerd.grpc.v1.cri"] # ours
    # sandbox_image = "older"
    sandbox_image = "mirror/pause:3.10"
    [plugins."io.containerd.grpc.v1.cri".cni]
      bin_dir = "/opt/cni/bin"
    [plugins."io.containerd.grpc.v1.cri".containerd]
      default_runtime_name = "nvidia"
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia]
      runtime_type = "its.own"
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia.options]
      BinaryName = "/usr/bin/nvidia#1"
      SystemdCgroup = true
    [plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]
      endpoint = ["https://mirror"]
)");
}

TEST_CASE("a version 3 file is edited in its own tables, and never gets bin_dir beside bin_dirs") {
  CHECK(edited(R"(version = 3
[plugins.'io.containerd.cri.v1.images'.pinned_images]
  sandbox = 'old'
[plugins.'io.containerd.cri.v1.runtime'.cni]
  bin_dir = ''
  bin_dirs = ['/usr/lib/cni']
[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]
  runtime_type = 'io.containerd.runc.v2'
  [plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]
    SystemdCgroup = false)") == R"(version = 3
[plugins.'io.containerd.cri.v1.images'.pinned_images]
  sandbox = "mirror/pause:3.10"
[plugins.'io.containerd.cri.v1.runtime'.cni]
  bin_dir = ''
  bin_dirs = ["/opt/cni/bin"]
[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]
  runtime_type = 'io.containerd.runc.v2'
  [plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]
    SystemdCgroup = true
)");
}

TEST_CASE("a file with CRLF line ends gets no table twice") {
  const auto after =
      edited("version = 2\r\n[plugins.\"io.containerd.grpc.v1.cri\"]\r\n  sandbox_image = \"old\"\r");
  CHECK(after.starts_with(
      "version = 2\r\n[plugins.\"io.containerd.grpc.v1.cri\"]\r\n"
      "  sandbox_image = \"mirror/pause:3.10\"\n\n[plugins.\"io.containerd.grpc.v1.cri\".containerd"));
}

}  // namespace
}  // namespace repool::test
