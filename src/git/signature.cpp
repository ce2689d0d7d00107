#include "git/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "git/error_text.hpp"
#include "git/store.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

constexpr const char* signature_mismatch =
    "its signature does not match it: the commit was changed after it was signed, or the signature is "
    "damaged";
constexpr const char* several_signatures = "it has several signatures, and only a single one is accepted";

Verification distrust(const std::string& problem) { return {.problem = printable(problem)}; }

Verification unknown_key(const std::string& key) {
  return distrust(fmt::format("it is signed by {}, which is not among the allowed signers", key));
}

// A program, and a private folder to run it in that is deleted afterwards.
class Verifier {
 public:
  Verifier(const std::string& program, std::string_view package) {
    const auto found = find_program(program);
    if (!found) throw Error(fmt::format("{} is not on PATH; install it (Debian: {})", program, package));
    program_ = std::filesystem::absolute(*found);
    auto name = std::filesystem::absolute(std::filesystem::temp_directory_path() / "repool-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw_system_error("make the folder " + name);
    folder_ = name;
  }
  ~Verifier() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  Verifier(const Verifier&) = delete;
  Verifier& operator=(const Verifier&) = delete;

  const std::filesystem::path& folder() const { return folder_; }

  ProcessResult run(std::vector<std::string> arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), program_);
    auto result = run_process({std::move(arguments), {{"LC_ALL", "C"}}, folder_}, 60s, input);
    if (result.exit_code > 128 && result.exit_code < 255)
      throw Unavailable(fmt::format("{} was ended by signal {}", program_, result.exit_code - 128));
    return result;
  }

 private:
  std::string program_;
  std::filesystem::path folder_;
};

// "ED25519 key SHA256:...", from the line that ssh-keygen prints for a good signature.
std::string ssh_key_in(std::string_view output) {
  constexpr std::string_view mark = " with ";
  const auto at = output.rfind(mark);
  return std::string(trim(at == std::string_view::npos ? output : output.substr(at + mark.size())));
}

// One line at a time, since find-principals stops at the first with the key, whatever its namespaces are.
Verification verify_by_line(const Verifier& keygen, const SshSigner& signer, const std::string& key,
                            const std::string& data) {
  constexpr std::string_view place = "signers:1: ";
  write_file(keygen.folder() / "signers", signer.line + '\n');
  const auto found = keygen.run({"-Y", "find-principals", "-f", "signers", "-s", "signature"});
  auto why = found.errors;
  for (const auto& name : split(found.exit_code == 0 ? found.output : "", '\n')) {
    const auto result =
        keygen.run({"-Y", "verify", "-n", "git", "-f", "signers", "-s", "signature", "-I", name}, data);
    if (result.exit_code == 0)
      return {.trusted = true, .signer = printable(fmt::format("{} ({})", name, key))};
    why = result.errors;
  }
  if (why.starts_with(place)) why.erase(0, place.size());
  return distrust(fmt::format("it is signed by {}, which line {} of the allowed signers does not accept: {}",
                              key, signer.line_number, one_line(why.substr(0, why.find('\n')))));
}

std::string ssh_signature_bytes(const std::string& armoured) {
  std::string text;
  for (const auto& line : split(armoured, '\n')) {
    if (!line.starts_with("-----")) text += line;
  }
  return decode_base64(text).value_or("");
}

// What follows each keyword of gpg's status output.
using GpgStatus = std::multimap<std::string, std::string>;

GpgStatus read_gpg_status(const std::string& output) {
  constexpr std::string_view prefix = "[GNUPG:] ";
  GpgStatus status;
  for (const auto& line : split(output, '\n')) {
    if (!line.starts_with(prefix)) continue;
    const auto end = std::min(line.find(' ', prefix.size()), line.size());
    status.emplace(line.substr(prefix.size(), end - prefix.size()), trim(line.substr(end)));
  }
  return status;
}

