#include "git/subtransport.hpp"

#include <charconv>
#include <utility>

#include "git/error_text.hpp"
#include "support/strings.hpp"

namespace repool::git {
namespace {

constexpr std::size_t packet_header_size = 4;

// Cuts what a channel sends into packets: each starts with its length, in four hexadecimal digits.
class PacketReader {
 public:
  explicit PacketReader(Channel& channel) : channel_(channel) {}

  std::string next() {
    fill(packet_header_size);
    std::size_t length = 0;
    const char* const start = buffer_.data() + used_;
    if (std::from_chars(start, start + packet_header_size, length, 16).ptr != start + packet_header_size ||
        (length > 0 && length <= packet_header_size)) {
      throw Error("the remote does not speak Git's protocol; it says: " +
                  one_line(buffer_.substr(used_, 200)));
    }
    length = std::max(length, packet_header_size);
    fill(length);
    return buffer_.substr(std::exchange(used_, used_ + length), length);
  }

 private:
  void fill(std::size_t wanted) {
    constexpr std::size_t chunk = 65536;
    while (buffer_.size() - used_ < wanted) {
      buffer_.erase(0, std::exchange(used_, 0));
      const auto known = buffer_.size();
      buffer_.resize(known + chunk);
      buffer_.resize(known + channel_.read(&buffer_[known], chunk));
      if (buffer_.size() == known) throw Unavailable("the remote hung up before it had listed its refs");
    }
  }

  Channel& channel_;
  std::string buffer_;
  std::size_t used_ = 0;
};

// The list of refs, without what libgit2 1.5 cannot parse.
std::string read_advertisement(Channel& channel, bool stateless) {
  constexpr std::size_t largest = std::size_t{256} * 1024 * 1024;
  PacketReader reader(channel);
  std::string kept;
  // Over HTTP, a section that names the service comes first.
  for (int sections = stateless ? 2 : 1; sections > 0;) {
    const auto packet = reader.next();
    const auto line = std::string_view(packet).substr(packet_header_size);
    if (line.empty()) --sections;
    if (line.starts_with("ERR ")) throw Error("the remote says: " + one_line(line.substr(4)));
    if (mentions(line, {" object-format=sha256"}))
      throw Error("repositories with SHA-256 IDs are not supported");
    // A CI job's checkout is often shallow. Its history is cut, but its files are all there.
    if (!line.starts_with("shallow ")) kept += packet;
    if (kept.size() > largest) throw Error("the remote's list of refs is larger than 256 MiB");
  }
  return kept;
}

}  // namespace

Subtransport::Subtransport(Transport& transport, Service service, const Deadlines& deadlines)
    : stateless_(transport.stateless()),
      channel_(transport.open(service, deadlines)),
      advertisement_(read_advertisement(*channel_, stateless_)) {
  // One stream serves every turn, and libgit2 owns neither it nor the subtransport.
  using Stream = git_smart_subtransport_stream;
  subtransport_.owner = this;
  subtransport_.action = [](Stream** out, git_smart_subtransport* self, const char*, git_smart_service_t) {
    *out = &static_cast<Owned<git_smart_subtransport>*>(self)->owner->stream_;
    return 0;
  };
  subtransport_.close = [](git_smart_subtransport*) { return 0; };
  subtransport_.free = [](git_smart_subtransport*) {};

  stream_.owner = this;
  stream_.subtransport = &subtransport_;
  stream_.read = [](Stream* self, char* buffer, std::size_t size, std::size_t* length) {
    auto& owner = *static_cast<Owned<Stream>*>(self)->owner;
    return owner.guard([&] { *length = owner.read(buffer, size); });
  };
  stream_.write = [](Stream* self, const char* data, std::size_t size) {
    auto& owner = *static_cast<Owned<Stream>*>(self)->owner;
    return owner.guard([&] { owner.channel_->write({data, size}); });
  };
  stream_.free = [](Stream*) {};
}

int Subtransport::attach(git_transport** out, git_remote* owner) {
  const auto hand_over = [](git_smart_subtransport** result, git_transport*, void* self) {
    *result = &static_cast<Subtransport*>(self)->subtransport_;
    return 0;
  };
  git_smart_subtransport_definition definition{hand_over, stateless_ ? 1U : 0U, this};
  return git_transport_smart(out, owner, &definition);
}

void Subtransport::check(int result) {
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  check_git(result);
}

std::size_t Subtransport::read(char* buffer, std::size_t size) {
  if (unread_.empty()) return channel_->read(buffer, size);
  const auto length = unread_.copy(buffer, size);
  unread_.remove_prefix(length);
  return length;
}

}  // namespace repool::git
