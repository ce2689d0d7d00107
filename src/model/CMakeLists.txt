repool_library(model PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto)