Verification judge_openpgp(const ProcessResult& result) {
  const auto status = read_gpg_status(result.output);
  const auto said = [&](const char* keyword) {
    return status.contains(keyword) ? status.find(keyword)->second : "";
  };
  const auto key = [&](const char* keyword) { return "OpenPGP key " + said(keyword); };
  if (status.count("NEWSIG") > 1) return distrust(several_signatures);
  if (status.contains("NO_PUBKEY")) return unknown_key(key("NO_PUBKEY"));
  if (status.contains("REVKEYSIG"))
    return distrust("it is signed by " + key("REVKEYSIG") + ", which is revoked");
  if (status.contains("EXPKEYSIG"))
    return distrust("it is signed by " + key("EXPKEYSIG") + ", which has expired");
  if (status.contains("EXPSIG")) return distrust("its signature by " + key("EXPSIG") + " has expired");
  if (status.contains("BADSIG") || status.contains("NODATA")) return distrust(signature_mismatch);

  // Only a signature of a document counts: class 00 or 01. The last field is the primary key's fingerprint.
  constexpr std::size_t class_field = 8;
  const auto valid = split(said("VALIDSIG"), ' ');
  const bool of_document =
      valid.size() > class_field + 1 && (valid[class_field] == "00" || valid[class_field] == "01");
  if (result.exit_code != 0 || status.count("GOODSIG") != 1 || !of_document || status.contains("PLAINTEXT"))
    return distrust("gpg does not accept its signature: " + one_line(result.errors));
  const auto good = said("GOODSIG");
  return {.trusted = true,
          .signer = printable(
              fmt::format("{} (OpenPGP key {})", good.substr(good.find(' ') + 1), valid[class_field + 1]))};
}

struct GitBuffer {
  GitBuffer() = default;
  GitBuffer(const GitBuffer&) = delete;
  GitBuffer& operator=(const GitBuffer&) = delete;
  ~GitBuffer() { git_buf_dispose(&buffer); }

  std::string text() const { return {buffer.ptr, buffer.size}; }

  git_buf buffer{};
};

}  // namespace

Verification verify_commit(const Store& store, const std::string& id, const Signers& signers) {
  auto oid = *git_commit_id(store.commit(id).get());
  GitBuffer header;
  GitBuffer rest;
  const int result = git_commit_extract_signature(&header.buffer, &rest.buffer, store.get(), &oid, nullptr);
  if (result == GIT_ENOTFOUND) return distrust("it is not signed");
  check_git(result);
  const auto signature = header.text();
  const auto data = rest.text();

  // libgit2 silently leaves some bytes out of both, such as all that follows a NUL.
  const auto indents = static_cast<std::size_t>(std::ranges::count(signature, '\n'));
  if (std::string_view("gpgsig \n").size() + signature.size() + indents + data.size() != store.size_of(oid))
    return distrust("it holds data that its signature does not cover");
  if (signature.find("-----BEGIN ", 1) != std::string::npos) return distrust(several_signatures);
  return signers.check(signature + '\n', data);
}

Verification verify_ssh(const std::vector<SshSigner>& signers, const std::string& signature,
                        const std::string& data) {
  const Verifier keygen("ssh-keygen", "openssh-client");
  write_file(keygen.folder() / "signature", signature);
  const auto sound = keygen.run({"-Y", "check-novalidate", "-n", "git", "-s", "signature"}, data);
  if (sound.exit_code != 0)
    return distrust(fmt::format("{} ({})", signature_mismatch, one_line(sound.errors)));

  const auto key = ssh_key_in(sound.output);
  const auto bytes = ssh_signature_bytes(signature);
  auto verification = unknown_key(key);
  for (const auto& signer : signers) {
    // A signature holds its key, and a certificate its authority's. Other lines need not be asked about.
    if (bytes.find(signer.key) != std::string::npos) verification = verify_by_line(keygen, signer, key, data);
    if (verification.trusted) break;
  }
  return verification;
}

// Not gpgv: only an import merges the copies of a key, so that an old one cannot hide a revocation.
Verification verify_openpgp(const std::vector<std::string>& blocks, const std::string& signature,
                            const std::string& data) {
  const Verifier gpg("gpg", "gpg");
  const auto run = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"--no-options", "--homedir", gpg.folder(), "--batch", "--no-tty",
                                         "--no-autostart", "--disable-dirmngr", "--no-auto-key-retrieve",
                                         "--trust-model=always", "--status-fd=1"});
    return gpg.run(std::move(arguments));
  };
  std::vector<std::string> import_keys{"--import"};
  for (const auto& block : blocks) {
    import_keys.push_back(fmt::format("key-{}", import_keys.size()));
    write_file(gpg.folder() / import_keys.back(), block);
  }
  if (!blocks.empty()) {
    const auto imported = run(import_keys);
    if (!read_gpg_status(imported.output).contains("IMPORT_OK"))
      throw Error("gpg can use none of the allowed OpenPGP keys: " + one_line(imported.errors));
  }
  write_file(gpg.folder() / "signature", signature);
  write_file(gpg.folder() / "data", data);
  const auto result = run({"--verify", "signature", "data"});
  // gpg may make a folder for sockets below /run/user, one for each home.
  if (find_program("gpgconf"))
    run_process({{"gpgconf", "--homedir", gpg.folder(), "--remove-socketdir"}}, 60s);
  return judge_openpgp(result);
}

}  // namespace repool::git
