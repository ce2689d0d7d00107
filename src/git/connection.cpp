#include "git/connection.hpp"

#include <span>

#include "git/error_text.hpp"
#include "git/store.hpp"
#include "git/subtransport.hpp"
#include "support/strings.hpp"

namespace repool::git {

std::string Listing::id_of(const std::string& ref) const {
  const auto found = ids.find(ref);
  return found == ids.end() ? "" : found->second;
}

struct Connection::State {
  State(Transport& transport, const Store& local, Service service, const Deadlines& deadlines)
      : store(local), wire(transport, service, deadlines) {}

  git_remote_callbacks callbacks() {
    git_remote_callbacks all = GIT_REMOTE_CALLBACKS_INIT;
    all.payload = this;
    all.transport = [](git_transport** out, git_remote* owner, void* self) {
      return static_cast<State*>(self)->wire.attach(out, owner);
    };
    all.sideband_progress = [](const char* text, int length, void* self) {
      auto& state = *static_cast<State*>(self);
      return state.wire.guard([&] { state.hear({text, static_cast<std::size_t>(length)}); });
    };
    all.push_negotiation = [](const git_push_update** updates, std::size_t count, void* self) {
      auto& state = *static_cast<State*>(self);
      return state.wire.guard([&] { state.insist_on_listed_ids({updates, count}); });
    };
    // The only place where libgit2 tells of a refusal: the push itself returns success.
    all.push_update_reference = [](const char*, const char* status, void* self) {
      auto& state = *static_cast<State*>(self);
      return state.wire.guard([&] {
        if (status != nullptr) state.refusal = status;
      });
    };
    return all;
  }

  void hear(std::string_view text) {
    constexpr std::size_t enough = 65536;
    if (remarks.size() < enough) remarks += text;
  }

  // The remote swaps a ref only if it is at the old ID that we send.
  void insist_on_listed_ids(std::span<const git_push_update*> updates) const {
    for (const auto* update : updates) {
      if (to_id(update->src) != listing.id_of(update->dst_refname)) {
        throw Error("libgit2 would push over another commit than the one that was listed");
      }
    }
  }

  const Store& store;
  Subtransport wire;
  Listing listing;
  std::string remarks;  // What the remote and its hooks printed.
  std::optional<std::string> refusal;
  Handle<git_remote, git_remote_free> remote;  // Last, since freeing it says goodbye over the wire.
};

Connection::Connection(Transport& transport, const Store& store, Service service, const Deadlines& deadlines)
    : state_(std::make_unique<State>(transport, store, service, deadlines)) {
  auto& remote = state_->remote;
  git_remote_create_options options = GIT_REMOTE_CREATE_OPTIONS_INIT;
  options.repository = store.get();
  // libgit2 1.5 leaks memory each time that it looks for such rules.
  options.flags = GIT_REMOTE_CREATE_SKIP_INSTEADOF;
  // It never learns the real URL, so it cannot store or show it.
  remote = make_handle<Handle<git_remote, git_remote_free>>(git_remote_create_with_opts, "repool://remote",
                                                            &options);
  const auto callbacks = state_->callbacks();
  const auto direction = service == Service::Fetch ? GIT_DIRECTION_FETCH : GIT_DIRECTION_PUSH;
  state_->wire.check(git_remote_connect(remote.get(), direction, &callbacks, nullptr, nullptr));

  const git_remote_head** heads = nullptr;
  std::size_t count = 0;
  check_git(git_remote_ls(&heads, &count, remote.get()));
  for (const auto* head : std::span(heads, count)) {
    if (git_oid_is_zero(&head->oid) != 0) continue;
    state_->listing.ids[head->name] = to_id(head->oid);
    if (head->symref_target != nullptr && std::string_view(head->name) == "HEAD") {
      state_->listing.default_branch = head->symref_target;
    }
  }
}

Connection::~Connection() = default;

const Listing& Connection::listing() const { return state_->listing; }

void Connection::download(const std::vector<std::string>& refs) {
  std::vector<std::string> lacking;
  for (const auto& ref : refs) {
    if (is_valid_ref(ref) && !state_->store.has(listing().ids.at(ref))) lacking.push_back(ref);
  }
  if (lacking.empty()) return;
  std::vector<char*> names;
  names.reserve(lacking.size());
  for (auto& ref : lacking) names.push_back(ref.data());
  const git_strarray refspecs{names.data(), names.size()};
  git_fetch_options options = GIT_FETCH_OPTIONS_INIT;
  options.callbacks = state_->callbacks();
  options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
  state_->wire.check(git_remote_download(state_->remote.get(), &refspecs, &options));
  for (const auto& ref : lacking) state_->store.remember(ref, listing().ids.at(ref));
}

std::optional<std::string> Connection::push(const std::string& ref, const std::string& id, History history) {
  const auto& store = state_->store;
  const auto source = id.empty() ? "" : store.draft_ref(id);
  // The "+" only turns off libgit2's own check of ancestry. The remote still compares the old ID.
  auto refspec = (history == History::Replaced && !id.empty() ? "+" : "") + source + ":" + ref;
  char* name = refspec.data();
  const git_strarray refspecs{&name, 1};
  git_push_options options = GIT_PUSH_OPTIONS_INIT;
  options.callbacks = state_->callbacks();
  const int result = git_remote_upload(state_->remote.get(), &refspecs, &options);
  std::error_code ignored;
  if (!source.empty()) std::filesystem::remove(store.folder() / source, ignored);

  const auto with_remarks = [&](const std::string& cause) {
    return state_->remarks.empty() ? cause : cause + " (" + one_line(state_->remarks) + ")";
  };
  try {
    state_->wire.check(result);
  } catch (const Unavailable& cause) {
    // The remote did answer if it could not store the objects, as on a read-only or full disk.
    if (!mentions(cause.what(), {"unpacking the sent packfile"})) throw ReplyLost(with_remarks(cause.what()));
    state_->refusal = "it could not store the commit";
  }
  if (state_->refusal) return with_remarks(one_line(*state_->refusal));
  if (history == History::Extended) store.remember(ref, id);
  return std::nullopt;
}

}  // namespace repool::git
