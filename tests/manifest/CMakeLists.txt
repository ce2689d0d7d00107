repool_test(manifest repool_manifest repool_support Threads::Threads)
