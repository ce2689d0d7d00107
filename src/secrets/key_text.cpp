#include "secrets/key_text.hpp"

#include <algorithm>

#include "manifest/yaml/encoding.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::secrets {
namespace {

bool has_passphrase(const std::vector<std::string>& lines) {
  // "openssh-key-v1", and then the cipher "none".
  constexpr std::string_view unlocked_start = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";
  if (lines[0].find("OPENSSH") != std::string::npos) return !lines[1].starts_with(unlocked_start);
  return lines[0].find("ENCRYPTED") != std::string::npos || lines[1] == "Proc-Type: 4,ENCRYPTED";
}

}  // namespace

std::string with_line_breaks(std::string text) {
  for (const auto* escape : {"\\r\\n", "\\n"}) {
    for (auto at = text.find(escape); at != std::string::npos; at = text.find(escape, at))
      text.replace(at, std::string_view(escape).size(), "\n");
  }
  return text;
}

std::optional<std::string> tidy_lines(std::string_view bytes) {
  manifest::Source source;
  try {
    manifest::decode(bytes, source);
  } catch (const manifest::Unreadable&) {
    return std::nullopt;
  }
  std::string tidy;
  for (auto rest = trim(source.text); !rest.empty();) {
    const auto line = rest.substr(0, rest.find('\n'));
    tidy.append(trim(line)).push_back('\n');
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  return tidy;
}

std::string tidy_private_key(std::string_view bytes) {
  // A form that takes only one line makes people write "\n". No key has a backslash of its own.
  auto text = tidy_lines(with_line_breaks(tidy_lines(bytes).value_or(""))).value_or("");
  const auto lines = split(text, '\n');
  const auto has_mark = [](const std::string& line, std::string_view start) {
    return line.starts_with(start) && line.ends_with("PRIVATE KEY-----");
  };
  if (text.starts_with("ssh-") || text.starts_with("ecdsa-") ||
      (!lines.empty() && lines[0].find(" PUBLIC KEY") != std::string::npos))
    throw Error("is a public key; give the private one");
  if (text.starts_with("PuTTY"))
    throw Error("is in PuTTY's format; convert it with puttygen -O private-openssh");
  if (text.starts_with("LS0tLS1CRUdJTi")) throw Error("is encoded in Base64 once too often");
  if (lines.empty() || !has_mark(lines.front(), "-----BEGIN "))
    throw Error("is not a private key in OpenSSH or PEM form");
  if (lines.size() == 1) throw Error("is on one line; keep its line breaks");
  if (!has_mark(lines.back(), "-----END "))
    throw Error("does not end with a private key's END line; it may be cut short");
  if (has_passphrase(lines)) throw Error("has a passphrase; take it off a copy with ssh-keygen -p");
  return text;
}

std::string tidy_credential(std::string_view bytes, bool may_be_long) {
  manifest::Source source;
  try {
    manifest::decode(bytes, source);
  } catch (const manifest::Unreadable&) {
    throw Error("is not text");
  }
  const auto text = trim(source.text);
  if (text.empty()) throw Error("is empty");
  if (text.find('\n') == std::string_view::npos) return std::string(text);
  if (!may_be_long) throw Error("has more than one line");
  return std::string(text) + '\n';
}

std::string read_token(const std::filesystem::path& file) {
  auto text = tidy_lines(read_file(file));
  if (!text) throw Error(file.string() + " is not text in UTF-8 or UTF-16");
  return std::move(*text);
}

}  // namespace repool::secrets
