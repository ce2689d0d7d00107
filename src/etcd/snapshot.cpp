// A snapshot is the member's database followed by its SHA-256, which is also the form that etcd restores.
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "etcd/client.hpp"
#include "etcd/gateway.hpp"
#include "model/error.hpp"
#include "support/base64.hpp"

namespace repool::etcd {
namespace {

// Tells whether a stream ends with the SHA-256 of all that came before.
class TrailingSum {
 public:
  TrailingSum() {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) {
      throw Error("cannot check an etcd snapshot: OpenSSL has no SHA-256");
    }
  }

  void add(std::string_view piece) {
    tail_ += piece;
    if (tail_.size() <= SHA256_DIGEST_LENGTH) return;
    const auto settled = tail_.size() - SHA256_DIGEST_LENGTH;
    EVP_DigestUpdate(context_.get(), tail_.data(), settled);
    tail_.erase(0, settled);
  }

  bool matches() {
    std::string sum(SHA256_DIGEST_LENGTH, '\0');
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(sum.data()), nullptr);
    return sum == tail_;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  std::string tail_;
};

}  // namespace

void stream_snapshot(const Endpoint& endpoint, const std::function<void(std::string_view)>& on_data,
                     const std::stop_token& stop) {
  const auto damaged = [&] {
    return Unavailable(fmt::format("the etcd snapshot from {} is cut short or damaged", endpoint.url));
  };
  TrailingSum sum;
  Gateway(endpoint, stop).stream("/v3/maintenance/snapshot", [&](const nlohmann::json& result) {
    const auto piece = decode_base64(text_field(result, "blob"));
    if (!piece) throw damaged();
    sum.add(*piece);
    on_data(*piece);
  });
  if (!sum.matches()) throw damaged();
}

}  // namespace repool::etcd
