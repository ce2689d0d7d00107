// The scripts that work on text alone, or in a folder that they are given, and so can run here.
#include "hosts/ssh/script.hpp"
#include "support/process/process.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

std::string output_of_script(const std::string& name, const std::string& text, const std::string& command) {
  const auto script = hosts::make_script(name, {{"text", text}}).text;
  const auto result = run_process({{"bash", "-euo", "pipefail", "-s"}}, 90s, script + command);
  REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  return result.output;
}

std::string on_config(const std::string& text, const std::string& command) {
  return output_of_script("containerd_config", text, command);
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

[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"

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
      "  sandbox_image = \"mirror/pause:3.10\"\n\n[plugins.\"io.containerd.grpc.v1.cri\".cni"));
}

TEST_CASE("a host is refused if it reaches anything in the cluster's ranges, but not for a wider route") {
  const auto clash = [](const std::string& in_use) {
    return output_of_script("ranges", in_use, R"(first_clash '192.168.2.0/24 10.96.0.0/12' <<<"$text")");
  };
  CHECK(
      clash("192.168.3.0 a\n10.112.0.0 b\n10.95.255.255 c\n10.0.0.0/8 d\nfe80::1 e\n10.96.0.0/11 f").empty());
  CHECK(clash("192.0.2.1 a\n10.111.255.255 its name server") ==
        Naming{"its name server", "10.111.255.255", "10.96.0.0/12"});
  CHECK(clash("192.168.2.0/24 its route to") == Naming{"its route to", "range 192.168.2.0/24"});
}

TEST_CASE("the last five snapshots are kept, and a failing upgrade's retries push out none from before it") {
  const TempDir folder;
  const auto left_after = [&](const std::string& files) {
    return output_of_script("pruning", folder.path(), R"sh(cd "$text"; for file in )sh" + files + R"sh(; do
        touch -d "@${file%.*}" "$file"; prune_snapshots . 20.upgrading
      done; echo *.db)sh");
  };
  CHECK(left_after("{11..17}.db") == "13.db 14.db 15.db 16.db 17.db\n");
  CHECK(left_after("20.upgrading {21..29}.db") == "13.db 14.db 15.db 16.db 17.db 29.db\n");
}

}  // namespace
}  // namespace repool::test
