#include "hosts/kubeadm/backup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

constexpr Duration age_limit = 2min;

void encrypt_into(const std::filesystem::path& file, const std::vector<std::string>& recipients,
                  const std::function<void(const ByteSink&)>& produce) {
  const Descriptor output(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!output) throw_system_error("write " + file.string());
  // In a file, since someone may give a private key by mistake.
  const MemoryFile list(join(recipients, "\n") + '\n');
  Process age({{"age", "--encrypt", "--recipients-file", list.path(), "--output", file.string()}});
  const auto failure = [&] {
    age.wait(5s);
    return Error("age failed: " + telling_end(age.errors()));
  };
  produce([&](std::string_view piece) {
    try {
      age.write(piece, age_limit);
    } catch (const Unavailable&) {
      throw failure();
    }
  });
  age.close_input();
  if (age.wait(age_limit) != 0) throw failure();
  if (fsync(output.get()) != 0) throw_system_error("write " + file.string());
}

}  // namespace

std::string backup_name(const std::string& cluster, Time time, const std::string& occasion) {
  auto stamp = format_time(time);
  std::erase_if(stamp, [](char letter) { return letter == '-' || letter == ':'; });
  auto name = fmt::format("{}-{}-{}", cluster, stamp, occasion).substr(0, 200);
  std::ranges::replace_if(
      name,
      [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '.'; },
      '-');
  return name;
}

void write_encrypted(const std::filesystem::path& file, const std::vector<std::string>& recipients,
                     const std::function<void(const ByteSink&)>& produce) {
  const auto folder = std::filesystem::absolute(file).parent_path();
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) throw Error(fmt::format("cannot make the folder {}: {}", folder.string(), problem.message()));
  const auto draft = folder / fmt::format(".repool-{}.part", random_hex(6));
  try {
    encrypt_into(draft, recipients, produce);
    if (rename(draft.c_str(), file.c_str()) != 0) throw_system_error("write " + file.string());
  } catch (...) {
    std::filesystem::remove(draft, problem);
    throw;
  }
}

std::string back_up(HostSet& host_set, const Machine& machine, const std::string& occasion) {
  const auto host = host_set.host(host_set.member(machine).endpoint);
  const auto name = backup_name(machine.identity.cluster, system_now(), occasion);
  host->run_task(make_script("snapshot", {{"machine", machine.id}, {"name", name}}));
  const auto& options = host_set.options();
  // Only a backup that is where it should be counts for the schedule.
  const auto note_done = [&] { host->change(make_script("backed_up", {{"machine", machine.id}})); };
  if (options.backup_dir.empty()) {
    note_done();
    return fmt::format("{}:/var/backups/repool/{}.db", host->link().login().endpoint, name);
  }

  auto recipients = options.backup_recipients;
  if (recipients.empty()) {
    const auto& secret = host->link().login().secret;
    recipients = {public_key_of(options.private_key(secret), secret.name)};
    if (!recipients[0].starts_with("ssh-ed25519 ") && !recipients[0].starts_with("ssh-rsa "))
      throw Error("age encrypts only to Ed25519 and RSA keys, so give --backup-recipient");
  }
  const auto file = options.backup_dir / (name + ".tar.age");
  write_encrypted(file, recipients, [&](const ByteSink& sink) {
    host->read(make_script("archive", {{"name", name}}), sink);
  });
  log::info("wrote the backup " + file.string());
  note_done();
  return file.string();
}

}  // namespace repool::hosts
