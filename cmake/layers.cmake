# The layers: each folder of sources, the folders that it uses, and the outside libraries that it needs.
# A folder may include from those that it uses, directly or not, and they have to stand above it here.
# targets.cmake makes a target of each line, and check_layers.cmake checks the includes.

# Plain values.
repool_layer(src/model LIBRARIES absl::strings absl::time fmt::fmt OpenSSL::Crypto utf8cpp)

# The planner, which does no I/O.
repool_layer(diff/index USES src/model)
repool_layer(diff/state USES diff/index)
repool_layer(diff/workloads USES diff/index)
repool_layer(diff/data USES diff/state diff/workloads)
repool_layer(diff/guards USES diff/state)
repool_layer(diff/steps USES diff/guards)
repool_layer(diff/scheduling USES diff/workloads diff/data diff/guards)
repool_layer(diff/preflight/checks USES diff/steps diff/scheduling)
repool_layer(diff/preflight USES diff/preflight/checks)
repool_layer(diff/rollout USES diff/preflight)
repool_layer(diff USES diff/rollout)

# The reconciler, which reaches the world through its ports.
repool_layer(apply/ports USES src/model)
repool_layer(apply/pass USES diff/state apply/ports)
repool_layer(apply/gates USES apply/pass)
repool_layer(apply/status USES apply/pass)
repool_layer(apply/drain USES diff/scheduling apply/gates)
repool_layer(apply/nodes USES diff/steps apply/drain)
repool_layer(apply/volumes USES apply/nodes)
repool_layer(apply/reconcile USES diff apply/status apply/volumes)
repool_layer(apply/dispatch USES apply/reconcile)

# Plumbing.
repool_layer(src/support USES src/model LIBRARIES OpenSSL::Crypto spdlog::spdlog Threads::Threads)
repool_layer(src/support/http USES src/support LIBRARIES CURL::libcurl)
repool_layer(src/support/process USES src/support)
repool_layer(src/runtime USES apply/ports src/support)

# Formats that are read and written.
repool_layer(src/manifest/yaml USES src/support LIBRARIES utf8cpp yaml-cpp)
repool_layer(src/manifest/validation USES src/manifest/yaml LIBRARIES json valijson)
repool_layer(src/manifest/input USES src/manifest/validation)
repool_layer(src/manifest/policy USES src/manifest/input LIBRARIES json absl::time)
repool_layer(src/manifest USES src/manifest/policy)
repool_layer(src/status USES src/model LIBRARIES json)
repool_layer(src/report USES src/manifest/validation src/status LIBRARIES json)

# Adapters.
repool_layer(src/git USES apply/ports src/support/http src/support/process LIBRARIES PkgConfig::libgit2 ZLIB::ZLIB)
repool_layer(src/git/status USES src/status src/git)
repool_layer(src/forge USES src/support/http LIBRARIES json)
repool_layer(src/metrics USES apply/dispatch src/support LIBRARIES PkgConfig::libmicrohttpd)
repool_layer(src/kube/objects USES src/model LIBRARIES json simdjson::simdjson)
repool_layer(src/kube/kubeconfig USES src/support/http src/support/process src/kube/objects LIBRARIES json yaml-cpp)
repool_layer(src/kube/client USES src/kube/kubeconfig LIBRARIES json OpenSSL::Crypto wslay)
repool_layer(src/kube/gates USES apply/ports src/kube/client LIBRARIES json)
repool_layer(src/kube/addons USES apply/ports src/kube/client LIBRARIES json)
repool_layer(src/kube/moves USES apply/ports src/kube/client LIBRARIES json)
repool_layer(src/kube USES src/kube/gates src/kube/addons src/kube/moves LIBRARIES json)
repool_layer(src/etcd USES apply/ports src/support/http LIBRARIES json OpenSSL::Crypto)
repool_layer(src/secrets USES src/support/process src/manifest/yaml)
repool_layer(src/providers USES apply/ports src/support LIBRARIES OpenSSL::Crypto)
repool_layer(src/providers/hetzner USES src/support/http src/providers LIBRARIES json)
repool_layer(src/providers/opentofu USES src/support/process src/providers LIBRARIES json)
repool_layer(src/providers/registry USES src/providers/hetzner src/providers/opentofu)
repool_layer(src/hosts/ssh USES src/support/process)
repool_layer(src/hosts/inventory USES src/providers src/hosts/ssh)
repool_layer(src/hosts/mesh USES src/hosts/inventory)
repool_layer(src/hosts/connection USES src/kube src/etcd src/hosts/mesh)
repool_layer(src/hosts/kubeadm USES src/hosts/connection LIBRARIES json)
repool_layer(src/machines USES src/hosts/kubeadm)
repool_layer(src/sandbox/store USES src/kube/kubeconfig src/etcd LIBRARIES json)
repool_layer(src/sandbox/kubelet USES src/kube/client src/sandbox/store LIBRARIES json)
repool_layer(src/sandbox/control_plane USES src/sandbox/kubelet LIBRARIES json OpenSSL::Crypto)
repool_layer(src/sandbox/client USES src/kube src/sandbox/control_plane LIBRARIES json)
repool_layer(src/sandbox/supervisor USES src/sandbox/client LIBRARIES json)

# The program.
repool_layer(src/cli/usage USES src/model)
repool_layer(src/cli/init USES src/manifest)
repool_layer(src/cli/common USES src/report src/git src/forge src/metrics src/kube/kubeconfig src/secrets
  src/cli/init)
repool_layer(src/cli/source USES src/runtime src/git/status src/providers/registry src/machines
  src/sandbox/client src/cli/common)
repool_layer(src/cli/commands USES src/sandbox/supervisor src/cli/source)
repool_layer(src/cli USES src/cli/usage src/cli/commands LIBRARIES CLI11::CLI11)
