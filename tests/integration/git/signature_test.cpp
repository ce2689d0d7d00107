#include "model/text.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

// An origin whose commits get signed, and the verdicts on its newest.
struct Signing {
  std::filesystem::path file(const std::string& name) const { return origin.folder.path() / name; }

  // Returns the public key.
  std::string make_ssh_key(const std::string& name) const {
    output_of({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", file(name)});
    return read_file(file(name + ".pub"));
  }

  void commit(const std::string& format, const std::string& key) const {
    origin.git_in_work(
        {"-c", "gpg.format=" + format, "commit", "--allow-empty", "--message=Grow", "-S" + key});
    origin.git_in_work({"push", "--force", origin.bare(), "HEAD:main"});
  }

  // Makes the tip a copy of the last real commit, with the first `from` in it replaced.
  void alter(const std::string& from, const std::string& to) const {
    auto text = origin.git_in_work({"cat-file", "commit", "HEAD"}) + '\n';
    text.replace(text.find(from), from.size(), to);
    const auto id = origin.git(
        {"hash-object", "-w", "--literally", "-t", "commit", origin.folder.write("altered", text)});
    origin.git({"update-ref", "refs/heads/main", id});
  }

  std::string verdict(const std::string& allowed) {
    const auto result =
        repository.verify(repository.fetch("main"), git::Signers(origin.folder.write("allowed", allowed)));
    return result.trusted ? "trusted: " + result.signer : "refused: " + result.problem;
  }

  std::string failure_without_programs(const std::string& allowed) {
    const auto tip = repository.fetch("main");
    const git::Signers signers(origin.folder.write("allowed", allowed));
    const ScopedVariable path("PATH", file("none").string());
    return failure_of([&] { repository.verify(tip, signers); });
  }

  Origin origin;
  git::Repository repository{origin.options()};
};

// The user's own GnuPG home, with an agent that ends with it.
class GpgHome {
 public:
  GpgHome() { output_of({"gpgconf", "--launch", "gpg-agent"}); }
  ~GpgHome() {
    error_of([] {
      output_of({"gpgconf", "--kill", "gpg-agent"});
      output_of({"gpgconf", "--remove-socketdir"});
    });
  }

  // Empty: the present.
  void set_time(const std::string& time) const {
    folder_.write("gpg.conf", time.empty() ? "" : "faked-system-time " + time + "!\n");
  }

  // Returns its fingerprint.
  static std::string make_key(const std::string& name, const std::string& expiry = "never") {
    const auto status = output_of({"gpg", "--batch", "--status-fd=1", "--passphrase=", "--quick-generate-key",
                                   name, "ed25519", "sign", expiry});
    return status.substr(status.find("KEY_CREATED P ") + 14, 40);
  }
  static std::string exported(const std::string& key) {
    return output_of({"gpg", "--armor", "--export", key}) + '\n';
  }

  std::string revocation(const std::string& key) const {
    const auto text = read_file(folder_.path() / "openpgp-revocs.d" / (key + ".rev"));
    return text.substr(text.find("-----BEGIN"));
  }

 private:
  TempDir folder_;
  ScopedVariable variable_{"GNUPGHOME", folder_.path().string()};
};

std::string as_saved_on_windows(const std::string& text) {
  std::string saved = "\xef\xbb\xbf";
  for (const char letter : text) saved += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
  return saved;
}

std::string as_utf16(const std::string& text) {
  std::string saved = "\xff\xfe";
  for (const char letter : text) saved += {letter, '\0'};
  return saved;
}

const Naming unknown_signer{"refused:", "not among"};

}  // namespace

TEST_CASE_FIXTURE(Signing, "an SSH signature is trusted if a line of the signers accepts its key now") {
  const auto ada = make_ssh_key("ada");
  const auto others = "# The team\n\nbob " + make_ssh_key("bob");
  {
    const ScopedVariable date("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    commit("ssh", file("ada"));
  }
  const Naming trusted{"trusted: ada", "ED25519", "SHA256"};
  CHECK(verdict(others + "ada " + ada) == trusted);
  CHECK(verdict(as_saved_on_windows("ada " + ada + others)) == trusted);
  CHECK(verdict(as_utf16("ada " + ada)) == trusted);
  CHECK(verdict("files namespaces=\"file\" " + ada + "ada namespaces=\"file,git\" " + ada) == trusted);
  CHECK(verdict("ada valid-after=\"20210101\",valid-before=\"29990101\" " + ada) == trusted);

  CHECK(verdict(others) == unknown_signer);
  CHECK(verdict(others + "ada namespaces=\"file\" " + ada) ==
        Naming{"refused:", "line 4", "key is not permitted"});
  CHECK(verdict("ada valid-before=\"20210101\" " + ada) == Naming{"refused:", "line 1", "key has expired"});
  CHECK(verdict("ada valid-after=\"29990101\" " + ada) ==
        Naming{"refused:", "line 1", "key is not yet valid"});
  CHECK(failure_without_programs("ada " + ada) == Naming{"ssh-keygen", "PATH"});
}

TEST_CASE_FIXTURE(Signing, "an SSH signature by certificate is trusted through its authority") {
  const auto authority = make_ssh_key("authority");
  make_ssh_key("ada");
  const auto commit_with_certificate = [&](const std::string& validity) {
    output_of({"ssh-keygen", "-s", file("authority"), "-I", "ada", "-n", "ada@example.com", "-V", validity,
               file("ada.pub")});
    commit("ssh", file("ada-cert.pub"));
  };
  commit_with_certificate("-1d:+1d");
  CHECK(verdict("*@example.com cert-authority " + authority) == Naming{"trusted: ada@example.com"});
  CHECK(verdict("*@example.org cert-authority " + authority) == Containing{"refused: "});
  CHECK(verdict("*@example.com " + authority) == Containing{"refused: "});
  commit_with_certificate("-2d:-1d");
  CHECK(verdict("*@example.com cert-authority " + authority) == Containing{"refused: "});
}

TEST_CASE_FIXTURE(Signing, "a commit whose signature is missing, foreign or no longer fits is refused") {
  const auto allowed = "ada " + make_ssh_key("ada");
  origin.commit({});
  CHECK(verdict(allowed) == Naming{"refused:", "not signed"});
  commit("ssh", file("ada"));
  alter("Grow", "Shrink");
  CHECK(verdict(allowed) == Naming{"refused:", "not match"});
  alter("Grow\n", std::string("Grow\n") + '\0' + "more");
  CHECK(verdict(allowed) == Naming{"refused:", "not cover"});
  alter("END SSH SIGNATURE-----", "END SSH SIGNATURE-----\n -----BEGIN SSH SIGNATURE-----");
  CHECK(verdict(allowed) == Naming{"refused:", "several signatures"});
  alter("BEGIN SSH SIGNATURE", "BEGIN SIGNED MESSAGE");
  CHECK(verdict(allowed) == Naming{"refused:", "X.509"});
  alter("BEGIN SSH SIGNATURE", "BEGIN OTHER");
  CHECK(verdict(allowed) == Naming{"refused:", "no known kind"});
  alter("Grow", "Grow");
  CHECK(verdict(allowed) == Naming{"trusted: ada"});
}

TEST_CASE_FIXTURE(Signing,
                  "an OpenPGP signature is trusted by the signers alone, and not by the user's keyring") {
  const GpgHome home;
  const auto forge = GpgHome::make_key("Forge <forge@example.com>");
  const auto bob = GpgHome::make_key("Bob");
  const auto allowed = GpgHome::exported(forge);
  const auto others = GpgHome::exported(bob);
  const auto ssh_line = "ada " + make_ssh_key("ada");
  commit("openpgp", forge);
  const Naming trusted{"trusted: Forge <forge@example.com>", "OpenPGP", forge};
  CHECK(verdict(allowed) == trusted);
  CHECK(verdict(as_saved_on_windows(others + ssh_line + allowed)) == trusted);
  CHECK(verdict(std::string(trim(others)) + allowed) == trusted);
  CHECK(verdict(others) == unknown_signer);
  CHECK(verdict(ssh_line) == unknown_signer);
  CHECK(failure_without_programs(allowed) == Naming{"Error:", "signature"});
  CHECK(failure_without_programs(allowed) == Naming{"gpg", "PATH"});

  // As a forge writes it, with a blank line at its end.
  alter("END PGP SIGNATURE-----", "END PGP SIGNATURE-----\n ");
  CHECK(verdict(allowed) == trusted);
  alter("Grow", "Shrink");
  CHECK(verdict(allowed) == Naming{"refused:", "not match"});

  const auto both =
      output_of({"gpg", "--armor", "--detach-sign", "-u", forge, "-u", bob, "--output=-", file("ada.pub")});
  CHECK(git::Signers(origin.folder.write("both", allowed + others))
            .check(both, read_file(file("ada.pub")))
            .problem == Naming{"several signatures"});

  commit("ssh", file("ada"));
  CHECK(verdict(allowed + ssh_line) == Naming{"trusted: ada"});
  CHECK(verdict(allowed) == unknown_signer);
}

TEST_CASE_FIXTURE(Signing, "an OpenPGP signature by an expired or revoked key is refused") {
  const GpgHome home;
  home.set_time("20200101T000000");
  const auto expired = GpgHome::make_key("Old", "1d");
  commit("openpgp", expired);
  home.set_time("");
  CHECK(verdict(GpgHome::exported(expired)) == Naming{"refused:", "Old", "which has expired"});

  const auto revoked = GpgHome::make_key("Lost");
  const auto earlier_copy = GpgHome::exported(revoked);
  commit("openpgp", revoked);
  CHECK(verdict(home.revocation(revoked) + earlier_copy) == Naming{"refused:", "Lost", "revoked"});
  output_of({"gpg", "--import", origin.folder.write("revocation", home.revocation(revoked))});
  CHECK(verdict(earlier_copy + GpgHome::exported(revoked)) == Naming{"refused:", "Lost", "revoked"});
}

TEST_CASE_FIXTURE(Signing, "signers that cannot be used are refused before any signature is checked") {
  const auto key = make_ssh_key("ada");
  const auto error = [&](const std::string& text) {
    return error_of([&] { const git::Signers signers(origin.folder.write("allowed", text)); });
  };
  const std::string begin = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n";
  const std::string end = "-----END PGP PUBLIC KEY BLOCK-----\n";
  CHECK(error_of([&] { const git::Signers signers(file("none")); }) == Naming{file("none").string()});
  CHECK(error("This is a revocation certificate\n\n:" + begin + end) ==
        Naming{"revocation certificate", "colon"});
  CHECK(error("") == Naming{"no key"});
  CHECK(error("# Nobody yet\n") == Naming{"no key"});
  CHECK(error(key) == Naming{"line 1", "no name"});
  CHECK(error("ada " + key + "\nbob " + key.substr(0, 60)) == Naming{"line 3"});
  CHECK(error("ada valid-until=\"20300101\" " + key) == Naming{"line 1", "valid-after", "valid-before"});
  CHECK(error(read_file(file("ada"))) == Naming{"private key"});
  CHECK(error(begin + "mDME\n") == Naming{"OpenPGP", "END"});
  CHECK(error(begin + "mDME\n=AAAA\n" + end) == Naming{"OpenPGP", "damaged"});
}

}  // namespace repool::test
