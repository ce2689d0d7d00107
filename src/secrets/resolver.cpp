#include "secrets/resolver.hpp"

#include <fmt/format.h>

#include "manifest/addresses.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "secrets/age.hpp"
#include "secrets/key_text.hpp"
#include "support/log.hpp"

namespace repool::secrets {
namespace {

constexpr const char* private_key_name = "privatekey";

bool is_plain_name(const std::string& name) {
  return !name.empty() && !name.starts_with('.') && manifest::is_made_of(name, "-._");
}

// Line by line too, since programs quote single lines of what they cannot read.
void hide_from_log(std::string_view value) {
  constexpr std::size_t telling_length = 16;
  log::add_secret(trim(value));
  for (const auto& line : split(value, '\n')) {
    const auto text = trim(line);
    if (text.size() >= telling_length && !text.starts_with("-----")) log::add_secret(text);
  }
}

std::string subject_of(const SecretRef& secret, const std::string& key) {
  return fmt::format("key {} of secret {}", key, to_string(secret));
}

}  // namespace

std::string to_string(const SecretRef& secret) {
  return secret.ns.empty() ? secret.name : secret.ns + "/" + secret.name;
}

void Resolver::use(Committed commit) {
  const std::lock_guard lock(mutex_);
  commit_ = std::move(commit);
  found_.clear();
}

std::string Resolver::value(const SecretRef& secret, const std::string& key) {
  return find(secret, key).value;
}

std::string Resolver::private_key(const SecretRef& secret) {
  const auto found = find(secret, private_key_name);
  try {
    auto key = tidy_private_key(found.value);
    hide_from_log(key);
    return key;
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be used: {} {}", subject_of(secret, private_key_name), found.place,
                            error.what()));
  }
}

Found Resolver::find(const SecretRef& secret, const std::string& key) {
  const auto subject = subject_of(secret, key);
  if (!is_plain_name(secret.name) || !is_plain_name(key))
    throw Error(printable(subject) + " is not a valid name");
  const std::lock_guard lock(mutex_);
  if (const auto known = found_.find({secret, key}); known != found_.end()) return known->second;
  std::vector<std::string> looked;
  std::optional<Found> found;
  try {
    found = search(secret, key, looked);
  } catch (const Unavailable&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be used: {}", subject, error.what()));
  }
  if (!found) {
    const bool passed_over = commit_.in_the_clear.contains(secret.name);
    throw Error(
        fmt::format("{} was not found{}. Looked in: {}", subject,
                    passed_over ? " (a Secret that is committed among the manifests is never read)" : "",
                    join(looked, "; ")));
  }
  if (trim(found->value).empty())
    throw Error(fmt::format("{} cannot be used: {} is empty", subject, found->place));
  hide_from_log(found->value);
  return found_[{secret, key}] = *found;
}

std::optional<Found> Resolver::search(const SecretRef& secret, const std::string& key,
                                      std::vector<std::string>& looked) {
  if (auto found = folder_.find(secret, key, looked)) return found;
  const auto name = variable_name(secret.name, key);
  looked.push_back("the variable " + name);
  // A CI service gives an empty variable for a secret that it withholds.
  if (const auto variable = options_.variables.find(name);
      variable != options_.variables.end() && !variable->second.empty())
    return Found{variable->second, looked.back()};
  return search_commit(secret.name, key, looked);
}

std::optional<Found> Resolver::search_commit(const std::string& name, const std::string& key,
                                             std::vector<std::string>& looked) {
  for (const auto& folder : commit_.folders) {
    const auto path = fmt::format("{}secrets/{}/{}.age", folder == "." ? "" : folder + "/", name, key);
    const auto& place = looked.emplace_back(path + " in the repository");
    const auto encrypted = commit_.read(path);
    if (!encrypted) continue;
    if (options_.age_identity.empty()) throw Error(place + " needs --age-identity FILE");
    // Kept, since the file may be a pipe.
    if (!identity_) {
      identity_ = read_age_identity(options_.age_identity);
      hide_from_log(*identity_);
    }
    return Found{decrypt_age(*encrypted, *identity_, place), place};
  }
  return std::nullopt;
}

}  // namespace repool::secrets
