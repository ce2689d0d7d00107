// What `repool restore` refuses before it needs a host. tests/lab has the restores.
#include <absl/strings/escaping.h>

#include "git/status/status_store.hpp"
#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/e2e/commands/static_project.hpp"

namespace repool::test {
namespace {

// Its archive is laid out like those of the first release, which have no encryption key.
struct BackedUp : StaticProject {
  BackedUp() {
    push_text(manifest({"192.0.2.1"}));
    for (const char* name : {"ca", "front-proxy-ca", "etcd/ca"}) make_certificate(name, name);
    make_certificate("etcd/peer", "shop-control-1");
    for (const char* name : {"sa.key", "sa.pub"}) folder.write(std::string("backup/pki/") + name, "key");
    write_snapshot(std::string(4096, 'x'));
  }

  void call(const Lines& arguments) const {
    const auto result = run_process({arguments, {}, folder.path()}, 1min);
    REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  }

  void make_certificate(const std::string& name, std::string common_name) const {
    std::erase(common_name, '/');
    const auto key = folder.write("backup/pki/" + name + ".key", "");
    call({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
          "-subj", "/CN=" + common_name, "-keyout", key, "-out", "backup/pki/" + name + ".crt"});
  }

  void write_snapshot(const std::string& data) const {
    folder.write("backup/snapshot.db", data + absl::HexStringToBytes(sha256(data)));
  }

  std::string archive() const {
    call({"tar", "-c", "-f", "backup.tar", "-C", "backup", "snapshot.db", "pki"});
    return file("backup.tar");
  }

  std::string encrypted_for(const std::string& public_key) const {
    call({"age", "--recipients-file", public_key, "--output", "backup.age", archive()});
    return file("backup.age");
  }

  std::string cut_short(const std::string& path) const {
    return folder.write("short", read_file(path).substr(0, 5000));
  }

  // What it says. It has to end so, and to leave no status.
  std::string refusal(int exit_code, const std::string& path, Lines flags = {}) const {
    flags.insert(flags.begin(), {"restore", "shop", path});
    const auto result = real(flags);
    CHECK_MESSAGE(result.exit_code == exit_code, result.errors);
    CHECK(git({"branch", "--list", "repool/status"}).empty());
    return result.errors;
  }
};

const Naming opened{"--taken-on shop-control-1"};

}  // namespace

TEST_CASE_FIXTURE(BackedUp, "a restore names what is wrong with an archive, and asks no host") {
  CHECK(refusal(1, file("absent")) == Naming{"absent", "No such file"});
  CHECK(refusal(1, file("backup")) == Naming{"not a regular file"});
  CHECK(refusal(1, file("backup/snapshot.db")) == Naming{"snapshot alone"});
  CHECK(refusal(1, cut_short(archive())) == Naming{"cut short"});
  CHECK(refusal(1, cut_short(encrypted_for("key.pub"))) == Naming{"cannot decrypt", "damaged"});
  write_snapshot("k8s:enc:secretbox:v1:repool-1:");
  CHECK(refusal(1, archive()) == Naming{"pki/encryption.json"});
  std::filesystem::remove(file("backup/pki/sa.key"));
  CHECK(refusal(1, archive()) == Naming{"pki/sa.key"});
  folder.write("backup/pki/ca.key", read_file(file("backup/pki/etcd/ca.key")));
  CHECK(refusal(1, archive()) == Naming{"pki/ca.key is not the key"});
  folder.write("backup/snapshot.db", "y" + read_file(file("backup/snapshot.db")).substr(1));
  CHECK(refusal(1, archive()) == Naming{"checksum"});
  CHECK(dialled() == Lines{});
}

TEST_CASE_FIXTURE(BackedUp, "a restore opens an archive with the hosts' SSH key, or with --backup-identity") {
  CHECK(refusal(3, encrypted_for("key.pub")) == opened);
  call({"age-keygen", "--output", "identity"});
  call({"age-keygen", "-y", "--output", "recipient", "identity"});
  const auto backup = encrypted_for("recipient");
  CHECK(refusal(1, backup) == Naming{"SSH key", "--backup-identity"});
  CHECK(refusal(1, backup, {"--backup-identity", file("key")}) == Naming{"any key of --backup-identity"});
  CHECK(refusal(3, backup, {"--backup-identity", file("identity")}) == opened);
}

TEST_CASE_FIXTURE(BackedUp,
                  "a restore refuses another cluster's archive, and a host that may hold the cluster") {
  CHECK(refusal(3, archive(), {"--taken-on", "shop-control-1"}) == Naming{"192.0.2.1 does not answer"});
  make_certificate("etcd/peer", "staging-control-1");
  CHECK(refusal(3, archive(), {"--taken-on", "staging-control-1"}) == Naming{"is of another cluster"});
}

TEST_CASE_FIXTURE(BackedUp, "a restore asks no host without the lease, or for a commit that is not trusted") {
  const auto signers = folder.write("signers", "tester@example.com " + read_file(file("key.pub")));
  CHECK(refusal(3, archive(), {"--allowed-signers", signers}) == Naming{"not trusted"});
  git::Repository repository({.url = remote(), .cache_dir = file("other-cache")});
  const auto lease = git::open_status_store(repository, {.holder = "the-other-run"})->acquire("shop");
  CHECK(refusal(1, archive(), {"--timeout", "1s"}) == Naming{"lease", "the-other-run"});
  CHECK(dialled() == Lines{});
}

}  // namespace repool::test
