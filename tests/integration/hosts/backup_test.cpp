#include "hosts/kubeadm/backup.hpp"

#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

using hosts::ByteSink;
using hosts::write_encrypted;

struct Vault {
  Vault() {
    REQUIRE(run_process({{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key}}, 90s).exit_code == 0);
    recipient = hosts::public_key_of(read_file(key), "key");
  }

  TempDir folder;
  std::filesystem::path key = folder.path() / "key";
  std::filesystem::path file = folder.path() / "backups" / "one.tar.age";
  std::string recipient;
};

TEST_CASE("S30: a backup is opened by the SSH key, is not in the clear, and has its name only when whole") {
  const Vault vault;
  std::string secrets;
  while (secrets.size() < 300'000) secrets += "the cluster's secrets\n";
  write_encrypted(vault.file, {vault.recipient}, [&](const ByteSink& sink) {
    sink(secrets);
    CHECK_FALSE(std::filesystem::exists(vault.file));
  });
  CHECK(read_file(vault.file).find("secrets") == std::string::npos);
  CHECK((run_process({{"age", "--decrypt", "--identity", vault.key, vault.file}}, 90s).output == secrets));
}

TEST_CASE("a backup that fails says why, and leaves no file") {
  const Vault vault;
  const auto cut_short = [](const ByteSink& sink) {
    sink("a part");
    throw Unavailable("the connection broke");
  };
  CHECK(error_of([&] { write_encrypted(vault.file, {vault.recipient}, cut_short); }) ==
        "the connection broke");
  const auto whole = [](const ByteSink& sink) { sink("all"); };
  CHECK(error_of([&] { write_encrypted(vault.file, {"nobody"}, whole); }) == Containing{"recipient"});
  CHECK(std::filesystem::is_empty(vault.file.parent_path()));
}

TEST_CASE("a backup's name has the cluster, the time and the occasion, and stays in its folder") {
  CHECK(hosts::backup_name("prod", *parse_time("2026-03-01T10:15:00Z"), "before ../x") ==
        "prod-20260301T101500Z-before-..-x");
}

}  // namespace
}  // namespace repool::test
